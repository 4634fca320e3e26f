"""`calibrate`: from labelled audio to a calibration in a model's folder."""

import math
import re
import time
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from samevoice.audio.samples import is_silent
from samevoice.embedding import Embedder, EmbedderChoice, as_embedder
from samevoice.models.bundle import is_bundle, read_bundle, write_bundle
from samevoice.models.resolve import BUILTIN
from samevoice.scoring.fitting import LEAST_SPEAKERS, Crops, fit
from samevoice.speakers.scorers import file_name
from samevoice.support.arrays import SAMPLE_RATE, Floats, Ints
from samevoice.support.errors import AudioError, InputError, UsageError
from samevoice.support.parallel import ordered_map, single_threaded_blas
from samevoice.support.progress import displayed, log, progress
from samevoice.support.storage import PathLike

if TYPE_CHECKING:
    from samevoice.augment import Corpus

_MOST_CROPS = 6000
_MOST_CROPS_PER_SPEAKER = 96
_MOST_CROPS_PER_FILE = 32
_CROPS_PER_TURN = 8
_CROP_SECONDS = (1, 10)
_UNDISTORTED_SHARE = 0.25
_ENOUGH_SPEAKERS = 30


class _Crop(NamedTuple):
    samples: Floats
    file: int
    span: tuple[int, int]


class _Heard(NamedTuple):
    vector: Floats
    measures: Floats
    file: int
    span: tuple[int, int]


@dataclass(frozen=True)
class CalibrationReport:
    """The error rates are for pairs of the data's own crops, most of them distorted."""

    path: Path
    speakers: int
    crops: int
    eer: float
    cosine_eer: float
    cllr: float
    skipped: dict[str, str]


def calibrate(
    data: "PathLike | Corpus",
    model: EmbedderChoice = None,
    *,
    output: PathLike | None = None,
    augment: Iterable[PathLike] | None = None,
    minutes: float | None = None,
    several_sittings: bool = False,
) -> CalibrationReport:
    """Make `output` a model folder with a calibration. Without one, the model must be such a folder already.

    `augment` names folders of noise, music and rooms. `several_sittings` says that each speaker's files were recorded
    on different occasions, so that the scores need no allowance for a voice changing from day to day.
    """
    from samevoice.augment import Corpus, read_corpus

    if minutes is not None and not minutes > 0:
        raise UsageError("The number of minutes must be above 0.")
    corpus = data if isinstance(data, Corpus) else read_corpus(data)
    if len(corpus.names) < LEAST_SPEAKERS:
        raise InputError(
            f"A calibration needs {LEAST_SPEAKERS} or more labelled speakers, and this data has {len(corpus.names)}. "
            "Give a folder per speaker, or a CSV with speaker_id and filepath."
        )
    embedder = as_embedder(model)
    folder = _destination(embedder, output)
    crops, skipped = embed_crops(corpus, embedder, augment or (), minutes)
    calibration, eer, cosine_eer, cllr = fit(crops, embedder.identity, several_sittings=several_sittings)
    if (speakers := len(np.unique(crops.speakers))) < _ENOUGH_SPEAKERS:
        log.warning(
            "With %d speakers the false-accept rate is rough: %d or more are better.", speakers, _ENOUGH_SPEAKERS
        )
    if not is_bundle(folder):
        write_bundle(embedder.models[0], folder)
    calibration.save(path := folder / file_name(embedder))
    return CalibrationReport(path, speakers, len(crops.speakers), eer, cosine_eer, cllr, skipped)


def _destination(embedder: Embedder, output: PathLike | None) -> Path:
    first = embedder.models[0]
    if output is None:
        if first.folder is None or first.folder == BUILTIN:
            raise UsageError(f"Give -o FOLDER for a calibrated copy of {first.source}; that folder is then a --model.")
        return first.folder
    folder = Path(output)
    if folder.is_file() or (is_bundle(folder) and read_bundle(folder, str(folder)).identity != first.identity):
        raise UsageError(f"{folder} is a file, or holds another model: choose another folder.")
    return folder


