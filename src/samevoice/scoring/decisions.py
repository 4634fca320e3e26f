"""From pairs of voiceprints to verdicts."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from samevoice.scoring.scorer import Scorer
from samevoice.scoring.voiceprints import Voiceprints
from samevoice.support.arrays import Floats
from samevoice.support.errors import UsageError

DEFAULT_FALSE_ACCEPT = 0.01

Answer = Literal["same", "different", "unsure"]


@dataclass(frozen=True, slots=True)
class Verdict:
    """Without a calibration or a collection there is only `cosine`, and `same` if a threshold was given for that."""

    same: bool | None
    score: float | None
    """The natural logarithm of how much likelier the recordings are from one person than from two."""
    probability: float | None
    """That they are from one person, if the odds were even beforehand."""
    cosine: float
    threshold: float | None
    """What `same` needed. Unless it was given, it depends on the two recordings' quality."""
    answer: Answer
    """Where one person is likelier than two, but not by enough for `same`, it is "unsure"."""
    words: str
    """The answer and the strength of its evidence, for people."""


@dataclass(frozen=True)
class Rule:
    """When to answer "same": as often as `false_accept` allows for strangers, or else from a fixed `threshold` up."""

    false_accept: float = DEFAULT_FALSE_ACCEPT
    threshold: float | None = None

    def __post_init__(self) -> None:
        if not 0 < self.false_accept < 1:
            raise UsageError("The false-accept rate is a fraction between 0 and 1: for 1%, give 0.01.")
        if self.threshold is not None and not math.isfinite(self.threshold):
            raise UsageError("The threshold must be a finite number.")
        if self.threshold is not None and self.false_accept != DEFAULT_FALSE_ACCEPT:
            raise UsageError("Give a false-accept rate or a threshold, not both.")


class Comparisons(NamedTuple):
    """A row for each pair."""

    cosines: Floats
    scores: Floats | None
    thresholds: Floats | None
    """For the scores or, if there are none, for the cosines."""

    @property
    def figures(self) -> Floats:
        return self.cosines if self.scores is None else self.scores

    def decisions(self) -> list[bool | None]:
        return (
            [None] * len(self.cosines) if self.thresholds is None else list((self.figures >= self.thresholds).tolist())
        )


def compare(scorer: Scorer, a: Voiceprints, b: Voiceprints, rule: Rule, candidates: int = 1) -> Comparisons:
    """If `b` was the best of several candidates, they share the false accepts."""
    cosines = np.einsum("...i,...i->...", a.vectors, b.vectors).clip(-1, 1)
    if rule.threshold is not None:
        # A threshold for a model without a calibration is a cosine, whatever a collection may have shown.
        scores = scorer.scores(a, b) if scorer.is_calibrated else None
        return Comparisons(cosines, scores, np.full(len(cosines), rule.threshold))
    if not scorer.decides:
        return Comparisons(cosines, None, None)
    return Comparisons(cosines, scorer.scores(a, b), scorer.thresholds(a, b, rule.false_accept / candidates))


def verdicts(scorer: Scorer, a: Voiceprints, b: Voiceprints, rule: Rule, candidates: int = 1) -> list[Verdict]:
    """As `compare`, with a record for each pair."""
    found = compare(scorer, a, b, rule, candidates)
    columns = ([None] * len(found.cosines) if column is None else column.tolist() for column in found)
    return list(map(_verdict, found.decisions(), *columns))


def in_words(score: float) -> str:
    """The evidence is weak below a likelihood ratio of 10, and strong from 100."""
    who = "the same person" if score > 0 else "different people"
    if abs(score) < math.log(10):
        return f"perhaps {who}, on weak evidence"
    return f"likely {who}" if abs(score) < math.log(100) else f"very likely {who}"


def _verdict(same: bool | None, cosine: float, score: float | None, threshold: float | None) -> Verdict:
    if score is None:
        if same is None:
            return Verdict(None, None, None, cosine, None, "unsure", "no decision: this model has no calibration")
        words = f"{'above' if same else 'below'} the chosen cosine"
        return Verdict(same, None, None, cosine, threshold, "same" if same else "different", words)
    probability = (1 + math.tanh(score / 2)) / 2
    if not same and score > 0:
        words = "not shown to be the same person: the evidence leans that way, but is too weak"
        return Verdict(False, score, probability, cosine, threshold, "unsure", words)
    words = "above the chosen threshold, though the evidence is against it" if same and score < 0 else in_words(score)
    return Verdict(same, score, probability, cosine, threshold, "same" if same else "different", words)
