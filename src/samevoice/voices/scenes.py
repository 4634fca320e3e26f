"""What a calibration is fitted on: labelled speech, with different speakers put into one room, noise and channel."""

import math
import re
import time
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from samevoice.augment import Augmenter, Corpus, Distortions
from samevoice.augment.decoded import DecodedFiles
from samevoice.augment.effort import with_other_effort
from samevoice.embedding import Embedder
from samevoice.scoring import Clips
from samevoice.scoring.fitting import LEAST_SPEAKERS
from samevoice.scoring.groups import group_members
from samevoice.scoring.labelled import AS_RECORDED, Labels
from samevoice.support.arrays import SAMPLE_RATE, Floats, Ints
from samevoice.support.errors import AudioError, InputError
from samevoice.support.parallel import ordered_map, single_threaded_blas
from samevoice.support.progress import displayed, progress
from samevoice.support.storage import PathLike

_PANEL_SPEAKERS = 8  # of one collection, who go through the same scenes
_MOST_PANELS = 240
_CROP_SECONDS = (1.5, 12)
_EFFORT_SAMPLES = 2 * SAMPLE_RATE
_EFFORT_CROPS = 4  # of each panel
_ORDINARY_ROOM = Distortions(reverberation=0.6, noise=0.8, snr_db=(15, 35), colouring=1, band_limit=0.1, codec=0.1)
_POOR_CONDITIONS = Distortions()


class _Crop(NamedTuple):
    samples: Floats
    file: int
    scene: int
    span: tuple[int, int]


class _Panels:
    """Makes each panel's crops. The panel's number alone decides them."""

    def __init__(self, corpus: Corpus, sounds: list[PathLike]) -> None:
        self._corpus, self._files = corpus, DecodedFiles(5e8)
        self._ordinary = Augmenter(_ORDINARY_ROOM, sounds, corpus.audio)
        self._poor = Augmenter(_POOR_CONDITIONS, sounds, corpus.audio)
        self.collections = _collections(corpus.names)
        self._files_of = group_members(corpus.speakers + 1)[1:]  # the first group has no label
        # Speakers with several files are what same-speaker pairs are made of.
        self._weights = np.array([min(len(files), 4) for files in self._files_of], float)
        # Failing those, the pairs are made of the two halves of a file.
        self._takes_halves = sum(len(files) > 1 for files in self._files_of) < LEAST_SPEAKERS
        self._unreadable: dict[str, str] = {}

    @property
    def skipped(self) -> dict[str, str]:
        return self._unreadable | self._ordinary.skipped | self._poor.skipped

    def crops(self, panel: int) -> list[_Crop]:
        """Each speaker as recorded, in a shared ordinary room, in shared poor conditions, and in poor ones alone."""
        rng = np.random.default_rng(panel)
        first_scene = 1 + panel * (2 + _PANEL_SPEAKERS)
        shared = [(None, AS_RECORDED), (self._ordinary, first_scene), (self._poor, first_scene + 1)]
        crops = []
        for place, speaker in enumerate(self._speakers(rng)):
            scenes = [*shared, (self._poor, first_scene + 2 + place)]
            files = np.resize(rng.permutation(self._files_of[speaker]), len(scenes)).tolist()
            for file, (distort, scene) in zip(files, scenes, strict=True):
                if not (crop := self._cut(file, scene, rng)):
                    continue
                if distort:  # one seed gives one room, noise and channel
                    crop = crop._replace(samples=distort(crop.samples, np.random.default_rng([scene, 1])))
                crops.append(crop)
        return crops

    def _speakers(self, rng: np.random.Generator) -> Ints:
        collection = rng.choice(self.collections, p=self._weights / self._weights.sum())
        members = np.flatnonzero(self.collections == collection)
        chances = self._weights[members] / self._weights[members].sum()
        return rng.choice(members, min(_PANEL_SPEAKERS, len(members)), replace=False, p=chances)

    def _cut(self, file: int, scene: int, rng: np.random.Generator) -> _Crop | None:
        try:
            recording = self._files.read(self._corpus.audio[file])
        except AudioError as error:
            self._unreadable[self._corpus.paths[file]] = str(error)
            return None
        room = len(recording) // 2 if self._takes_halves else len(recording)
        length = min(room, int(SAMPLE_RATE * np.exp(rng.uniform(*np.log(_CROP_SECONDS)))))
        start = int(rng.integers(room - length + 1)) + scene % 2 * (len(recording) - room)
        place = (file << 32) + start
        return _Crop(recording[start : start + length].astype(np.float32), file, scene, (place, place + length))


