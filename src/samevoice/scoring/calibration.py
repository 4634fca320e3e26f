"""What one model's vectors say about identity: the data, the scores that follow from it, and where it is kept."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from samevoice.scoring.quality import Quality
from samevoice.scoring.voiceprints import Voiceprints
from samevoice.support.arrays import Floats, unit
from samevoice.support.storage import replacing
from samevoice.support.versions import to_json

FORMAT_VERSION = 1
_RELIABILITY_RANGE = (0.1, 0.95)
_CLIP_SPEECH_SECONDS = (0.2, 8.0)
_ALL_SPEECH_SECONDS = (0.5, 30.0)

_Row = tuple[float, float, float, float]
Surface = tuple[_Row, _Row, _Row, _Row]
"""A symmetric matrix, read as a function of two voiceprints' qualities: a M b."""


class Projection(msgspec.Struct, frozen=True, dict=True):
    """From a clip's vector and measures to its direction and reliability."""

    centre: list[float]
    whitening: bytes  # a square matrix of little-endian float16
    reliability: list[float]  # the weights of `clip_terms`

    def __post_init__(self) -> None:
        if len(self.whitening) != 2 * len(self.centre) ** 2:
            raise ValueError("the whitening matrix does not fit the centre")

    @cached_property
    def _matrix(self) -> Floats:
        return np.frombuffer(self.whitening, "<f2").astype(np.float32).reshape(len(self.centre), -1)

    def directions(self, vectors: Floats) -> Floats:
        return unit((vectors - np.array(self.centre, np.float32)) @ self._matrix)

    def reliabilities(self, vectors: Floats, measures: Floats) -> Floats:
        """The expected cosine between each clip's direction and its speaker's true one."""
        return np.clip(clip_terms(vectors, measures) @ np.array(self.reliability, np.float32), *_RELIABILITY_RANGE)


class Calibration(msgspec.Struct, frozen=True):
    """A similarity is the cosine of two directions. What it means depends on their qualities."""

    format_version: int
    model_identity: str
    projection: Projection
    score_offset: Surface
    score_slope: Surface
    stranger_mean: Surface
    stranger_spread: Surface
    stranger_tail: Annotated[list[tuple[float, float]], msgspec.Meta(min_length=2)]
    """Falling false-accept rates, each with how many spreads above their mean that share of strangers' pairs lies."""

    def scores(self, similarities: Floats, a: Floats, b: Floats) -> Floats:
        """Log-likelihood ratios for clips of qualities `a` and `b`."""
        slope = np.maximum(on_surface(self.score_slope, a, b), 1)
        return np.asarray(on_surface(self.score_offset, a, b) + slope * similarities, np.float32)

    def thresholds(self, a: Floats, b: Floats, false_accept: float) -> Floats:
        """The scores that this share of strangers reach with clips of qualities `a` and `b`."""
        rates, spreads = np.array(self.stranger_tail).T
        rarity, asked = -np.log(rates), -np.log(false_accept)
        # Past the rarest rate measured the tail is taken to be exponential, which is heavier than a normal one.
        beyond = max(0, asked - rarity[-1]) * (spreads[-1] - spreads[-2]) / (rarity[-1] - rarity[-2])
        distance = float(np.interp(asked, rarity, spreads) + beyond)
        spread = np.maximum(on_surface(self.stranger_spread, a, b), 1e-3)
        return self.scores(np.asarray(on_surface(self.stranger_mean, a, b) + distance * spread, np.float32), a, b)

    def save(self, path: Path) -> None:
        with replacing(path) as draft:
            draft.write_bytes(to_json(self))


def clip_terms(vectors: Floats, measures: Floats) -> Floats:
    """What predicts reliability. The vector is there because degraded clips resemble each other."""
    amount, clear = (
        np.log(np.clip(Quality.of(measures).speech_seconds, *_CLIP_SPEECH_SECONDS)),
        4 * Quality.of(measures).clarity,
    )
    return np.column_stack([np.ones_like(amount), amount, clear, amount**2, clear**2, amount * clear, vectors])


def on_surface(surface: Surface, a: Floats, b: Floats) -> Floats:
    return np.asarray(np.einsum("...i,...i->...", a @ np.array(surface, np.float32), b))


def voiceprints(
    vectors: Floats,
    measures: Floats,
    projection: Projection | None,
    pool: Callable[[Floats], Floats] = lambda rows: rows,
) -> Voiceprints:
    """One for each clip, or for each group whose rows `pool` adds up. Reliable clips count for more in a group."""
    means = unit(pool(vectors))
    if projection is None:
        return Voiceprints(means, means, means[:, :0])
    reliabilities = projection.reliabilities(vectors, measures)
    weights = reliabilities / (1 - reliabilities**2)
    sums = pool(projection.directions(vectors) * weights[:, None])
    # Clips that share their noise make a long sum without being any more reliable.
    pooled = pool(weights * reliabilities) / np.maximum(np.linalg.norm(sums, axis=1), 1e-9)
    # Both vary by about one around zero, so that one penalty suits every weight of a surface.
    reliability = 4 * (np.clip(pooled, *_RELIABILITY_RANGE) - 0.65)
    amount = np.log(np.clip(pool(Quality.of(measures).speech_seconds), *_ALL_SPEECH_SECONDS) / 3)
    return Voiceprints(means, unit(sums), np.column_stack([np.ones_like(amount), reliability, reliability**2, amount]))
