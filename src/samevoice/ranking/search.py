"""Nearest neighbours by inner product: exact for small collections, approximate for large ones.

The approximate search compares rows within overlapping cells, and then tries each row's neighbours' neighbours, as in
Dong, Charikar and Li, "Efficient k-nearest neighbor graph construction for generic similarity measures" (2011).
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

import numpy as np

from samevoice.ranking.graph import Graph, adjacency, pair_dots
from samevoice.scoring.cells import overlapping_cells
from samevoice.scoring.groups import sample_rows
from samevoice.support.arrays import Floats, Ints
from samevoice.support.parallel import core_count, ordered_map, single_threaded_blas
from samevoice.support.progress import progress

Item = TypeVar("Item")
Result = TypeVar("Result")
Method = Literal["auto", "exact", "approximate"]

_EXACT_UP_TO = {"auto": 30_000, "approximate": 1000, "exact": np.inf}  # rows that ask
_MOST_APPROXIMATE_NEIGHBOURS = 600  # a cell must hold more
_BLOCK_ROWS = 1024
_BLOCK_SCORES = 2**22  # 16 MB for each thread
_CELLS_EACH = 8
_FRIENDS = 12  # of a row's neighbours, whose own are tried
_REFINEMENTS = 2


@dataclass(frozen=True)
class Searcher:
    """How to search, and on how many threads. Results do not depend on the number of threads."""

    method: Method = "auto"
    jobs: int = field(default_factory=core_count)

    def map(self, work: Callable[[Item], Result], items: Sequence[Item], title: str) -> Iterator[Result]:
        """The results in order, with progress."""
        with single_threaded_blas(), progress(title, len(items)) as advance:
            for result in ordered_map(work, items, self.jobs):
                advance(1)
                yield result

    def in_blocks(self, work: Callable[[Ints], Result], rows: int, title: str) -> Iterator[Result]:
        """`work` on the row numbers up to `rows`, a block at a time."""
        return self.map(work, np.split(np.arange(rows), range(_BLOCK_ROWS, rows, _BLOCK_ROWS)), title)

    def nearest(self, vectors: Floats, k: int, queries: int = 0) -> Graph:
        """Each row's k nearest others, or all if there are fewer; or, for the last `queries` rows, among the rest."""
        searched = len(vectors) - queries
        first, k = searched if queries else 0, min(k, searched - (not queries))
        if min(queries or searched, searched) > _EXACT_UP_TO[self.method] and k <= _MOST_APPROXIMATE_NEIGHBOURS:
            return self._approximate(vectors, k, searched)[first:]

        def search(rows: Ints) -> Graph:
            return _exact(vectors, first + rows, np.arange(searched), vectors[:searched], k).best(k)

        return Graph.stack(self.in_blocks(search, len(vectors) - first, "Searching"))

    def nearest_in_sample(self, vectors: Floats, k: int, size: int, keep: Callable[[Graph], Result]) -> list[Result]:
        """Block by block, what `keep` takes from each row's k nearest others, unordered, in a sample of the rows."""
        sample = sample_rows(len(vectors), size)
        pool, k = vectors[sample], min(k, len(sample) - 1)
        return list(
            self.in_blocks(lambda rows: keep(_exact(vectors, rows, sample, pool, k)), len(vectors), "Comparing")
        )

    def _approximate(self, vectors: Floats, k: int, searched: int) -> Graph:
        def within(cell: Ints) -> Graph:
            members = cell[cell < searched]
            return _exact(vectors, cell, members, vectors[members], min(k, len(members) - 1))

        with progress("Indexing", None):
            cells = [cell for cell in overlapping_cells(vectors, _CELLS_EACH) if (cell < searched).sum() > 1]
        graph = Graph(np.full((len(vectors), k), -1), np.full((len(vectors), k), -np.inf, np.float32))
        for cell, found in zip(cells, self.map(within, cells, "Searching"), strict=True):
            graph[cell] = found.merged(graph[cell]).best(k)
        if len(short := np.flatnonzero(np.isneginf(graph.scores[:, -1]))):  # all of their cells were small
            graph[short] = _exact(vectors, short, np.arange(searched), vectors[:searched], k).best(k)
        for _ in range(_REFINEMENTS):
            graph = self._refined(vectors, graph, searched)
        return graph

    def _refined(self, vectors: Floats, graph: Graph, searched: int) -> Graph:
        """Try the neighbours of each row's neighbours: clips of one speaker lead to one another."""
        friends = _friends(graph)

        def refine(rows: Ints) -> Graph:
            tried = np.hstack([friends[rows], friends[friends[rows]].reshape(len(rows), -1)])
            both = graph[rows].merged(Graph(tried, np.full(tried.shape, -np.inf, np.float32)))
            first = np.diff(both.neighbours, axis=1, prepend=-1) != 0
            new = first & np.isneginf(both.scores) & (both.neighbours != rows[:, None]) & (both.neighbours < searched)
            both.scores[new] = pair_dots(vectors, rows[new.nonzero()[0]], vectors, both.neighbours[new])
            return both.best(graph.neighbours.shape[1])

        return Graph.stack(self.in_blocks(refine, len(vectors), "Searching"))


def _friends(graph: Graph) -> Ints:
    """Each row's nearest few, with the last of them replaced by rows that found it but that it missed."""
    friends = graph.neighbours[:, :_FRIENDS].copy()
    half = friends.shape[1] // 2
    missed = (adjacency(friends) < adjacency(friends[:, :half]).T).tocsr()
    rows = np.repeat(np.arange(len(friends)), np.diff(missed.indptr))
    places = np.arange(missed.nnz) - missed.indptr[rows]
    friends[rows[places < half], -1 - places[places < half]] = missed.indices[places < half]
    return friends


def _exact(vectors: Floats, rows: Ints, members: Ints, pool: Floats, k: int) -> Graph:
    """For each of the rows, unordered, its k nearest others among the sorted `members`, whose vectors are `pool`."""

    def search(asking: Ints) -> Graph:
        scores = vectors[asking] @ pool.T
        places = np.searchsorted(members, asking) % len(members)
        own = members[places] == asking
        scores[own, places[own]] = -np.inf
        return Graph(np.broadcast_to(members, scores.shape), scores).top(k)

    return Graph.stack(map(search, np.array_split(rows, min(len(rows), 1 + len(rows) * len(pool) // _BLOCK_SCORES))))
