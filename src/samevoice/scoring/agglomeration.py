"""Agglomerative clustering by weighted average linkage. SciPy's can neither weigh rows nor keep two apart.

The mean inner product of two groups' rows is the inner product of their means, so a group is known by its mean and
its weight. Pairs are joined best first, with a lazy bound on each group's best partner, as in the generic algorithm of
Müllner, "Modern hierarchical, agglomerative clustering algorithms" (2011).
"""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from samevoice.scoring.cells import overlapping_cells
from samevoice.scoring.groups import renumbered
from samevoice.support.arrays import Floats, Ints
from samevoice.support.cancellation import check_cancelled

Linkage = Callable[[Floats, Floats, Floats], Floats]
"""How alike groups are, from the inner products of their means and the weights of both sides, which broadcast."""

EXACT_UP_TO = 4096  # groups, whose table takes 67 MB
_CELLS_EACH = 8
_WORTH_ANOTHER_PASS = 0.9  # of the groups remain, or fewer
_ANY_ALLOWED = float(np.finfo(np.float32).min)


def agglomerate(
    sums: Floats,
    weights: Floats | Ints | None = None,
    *,
    threshold: float = np.inf,
    least: int = 1,
    most: int | None = None,
    apart: Ints | None = None,
    linkage: Linkage = lambda products, weights, other_weights: products,
) -> Ints:
    """A group for each row of `sums`, which is a mean times its weight. Groups are numbered by their first rows.

    The likest two are joined while they reach `threshold` and over `least` remain, and then while over `most` remain.
    Rows that share a number in `apart`, other than -1, never come together, even if more than `most` then remain.
    """
    groups = _Groups(sums, np.ones(len(sums), np.float32) if weights is None else weights, apart, linkage)
    if threshold < np.inf:
        groups.join(threshold, least)
    while most is not None and groups.count > most:
        before = groups.count
        groups.join(groups.threshold_towards(most), most)
        if groups.count == before:
            break
    return renumbered(groups.roots(np.arange(len(sums))))


class _Groups:
    """A forest of rows. Each group's first row is its root, and holds its mean and weight."""

    def __init__(self, sums: Floats, weights: Floats | Ints, apart: Ints | None, linkage: Linkage) -> None:
        self.count = len(sums)
        self._weights = weights.astype(np.float32)
        self._means = np.asarray(sums / self._weights[:, None], np.float32)
        self._parents = np.arange(len(sums))
        self._marks = {} if apart is None else {row: {mark} for row, mark in enumerate(apart.tolist()) if mark >= 0}
        self._linkage = linkage

    def roots(self, rows: Ints) -> Ints:
        while ((parents := self._parents[rows]) != rows).any():
            rows = parents
        return rows

    def join(self, threshold: float, least: int) -> None:
        """Many groups are first joined within cells of similar ones, so that the cost stays near linear."""
        while self.count > EXACT_UP_TO:
            roots = self._all_roots()
            for cell in overlapping_cells(self._means[roots], _CELLS_EACH):
                self._join_among(np.unique(self.roots(roots[cell])), threshold, least)
            if self.count > max(EXACT_UP_TO, _WORTH_ANOTHER_PASS * len(roots)):
                return
        self._join_among(self._all_roots(), threshold, least)

    def threshold_towards(self, count: int) -> float:
        """Among many groups, one that the likest reach, so that the first cells do not use up the joins that remain."""
        if self.count <= EXACT_UP_TO:
            return _ANY_ALLOWED
        roots = self._all_roots()
        cell = roots[max(overlapping_cells(self._means[roots], 1), key=len)]
        best = np.maximum(self._table(cell).max(axis=1), _ANY_ALLOWED)
        return float(np.quantile(best, max(0.5, count / self.count), method="lower"))

    def _all_roots(self) -> Ints:
        return np.flatnonzero(self._parents == np.arange(len(self._parents)))

    def _table(self, roots: Ints) -> Floats:
        """How alike each two are, or minus infinity where they cannot be joined."""
        means, weights = self._means[roots], self._weights[roots]
        table = self._linkage(means @ means.T, weights[:, None], weights)
        np.fill_diagonal(table, -np.inf)
        marked = defaultdict(list)
        for place, root in enumerate(roots.tolist()):
            for mark in self._marks.get(root, ()):
                marked[mark].append(place)
        for places in marked.values():
            table[np.ix_(places, places)] = -np.inf
        return table

    def _join_among(self, roots: Ints, threshold: float, least: int) -> None:
        check_cancelled()
        table, means, weights = self._table(roots), self._means[roots], self._weights[roots]
        bounds = table.max(axis=1, initial=-np.inf)
        while self.count > least and bounds[first := bounds.argmax()] >= max(threshold, _ANY_ALLOWED):
            second = table[first].argmax()
            if table[first, second] < bounds[first]:
                bounds[first] = table[first, second]
                continue
            kept, joined = sorted((first, second))
            self._unite(roots[kept], roots[joined])
            means[kept], weights[kept] = self._means[roots[kept]], self._weights[roots[kept]]
            row = self._linkage(means @ means[kept], weights[[kept]], weights)
            row[np.minimum(table[kept], table[joined]) == -np.inf] = -np.inf
            table[kept] = table[:, kept] = row
            table[:, joined] = bounds[joined] = -np.inf
            np.maximum(bounds, row, out=bounds)
            bounds[kept] = row.max()

    def _unite(self, kept: int, joined: int) -> None:
        self._weights[kept] += self._weights[joined]
        self._means[kept] += (self._means[joined] - self._means[kept]) * (self._weights[joined] / self._weights[kept])
        self._parents[joined] = kept
        if joined in self._marks:
            self._marks.setdefault(kept, set()).update(self._marks.pop(joined))
        self.count -= 1
