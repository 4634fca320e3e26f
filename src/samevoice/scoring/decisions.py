"""From pairs of voiceprints to verdicts."""

import math
from dataclasses import dataclass

import numpy as np

from samevoice.scoring.scorer import Scorer
from samevoice.scoring.voiceprints import Voiceprints
from samevoice.support.errors import UsageError

DEFAULT_FALSE_ACCEPT = 0.01


@dataclass(frozen=True, slots=True)
class Verdict:
    """A model without a calibration has only `cosine`, and `same` if a threshold was given for that."""

    same: bool | None
    score: float | None
    """The natural logarithm of how much likelier the recordings are from one person than from two."""
    probability: float | None
    """That they are from one person, if the odds were even beforehand."""
    cosine: float
    threshold: float | None
    """What `same` needed. Unless it was given, it depends on the two recordings' quality."""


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


def verdicts(scorer: Scorer, a: Voiceprints, b: Voiceprints, rule: Rule, candidates: int = 1) -> list[Verdict]:
    """One for each pair of rows. If `b` was the best of several candidates, they share the false accepts."""
    cosines = np.einsum("...i,...i->...", a.vectors, b.vectors).clip(-1, 1).tolist()
    if not scorer.decides:
        least = rule.threshold
        return [Verdict(None if least is None else cosine >= least, None, None, cosine, least) for cosine in cosines]
    scores = scorer.scores(a, b)
    if rule.threshold is None:
        thresholds = scorer.thresholds(a, b, rule.false_accept / candidates)
    else:
        thresholds = np.full(len(scores), rule.threshold)
    probabilities = np.exp(-np.logaddexp(0, -scores.astype(np.float64)))
    columns = (scores >= thresholds).tolist(), scores.tolist(), probabilities.tolist(), cosines, thresholds.tolist()
    return list(map(Verdict, *columns))