def embed_crops(
    corpus: "Corpus", embedder: Embedder, augment: Iterable[PathLike], minutes: float | None = None
) -> tuple[Crops, dict[str, str]]:
    """Random crops, most of them distorted, and the cause for each unusable file. Speakers take turns."""
    from samevoice.augment import Augmenter
    from samevoice.augment.decoded import DecodedFiles

    deadline = time.monotonic() + 60 * (minutes or math.inf)
    augmenter, store = Augmenter(None, augment, corpus.paths), DecodedFiles(5e8)
    skipped: dict[str, str] = {}

    def crop(file: int, rng: np.random.Generator) -> _Crop | None:
        try:
            recording = store.read(corpus.paths[file])
        except AudioError as error:
            skipped[corpus.paths[file]] = str(error)
            return None
        length = min(len(recording), int(SAMPLE_RATE * np.exp(rng.uniform(*np.log(_CROP_SECONDS)))))
        start = int(rng.integers(len(recording) - length + 1))
        if is_silent(samples := recording[start : start + length].astype(np.float32)):
            return None
        if rng.random() > _UNDISTORTED_SHARE:
            samples = augmenter(samples, rng)
        start += file << 32
        return _Crop(samples, file, (start, start + length))

    def take_turn(turn: tuple[int, list[int]]) -> list[_Heard]:
        rng = np.random.default_rng(turn[0])
        if not (crops := [made for file in turn[1] if (made := crop(file, rng))]):
            return []
        # Through the cache, so that a stopped run does not embed its crops again.
        heard = embedder.embed_speech([(each.samples, SAMPLE_RATE) for each in crops], cache=True)
        measures = np.asarray(heard.quality)
        return [_Heard(heard.vectors[row], measures[row], *crops[row][1:]) for row in np.flatnonzero(heard.usable)]

    turns, made = _turns(corpus), []
    with progress("Calibrating", len(turns)) as advance, displayed(None), single_threaded_blas():
        for number, heard in enumerate(ordered_map(take_turn, enumerate(turns), embedder.jobs)):
            made += heard
            advance(1)
            if number > 2 * LEAST_SPEAKERS and time.monotonic() > deadline:
                break
    speakers = corpus.speakers[[crop.file for crop in made]]
    return Crops(
        np.array([crop.vector for crop in made]),
        np.array([crop.measures for crop in made]),
        speakers,
        _sources(corpus.names)[speakers],
        np.array([crop.span for crop in made]),
    ), skipped | augmenter.skipped


def _sources(names: list[str]) -> Ints:
    """Names such as vox-1 and vox-2 mark a collection, if enough speakers have the prefix. The rest are one more."""
    prefixes = [re.split("[-_/]", name)[0] for name in names]
    _, sources, counts = np.unique(prefixes, return_inverse=True, return_counts=True)
    return np.where(counts[sources] >= LEAST_SPEAKERS, sources, len(counts))


def _turns(corpus: "Corpus") -> list[list[int]]:
    """Batches of one speaker's files, in rounds, so that the work can stop anywhere."""
    rng = np.random.default_rng(0)
    most_turns = _MOST_CROPS // _CROPS_PER_TURN
    speakers = rng.permutation(len(corpus.names))[:most_turns]
    files = [np.flatnonzero(corpus.speakers == speaker) for speaker in speakers]
    queues = [
        np.resize(rng.permutation(own), _MOST_CROPS_PER_SPEAKER)[: _MOST_CROPS_PER_FILE * len(own)] for own in files
    ]
    starts = range(0, _MOST_CROPS_PER_SPEAKER, _CROPS_PER_TURN)
    turns = (queue[start : start + _CROPS_PER_TURN].tolist() for start in starts for queue in queues)
    return list(islice(filter(None, turns), most_turns))
