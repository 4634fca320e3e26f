"""How well scores tell same-speaker trials (targets) from the others. A higher score means more alike."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from samevoice.support.errors import InputError

Doubles = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class ErrorCurve:
    """Both error rates at each distinct threshold, from accepting everything to accepting nothing."""

    false_accepts: Doubles
    misses: Doubles


def error_curve(scores: ArrayLike, targets: ArrayLike) -> ErrorCurve:
    same, different = map(np.sort, _split(scores, targets))
    thresholds = np.union1d(same, different)
    false_accepts = 1 - np.searchsorted(different, thresholds) / len(different)
    misses = np.searchsorted(same, thresholds) / len(same)
    return ErrorCurve(np.append(false_accepts, 0.0), np.append(misses, 1.0))


def eer(scores: ArrayLike, targets: ArrayLike) -> float:
    """The equal error rate, as a fraction: where the curve, with straight lines between its points, has both equal."""
    curve = error_curve(scores, targets)
    return float(np.interp(0, curve.misses - curve.false_accepts, curve.misses))


def min_dcf(scores: ArrayLike, targets: ArrayLike, target_prior: float = 0.01) -> float:
    """The least detection cost at any threshold, with equal costs, where 1 is the cost of a fixed answer."""
    curve = error_curve(scores, targets)
    costs = target_prior * curve.misses + (1 - target_prior) * curve.false_accepts
    return float(costs.min() / min(target_prior, 1 - target_prior))


def cllr(scores: ArrayLike, targets: ArrayLike) -> float:
    """The cost in bits of scores read as natural-log likelihood ratios: 0 is perfect, and 1 is saying nothing."""
    same, different = _split(scores, targets)
    return float((np.logaddexp(0, -same).mean() + np.logaddexp(0, different).mean()) / (2 * np.log(2)))


def min_cllr(scores: ArrayLike, targets: ArrayLike) -> float:
    """The Cllr after the best rising map of the scores, by isotonic regression (Brümmer and du Preez, 2006)."""
    from scipy.optimize import isotonic_regression

    same, different = _split(scores, targets)
    order = np.argsort(np.concatenate([same, different]), kind="stable")
    is_target = order < len(same)
    chances = isotonic_regression(is_target, weights=np.where(is_target, 1 / len(same), 1 / len(different))).x
    chances = chances.clip(1e-12, 1 - 1e-12)
    return cllr(np.log(chances / (1 - chances)), is_target)


def _split(scores: ArrayLike, targets: ArrayLike) -> tuple[Doubles, Doubles]:
    values, is_target = np.asarray(scores, np.float64), np.asarray(targets, bool)
    if is_target.all() or not is_target.any():
        raise InputError("Error rates need both same-speaker and different-speaker trials.")
    if np.isnan(values).any():
        raise InputError("Error rates need a score for every trial, and some are NaN.")
    return values[is_target], values[~is_target]
