"""Groups of rows. A grouping is a number from 0 for each row."""

import numpy as np

from samevoice.support.arrays import Floats, Ints


def group_sums(rows: Floats, groups: Ints) -> Floats:
    """The sum of the rows of each group."""
    sizes, order = np.bincount(groups), np.argsort(groups, kind="stable")
    starts = np.cumsum(sizes) - sizes
    sums = np.empty((len(sizes), *rows.shape[1:]), np.float32)
    # Groups of one size make a regular array, which adds up many times faster than with `np.add.at` or `reduceat`.
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        sums[alike] = rows[order[starts[alike] + np.arange(size)[:, None]]].sum(axis=0)
    return sums


def group_means(rows: Floats, groups: Ints) -> Floats:
    sums = group_sums(rows, groups)
    sums /= np.maximum(np.bincount(groups), 1)[:, None]
    return sums


def group_residuals(rows: Floats, groups: Ints) -> Floats:
    """Each row less the mean of its group."""
    means = group_means(rows, groups)[groups]
    return np.subtract(rows, means, out=means)


def group_members(groups: Ints) -> list[Ints]:
    """The row numbers of each group, in order."""
    return np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])


def cohesion(sums: Floats, sizes: Ints) -> float:
    """The mean cosine of a clip with the others of its group, from the groups' sums; 0 if all are alone."""
    shared = sizes > 1
    totals = (np.vecdot(sums, sums) - sizes)[shared] / (sizes[shared] - 1)
    return min(float(totals.sum() / max(sizes[shared].sum(), 1)), 1)


def renumbered(labels: Ints) -> Ints:
    """The same grouping, numbered from 0 without gaps."""
    return np.unique(labels, return_inverse=True)[1]


def sample_rows(rows: int, most: int) -> Ints:
    """Sorted row numbers: all of them, or a fixed random sample of `most`."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])
