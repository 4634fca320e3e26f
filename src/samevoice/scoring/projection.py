"""From a model's vectors to voiceprints."""

from collections.abc import Callable
from functools import cached_property

import msgspec
import numpy as np

from samevoice.scoring.voiceprints import Clips, Voiceprints
from samevoice.support.arrays import Floats, unit

Pool = Callable[[Floats], Floats]
"""Adds up the rows of each group of clips."""

RELIABILITY = 1
"""Its place among a voiceprint's terms: one, reliability, its square, and the log of the amount of speech."""

_RELIABILITY_RANGE = (0.1, 0.95)
_USUAL_RELIABILITY = 0.65
_SESSION_VARIANCE = 0.3  # a voice changes from day to day, so that no clip may outweigh all the others
_CLIP_SPEECH_SECONDS = (0.2, 8.0)  # outside these, more or less speech changes little
_POOLED_SPEECH_SECONDS = (0.5, 30.0)
_USUAL_SPEECH_SECONDS = 3
_USUAL_ENROLMENT_CLIPS = 3
_UNIT_SCALE = 4  # makes clarity and reliability vary by about one, so that one penalty suits every weight
_QUALITY_TERMS = 6


class Projection(msgspec.Struct, frozen=True, dict=True):
    """A clip's direction is its vector, centred, whitened and scaled to length one."""

    centre: list[float]
    whitening: bytes  # a square matrix of little-endian float16
    reliability: list[float]  # the weights of `clip_terms`

    def __post_init__(self) -> None:
        if len(self.whitening) != 2 * len(self.centre) ** 2:
            raise ValueError("the whitening matrix does not fit the centre")

    @classmethod
    def of(cls, matrix: Floats) -> "Projection":
        """Without a centre, and with every clip as reliable as any other."""
        reliability = [_USUAL_RELIABILITY] + [0.0] * (_QUALITY_TERMS - 1 + len(matrix))
        return cls([0.0] * len(matrix), _packed(matrix), reliability)

    @cached_property
    def matrix(self) -> Floats:
        return np.frombuffer(self.whitening, "<f2").astype(np.float32).reshape(len(self.centre), -1)

    def faded(self, share: float) -> "Projection":
        """That share of the way to one that mutes no direction."""
        plain = np.eye(len(self.centre), dtype=np.float32) * self.matrix.diagonal().mean()
        return msgspec.structs.replace(self, whitening=_packed(self.matrix + share * (plain - self.matrix)))

    def followed_by(self, matrix: Floats) -> "Projection":
        return msgspec.structs.replace(self, whitening=_packed(self.matrix @ matrix))

    def directions(self, vectors: Floats) -> Floats:
        return unit((vectors - np.array(self.centre, np.float32)) @ self.matrix)

    def voiceprints(self, clips: Clips, pool: Pool = lambda rows: rows) -> Voiceprints:
        """A clip's reliability r is the expected cosine of its direction with its speaker's true one.

        If the direction is r times the true one plus noise of variance 1 - r², the likeliest true one weighs each clip
        by r / (1 - r²), or less where the voice itself varies.
        """
        reliabilities = np.clip(clip_terms(clips) @ np.array(self.reliability, np.float32), *_RELIABILITY_RANGE)
        weights = reliabilities / (1 - reliabilities**2 + _SESSION_VARIANCE)
        sums = pool(self.directions(clips.vectors) * weights[:, None])
        # Clips that share their noise make a long sum without being any more reliable.
        pooled = pool(weights * reliabilities) / np.maximum(np.linalg.norm(sums, axis=1), 1e-9)
        reliability = _UNIT_SCALE * (np.clip(pooled, *_RELIABILITY_RANGE) - _USUAL_RELIABILITY)
        amount = np.log(np.clip(pool(clips.quality.speech_seconds), *_POOLED_SPEECH_SECONDS) / _USUAL_SPEECH_SECONDS)
        terms = np.column_stack([np.ones_like(amount), reliability, reliability**2, amount])
        return Voiceprints(unit(pool(clips.vectors)), unit(sums) * _lengths(reliabilities, pool)[:, None], terms)


def clip_terms(clips: Clips) -> Floats:
    """What predicts reliability. The vector is there because degraded clips resemble each other."""
    amount = np.log(np.clip(clips.quality.speech_seconds, *_CLIP_SPEECH_SECONDS))
    clarity = _UNIT_SCALE * clips.quality.clarity
    return np.column_stack(
        [np.ones_like(amount), amount, clarity, amount**2, clarity**2, amount * clarity, clips.vectors]
    )


def _lengths(reliabilities: Floats, pool: Pool) -> Floats:
    """One, or less for a group of many clips, so that it is no more like an impostor than a usual enrolment is.

    The mean of n clips has a squared length of r² + (1 - r²) / n, and scaling it up magnifies what people share.
    """
    counts = np.maximum(pool(np.ones_like(reliabilities)), 1)
    shared = pool(reliabilities**2) / counts
    whole, usual = (shared + (1 - shared) / clips for clips in (counts, np.minimum(counts, _USUAL_ENROLMENT_CLIPS)))
    return np.sqrt(whole / usual, dtype=np.float32)


def _packed(matrix: Floats) -> bytes:
    return np.asarray(matrix / np.abs(matrix).max(), "<f2").tobytes()
