"""What the steps of a ranking hand to one another."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from samevoice.ranking.graph import Graph
from samevoice.ranking.posterior import SpeakerPosterior
from samevoice.ranking.search import Searcher
from samevoice.support.arrays import Floats, Ints, unit

Rescorer = Callable[[Ints, Graph], Floats]
"""New scores for the neighbours of the given rows."""


@dataclass(frozen=True, eq=False)
class Space:
    """Vectors, whose cosines pick each clip's candidates, and the rescorers that then order those."""

    vectors: Floats
    searcher: Searcher
    candidates: int
    rescorers: tuple[Rescorer, ...] = ()
    posterior: SpeakerPosterior | None = None

    @property
    def trust(self) -> float:
        """How far steps that lean on neighbours should go."""
        return self.posterior.trust if self.posterior else 1.0

    def moved(self, vectors: Floats) -> "Space":
        """New vectors, to which earlier rescorers no longer apply."""
        return replace(self, vectors=vectors, rescorers=())

    def rescored(self, rescorer: Rescorer) -> "Space":
        return replace(self, rescorers=(*self.rescorers, rescorer))

    def neighbours(self, k: int, queries: int = 0) -> Graph:
        """Each row's best k others; or, for each of the last `queries` rows, its best k among the rest."""
        vectors = unit(self.vectors)
        width = max(k, self.candidates) if self.rescorers else k
        found = self.searcher.nearest(vectors, width, queries)
        first = len(vectors) - len(found.neighbours)

        def order(rows: Ints) -> Graph:
            graph = found[rows]
            for rescorer in self.rescorers:
                graph = Graph(graph.neighbours, np.asarray(rescorer(first + rows, graph), np.float32))
            return graph.best(k)

        return Graph.stack(self.searcher.in_blocks(order, len(found.neighbours), "Ranking"))
