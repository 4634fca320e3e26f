"""Nearest neighbours by inner product: exact for small collections, approximate for large ones."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

import faiss
import numpy as np
from threadpoolctl import threadpool_limits

from samevoice.ranking.graph import Graph, adjacency, pair_dots, sample_rows
from samevoice.support.arrays import Floats, Ints
from samevoice.support.parallel import core_count, ordered_map, single_threaded_blas
from samevoice.support.progress import progress

Item = TypeVar("Item")
Result = TypeVar("Result")
Method = Literal["auto", "exact", "approximate"]

EXACT_UP_TO = 30_000
_BLOCK_ROWS = 1024
_CELL_ROWS = 100
_MOST_CELLS = 4096
_SCANNED_ROWS = 6000
_FRIENDS = 12
_REFINEMENTS = 2


@dataclass(frozen=True)
class Searcher:
    """How to search, and on how many threads. Results do not depend on the number of threads."""

    method: Method = "auto"
    jobs: int = field(default_factory=core_count)

    def map(self, work: Callable[[Item], Result], items: Sequence[Item], title: str) -> Iterator[Result]:
        """The results in order, with progress."""

        def on_one_core(item: Item) -> Result:
            faiss.omp_set_num_threads(1)  # for this thread alone
            return work(item)

        with single_threaded_blas(), progress(title, len(items)) as advance:
            for result in ordered_map(on_one_core, items, self.jobs):
                advance(1)
                yield result

    def in_blocks(self, work: Callable[[Ints], Result], rows: int, title: str) -> Iterator[Result]:
        """`work` on the row numbers up to `rows`, a block at a time."""
        return self.map(work, np.split(np.arange(rows), range(_BLOCK_ROWS, rows, _BLOCK_ROWS)), title)

    def nearest(self, vectors: Floats, k: int) -> Graph:
        """Each row's k nearest other rows, or all of them if there are fewer."""
        k = min(k, len(vectors) - 1)
        index = self._index(vectors, k)
        graph = self._search(lambda rows: _best_others(rows, _search(index, vectors, vectors[rows], k + 1), k), vectors)
        for _ in range(_REFINEMENTS if index else 0):
            graph = self._refined(vectors, graph)
        return graph

    def nearest_among(self, queries: Floats, vectors: Floats, k: int) -> Graph:
        """Each query's k nearest vectors."""
        k = min(k, len(vectors))
        # Building an index costs as much as this many exact queries.
        index = self._index(vectors, k) if len(queries) > EXACT_UP_TO else None
        return self._search(lambda rows: _search(index, vectors, queries[rows], k).best(k), queries)

    def nearest_in_sample(self, vectors: Floats, k: int, size: int, keep: Callable[[Graph], Result]) -> list[Result]:
        """Block by block, what `keep` takes from each row's k nearest others within a sample of the rows."""
        sample = sample_rows(len(vectors), size)
        pool, k = vectors[sample], min(k, len(sample) - 1)

        def search(rows: Ints) -> Result:
            found = _search(None, pool, vectors[rows], k + 1)
            return keep(_best_others(rows, Graph(sample[found.neighbours], found.scores), k))

        return list(self.in_blocks(search, len(vectors), "Comparing"))

    def _search(self, block: Callable[[Ints], Graph], queries: Floats) -> Graph:
        return Graph.stack(self.in_blocks(block, len(queries), "Searching"))

    def _index(self, vectors: Floats, k: int) -> faiss.Index | None:
        """An inverted file of 4-bit codes, or None where exact search is the better way."""
        rows, dimensions = vectors.shape
        smallest = {"auto": EXACT_UP_TO, "approximate": 10 * _CELL_ROWS, "exact": rows}[self.method]
        if rows <= smallest or k > _SCANNED_ROWS // 10:
            return None
        cells = min(rows // _CELL_ROWS, _MOST_CELLS)
        padded = dimensions + -dimensions % 4
        index = faiss.index_factory(
            dimensions, f"Pad{padded},IVF{cells},PQ{padded // 2}x4fs", faiss.METRIC_INNER_PRODUCT
        )
        lists = faiss.extract_index_ivf(index)
        lists.cp.niter = 8
        lists.nprobe = min(cells, math.ceil(_SCANNED_ROWS * cells / rows))
        with threadpool_limits(self.jobs, "openmp"), progress("Indexing", None):
            index.train(vectors[sample_rows(rows, 40 * cells)])
            index.add(vectors)
        return index

    def _refined(self, vectors: Floats, graph: Graph) -> Graph:
        """Try the neighbours of each row's neighbours: clips of one speaker lead to one another."""
        k = graph.neighbours.shape[1]
        friends = _friends(graph)

        def refine(rows: Ints) -> Graph:
            near = friends[rows]
            tried = np.sort(np.hstack([graph.neighbours[rows], near, friends[near].reshape(len(rows), -1)]), axis=1)
            first = np.diff(tried, axis=1, prepend=-1) != 0
            scores = np.full(tried.shape, -np.inf, np.float32)
            scores[first] = pair_dots(vectors, rows[first.nonzero()[0]], vectors, tried[first])
            return _best_others(rows, Graph(tried, scores), k)

        return self._search(refine, vectors)


def _friends(graph: Graph) -> Ints:
    """Each row's nearest few, with the last of them replaced by rows that found it but that it missed."""
    friends = graph.neighbours[:, :_FRIENDS].copy()
    half = friends.shape[1] // 2
    missed = (adjacency(friends) < adjacency(friends[:, :half]).T).tocsr()
    rows = np.repeat(np.arange(len(friends)), np.diff(missed.indptr))
    places = np.arange(missed.nnz) - missed.indptr[rows]
    friends[rows[places < half], -1 - places[places < half]] = missed.indices[places < half]
    return friends


def _search(index: faiss.Index | None, vectors: Floats, queries: Floats, k: int) -> Graph:
    """At least k rows for each query, with exact scores."""
    if index is None:
        scores, neighbours = faiss.knn(queries, vectors, k, faiss.METRIC_INNER_PRODUCT)
        return Graph(neighbours, scores)
    neighbours = index.search(queries, k + 10)[1]
    if (short := (neighbours < 0).any(axis=1)).any():
        neighbours[short] = _search(None, vectors, queries[short], k + 10).neighbours
    return Graph(neighbours, pair_dots(queries, np.arange(len(queries))[:, None], vectors, neighbours))


def _best_others(rows: Ints, found: Graph, k: int) -> Graph:
    return Graph(found.neighbours, np.where(found.neighbours == rows[:, None], -np.inf, found.scores)).best(k)
