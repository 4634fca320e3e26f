"""The neighbour graph, and the arithmetic on chosen pairs that keeps every step linear in the number of clips."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from samevoice.support.arrays import Floats, Ints

_PAIRS_AT_ONCE = 512  # whose vectors stay in the processor's cache

Sparse = Any
"""A SciPy CSR array, which has no type information."""


@dataclass(frozen=True, eq=False)
class Graph:
    """For each row, the row numbers of its neighbours and their scores."""

    neighbours: Ints
    scores: Floats

    @classmethod
    def stack(cls, blocks: Iterable["Graph"]) -> "Graph":
        neighbours, scores = zip(*((block.neighbours, block.scores) for block in blocks), strict=True)
        return cls(np.concatenate(neighbours), np.concatenate(scores))

    def __getitem__(self, rows: Ints | slice) -> "Graph":
        return Graph(self.neighbours[rows], self.scores[rows])

    def __setitem__(self, rows: Ints, other: "Graph") -> None:
        self.neighbours[rows], self.scores[rows] = other.neighbours, other.scores

    def top(self, k: int) -> "Graph":
        """The k highest scores of each row, left in their order. Of ties, the first are kept."""
        if k >= self.scores.shape[1]:
            return self
        # Finding the k-th value and then its betters takes a fraction of the time of `argpartition`.
        least = np.partition(self.scores, -k, axis=1)[:, [-k]]
        kept = self.scores >= least
        if np.count_nonzero(kept) > k * len(kept):
            surplus = np.count_nonzero(kept, axis=1)[:, None] - k
            tied = np.flatnonzero(surplus)
            ties = self.scores[tied] == least[tied]
            kept[tied] &= ~ties | (ties[:, ::-1].cumsum(axis=1)[:, ::-1] > surplus[tied])
        return self._taken(np.flatnonzero(kept).reshape(-1, k) % kept.shape[1])

    def best(self, k: int) -> "Graph":
        """The k highest scores of each row, best first; ties keep their order."""
        top = self.top(k)
        return top._taken(np.argsort(-top.scores, axis=1, kind="stable"))

    def merged(self, other: "Graph") -> "Graph":
        """Both rows of neighbours, in the order of their numbers. A repeat scores minus infinity."""
        neighbours = np.hstack([self.neighbours, other.neighbours])
        # Sorting numbers that carry their places is quicker than a stable `argsort`.
        width = neighbours.shape[1]
        bits = width.bit_length()
        keys = np.sort(neighbours << bits | np.arange(width), axis=1)
        scores = np.take_along_axis(np.hstack([self.scores, other.scores]), keys & (1 << bits) - 1, axis=1)
        neighbours = keys >> bits
        scores[:, 1:][neighbours[:, 1:] == neighbours[:, :-1]] = -np.inf
        return Graph(neighbours, scores)

    def _taken(self, places: Ints) -> "Graph":
        rows = np.arange(len(places))[:, None]
        return Graph(self.neighbours[rows, places], self.scores[rows, places])


def adjacency(neighbours: NDArray[np.integer], weights: NDArray[Any] | None = None, columns: int = 0) -> Sparse:
    """A matrix with each row's weights (by default 1) in its neighbours' columns. By default it is square."""
    rows, width = neighbours.shape
    if weights is None:
        weights = np.ones(neighbours.shape, np.float32)
    kept = weights != 0
    starts = np.concatenate([[0], np.cumsum(np.count_nonzero(kept, axis=1))])
    index = np.int32 if rows * width < 2**31 else np.int64
    parts = weights[kept].astype(np.float32), neighbours[kept].astype(index), starts.astype(index)
    return csr_array(parts, shape=(rows, columns or rows))


def with_self(neighbours: Ints) -> Ints:
    """Each row's own number, and then its neighbours."""
    return np.column_stack([np.arange(len(neighbours)), neighbours])


def rows_adding_to_one(matrix: Sparse) -> Sparse:
    """An empty row stays empty."""
    return matrix.multiply(1 / np.maximum(matrix.sum(axis=1), 1e-30)[:, None]).tocsr()


def pair_dots(left: Floats, rows: Ints, right: Floats, columns: Ints) -> Floats:
    """left[rows] · right[columns], pair by pair."""
    dots = np.empty(len(rows), np.float32)
    for start in range(0, len(rows), _PAIRS_AT_ONCE):
        block = slice(start, start + _PAIRS_AT_ONCE)
        np.vecdot(left.take(rows[block], axis=0), right.take(columns[block], axis=0), out=dots[block])
    return dots
