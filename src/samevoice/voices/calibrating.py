"""`calibrate`: from labelled audio to a calibration in a model's folder."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from samevoice.embedding import Embedder, EmbedderChoice, as_embedder
from samevoice.formats.inputs import Inputs
from samevoice.models.bundle import check_bundle, is_bundle, read_bundle, write_bundle
from samevoice.models.resolve import BUILTIN
from samevoice.scoring.fitting import LEAST_SPEAKERS, fit
from samevoice.speakers.scorers import file_name
from samevoice.support.errors import InputError, UsageError
from samevoice.support.progress import log
from samevoice.support.storage import PathLike

if TYPE_CHECKING:
    from samevoice.augment import Corpus

_ENOUGH_SPEAKERS = 30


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
    data: "Inputs | Corpus",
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
    from samevoice.voices.scenes import embed_scenes

    if minutes is not None and not minutes > 0:
        raise UsageError("The number of minutes must be above 0.")
    corpus = data if isinstance(data, Corpus) else read_corpus(data)
    if len(corpus.names) < LEAST_SPEAKERS:
        raise InputError(
            f"A calibration needs {LEAST_SPEAKERS} or more labelled speakers, and this data has {len(corpus.names)}. "
            "Give a folder per speaker, or a CSV with speaker_id and filepath."
        )
    embedder = as_embedder(model)
    check_bundle(embedder.models[0], folder := _destination(embedder, output))
    clips, labels, shifts, skipped = embed_scenes(corpus, embedder, augment or (), minutes)
    calibration, eer, cosine_eer, cllr = fit(
        clips, labels, embedder.identity, effort_shifts=shifts, several_sessions=several_sittings
    )
    if (speakers := len(np.unique(labels.speakers))) < _ENOUGH_SPEAKERS:
        log.warning(
            "With %d speakers the false-accept rate is rough: %d or more are better.", speakers, _ENOUGH_SPEAKERS
        )
    if not is_bundle(folder):
        write_bundle(embedder.models[0], folder)
    calibration.save(path := folder / file_name(embedder))
    return CalibrationReport(path, speakers, len(clips), eer, cosine_eer, cllr, skipped)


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