class EmbeddedScenes(NamedTuple):
    clips: Clips
    labels: Labels
    effort_shifts: Floats
    """How vectors move when the same words are said with another effort."""
    skipped: dict[str, str]


def embed_scenes(
    corpus: Corpus, embedder: Embedder, sounds: Iterable[PathLike], minutes: float | None = None
) -> EmbeddedScenes:
    deadline = time.monotonic() + 60 * (minutes or math.inf)
    panels = _Panels(corpus, list(sounds))

    def embed_panel(panel: int) -> list[tuple[Clips, Labels, Floats]]:
        if not (crops := panels.crops(panel)):
            return []
        # Through the cache, so that a stopped run does not embed its crops again.
        embedded = embedder.embed_speech([(crop.samples, SAMPLE_RATE) for crop in crops], cache=True)
        _, files, scenes, spans = zip(*crops, strict=True)
        speakers = corpus.speakers[list(files)]
        labels = Labels(speakers, panels.collections[speakers], np.array(scenes), np.array(spans))
        return [(embedded.clips[embedded.usable], labels[embedded.usable], _effort_shifts(crops, panel, embedder))]

    count = min(_MOST_PANELS, len(corpus.paths))
    parts: list[tuple[Clips, Labels, Floats]] = []
    with progress("Calibrating", count) as advance, displayed(None), single_threaded_blas():
        for done, part in enumerate(ordered_map(embed_panel, range(count), embedder.jobs), 1):
            parts += part
            advance(1)
            if done >= LEAST_SPEAKERS and time.monotonic() > deadline:
                break
    if not parts:
        raise InputError("None of the files can be used. For one, {}: {}.".format(*next(iter(panels.skipped.items()))))
    clips, labels, shifts = zip(*parts, strict=True)
    return EmbeddedScenes(Clips.join(clips), Labels.join(labels), np.concatenate(shifts), panels.skipped)


def _effort_shifts(crops: list[_Crop], panel: int, embedder: Embedder) -> Floats:
    rng = np.random.default_rng([panel, 2])
    recorded = [crop.samples for crop in crops if crop.scene == AS_RECORDED and len(crop.samples) >= _EFFORT_SAMPLES]
    middles = [each[(len(each) - _EFFORT_SAMPLES) // 2 :][:_EFFORT_SAMPLES] for each in recorded[:_EFFORT_CROPS]]
    if not middles:
        return np.empty((0, embedder.dimensions), np.float32)
    versions = [(with_other_effort(middle, rng), SAMPLE_RATE) for middle in middles for _ in range(2)]
    vectors = embedder.embed(versions, whole=True).vectors
    shifts = vectors[::2] - vectors[1::2]
    return np.asarray(shifts[np.isfinite(shifts).all(axis=1)])


def _collections(names: list[str]) -> Ints:
    """Names such as vox-1 and vox-2 mark a collection, if enough speakers have the prefix. The rest are one more."""
    prefixes = [re.sub("[^-_/]*$", "", name) for name in names]
    _, collections, counts = np.unique(prefixes, return_inverse=True, return_counts=True)
    return np.where(counts[collections] >= LEAST_SPEAKERS, collections, len(counts))
