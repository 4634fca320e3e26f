"""The neighbour graph, and the arithmetic on chosen pairs that keeps every step linear in the number of clips."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from samevoice.support.arrays import Floats, Ints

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

    def best(self, k: int) -> "Graph":
        """The k highest scores of each row, best first; ties keep their order."""
        order = np.argsort(-self.scores, axis=1, kind="stable")[:, :k]
        return Graph(np.take_along_axis(self.neighbours, order, 1), np.take_along_axis(self.scores, order, 1))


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


def group_sums(vectors: Floats | Sparse, groups: Ints) -> Floats | Sparse:
    """The sum of the rows of each group. Groups are numbered from 0."""
    return adjacency(groups[:, None], columns=groups.max() + 1).T @ vectors


def pair_dots(left: Floats, rows: Ints, right: Floats, columns: Ints) -> Floats:
    """left[rows] · right[columns], pair by pair, without copying either."""
    rows, columns = (np.ascontiguousarray(each, np.int64) for each in np.broadcast_arrays(rows, columns))
    left, right = np.ascontiguousarray(left, np.float32), np.ascontiguousarray(right, np.float32)
    dots = np.empty(rows.shape, np.float32)
    arrays: list[NDArray[Any]] = [left, rows, right, columns, dots]
    faiss.pairwise_indexed_inner_product(left.shape[1], dots.size, *map(faiss.swig_ptr, arrays))  # type: ignore[attr-defined]
    return dots


def sample_rows(rows: int, most: int) -> Ints:
    """Sorted row numbers: all of them, or a fixed random sample of `most`."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])
