"""How many speakers the user allows, and bringing clusters to that number."""

from typing import NamedTuple

import numpy as np

from samevoice.scoring.groups import group_sums
from samevoice.support.arrays import Floats, Ints, unit
from samevoice.support.errors import UsageError

MAX_SPEAKERS = 10_000


class SpeakerCount(NamedTuple):
    least: int = 1
    most: int = MAX_SPEAKERS

    @classmethod
    def of(cls, exactly: int | None, least: int | None, most: int | None) -> "SpeakerCount":
        if any(number is not None and not 1 <= number <= MAX_SPEAKERS for number in (exactly, least, most)):
            raise UsageError(f"A number of speakers must be between 1 and {MAX_SPEAKERS}.")
        if exactly and (least or most):
            raise UsageError("Give either the exact number of speakers or a minimum and maximum, not both.")
        count = cls(exactly or least or 1, exactly or most or MAX_SPEAKERS)
        if count.least > count.most:
            raise UsageError(f"The minimum number of speakers, {count.least}, is above the maximum, {count.most}.")
        return count


def with_one_fewer(labels: Ints, vectors: Floats, weights: Floats) -> Ints:
    """Join the two clusters that lose least by it, as in Ward's method: like ones, and small ones."""
    members = labels >= 0
    sizes = group_sums(weights[members], labels[members])
    means = unit(group_sums((vectors * weights[:, None])[members], labels[members]))
    cost = (1 - means @ means.T) / np.add.outer(1 / sizes, 1 / sizes)
    np.fill_diagonal(cost, np.inf)
    kept, joined = divmod(cost.argmin(), len(cost))
    return np.where(labels == joined, kept, labels)


def with_one_more(labels: Ints, vectors: Floats, weights: Floats) -> Ints:
    """Halve the cluster that gains most by it."""
    clusters = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
    splits = ((rows, *_halved(vectors[rows], weights[rows])) for rows in clusters if len(rows) > 1)
    rows, _, leaving = max(splits, key=lambda split: split[1])
    return np.where(np.isin(np.arange(len(labels)), rows[leaving]), len(clusters), labels)


def _halved(vectors: Floats, weights: Floats) -> tuple[float, Ints]:
    """The best cut along the vectors' main direction: the scatter that it explains, and one side's rows."""
    centred = vectors - np.average(vectors, 0, weights)
    direction = np.linalg.svd(centred * np.sqrt(weights)[:, None], full_matrices=False)[2][0]
    order = np.argsort(centred @ direction)
    before = np.cumsum(weights[order])[:-1]
    shifts = np.cumsum(centred[order] * weights[order, None], axis=0)[:-1]
    gains = np.square(shifts).sum(axis=1) * (1 / before + 1 / (weights.sum() - before))
    return float(gains.max()), order[: gains.argmax() + 1]
