"""Speakers kept out of training, and how well a model tells them apart."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from samevoice.augment import Augmenter, Corpus
from samevoice.augment.decoded import DecodedFiles, piece
from samevoice.metrics.verification import eer
from samevoice.support.arrays import SAMPLE_RATE, Floats, Ints
from samevoice.support.errors import AudioError
from samevoice.support.storage import PathLike
from samevoice.training.report import ValidationScores

_MOST_SPEAKERS = 100
_CLIPS_EACH = 12
_CLIP_SAMPLES = 3 * SAMPLE_RATE


def hold_out(corpus: Corpus, share: float) -> tuple[Corpus, Corpus]:
    """The files to train on, and those of the speakers kept back. The same data always gives the same split."""
    rng = np.random.default_rng(0)
    files = np.bincount(corpus.speakers + 1, minlength=1)[1:]
    several, single = rng.permutation(np.flatnonzero(files > 1)), rng.permutation(np.flatnonzero(files == 1))
    count = min(max(2, math.ceil(share * len(several))), _MOST_SPEAKERS)
    if not share or len(several) < 2 or len(files) < count + 2:
        return corpus, Corpus.of([], [])
    kept_back = np.isin(corpus.speakers, [*several[:count], *single[: min(int(share * len(single)), _MOST_SPEAKERS)]])
    return corpus.subset(~kept_back), corpus.subset(kept_back)


class ValidationSet:
    """Fixed 3 s crops, every second one distorted. No recipe changes them, so runs on one corpus can be compared."""

    def __init__(self, corpus: Corpus, augment: Sequence[PathLike], *, as_recorded: bool = False) -> None:
        self.skipped: dict[str, str] = {}
        rng, store, distort = np.random.default_rng(0), DecodedFiles(0), Augmenter(folders=augment)
        clips: list[Floats] = []
        speakers = []
        for speaker in range(len(corpus.names)):
            for row in rng.permutation(np.flatnonzero(corpus.speakers == speaker))[:_CLIPS_EACH]:
                try:
                    clip = piece(store.read(corpus.audio[row]), _CLIP_SAMPLES, rng)
                except AudioError as error:
                    self.skipped[corpus.paths[row]] = str(error)
                    continue
                clips.append(distort(clip, rng) if len(clips) % 2 and not as_recorded else clip)
                speakers.append(speaker)
        self._clips, self._speakers = torch.from_numpy(np.array(clips)), np.array(speakers, np.int64)

    def evaluate(self, embed: Callable[[Tensor], Floats]) -> ValidationScores | None:
        """None if the clips hold no pair by one speaker, or no pair by two."""
        if not 1 < len(set(self._speakers)) < len(self._speakers):
            return None
        return score(embed(self._clips), self._speakers)


def score(vectors: Floats, speakers: Ints) -> ValidationScores:
    """Over all pairs. A clip with fewer than ten others by its speaker is judged on as many neighbours as it has."""
    if not np.isfinite(vectors).all():
        return ValidationScores(1.0, 0.0)
    cosines, same = vectors @ vectors.T, speakers == speakers[:, None]
    pairs = np.triu_indices(len(vectors), 1)
    np.fill_diagonal(cosines, -np.inf)
    depths = np.minimum(same.sum(axis=1) - 1, 10)
    hits = np.take_along_axis(same, np.argsort(-cosines, axis=1), axis=1)
    precisions = [row[:depth].mean() for row, depth in zip(hits, depths, strict=True) if depth]
    return ValidationScores(eer(cosines[pairs], same[pairs]), float(np.mean(precisions)))
