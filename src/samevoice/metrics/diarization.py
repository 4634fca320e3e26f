"""Diarization error rate (DER) and Jaccard error rate (JER), exact in time, with overlapped speech scored."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samevoice.support.arrays import Bools

Span = tuple[float, float]


class Turn(NamedTuple):
    """A stretch of one person's speech, in seconds. Different people's turns may overlap."""

    start: float
    end: float
    speaker: str


@dataclass(frozen=True)
class DiarizationErrors:
    """Seconds of speaker time, and the sums behind JER. Add recordings' errors to score a set."""

    speech: float = 0.0
    missed: float = 0.0
    false_alarm: float = 0.0
    confusion: float = 0.0
    jaccard_errors: float = 0.0
    speakers: int = 0

    def __add__(self, other: "DiarizationErrors") -> "DiarizationErrors":
        return DiarizationErrors(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def share(self, seconds: float) -> float:
        """Of the true speech. Where there is none, any error counts as all."""
        return seconds / self.speech if self.speech else float(seconds > 0)

    @property
    def der(self) -> float:
        return self.share(self.missed + self.false_alarm + self.confusion)

    @property
    def jer(self) -> float:
        return self.jaccard_errors / self.speakers if self.speakers else self.der


def diarization_errors(
    truth: Sequence[Turn], found: Sequence[Turn], collar: float = 0.0, scored: Sequence[Span] | None = None
) -> DiarizationErrors:
    """Score one recording within `scored`, leaving out `collar` seconds on either side of each true boundary."""
    from scipy.optimize import linear_sum_assignment

    collars = [(time - collar, time + collar) for turn in truth if turn.end > turn.start for time in turn[:2]]
    edges = np.unique([time for span in (*truth, *found, *collars, *(scored or ())) for time in span[:2]])
    seconds = np.diff(edges) * ~_covered(collars, edges)
    if scored is not None:
        seconds *= _covered(scored, edges)
    true, said = _speaking(truth, edges, seconds), _speaking(found, edges, seconds)
    together = (true * seconds) @ said.T
    rows, columns = linear_sum_assignment(together, maximize=True)
    matched = together[rows, columns]
    either = true[rows] @ seconds + said[columns] @ seconds - matched
    true_count, said_count = true.sum(axis=0), said.sum(axis=0)
    return DiarizationErrors(
        speech=float(true_count @ seconds),
        missed=float(np.maximum(true_count - said_count, 0) @ seconds),
        false_alarm=float(np.maximum(said_count - true_count, 0) @ seconds),
        confusion=max(0.0, float(np.minimum(true_count, said_count) @ seconds - matched.sum())),
        jaccard_errors=float(len(true) - (matched / either).sum()),
        speakers=len(true),
    )


def _covered(spans: Iterable[Span], edges: NDArray[np.float64]) -> Bools:
    """For each interval between edges, whether a span covers it."""
    starts, ends = np.searchsorted(edges, np.reshape(list(spans), (-1, 2))).T
    depth = np.cumsum(np.bincount(starts, minlength=len(edges)) - np.bincount(ends, minlength=len(edges)))
    return np.asarray(depth[:-1] > 0)


def _speaking(turns: Sequence[Turn], edges: NDArray[np.float64], seconds: NDArray[np.float64]) -> Bools:
    """[speakers, intervals], without those who speak only where nothing is scored."""
    spans: dict[str, list[Span]] = {}
    for start, end, speaker in turns:
        spans.setdefault(speaker, []).append((start, end))
    rows = np.array([_covered(own, edges) for own in spans.values()], bool).reshape(len(spans), len(seconds))
    return np.asarray(rows[rows @ seconds > 1e-6])
