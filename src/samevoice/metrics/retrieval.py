"""How well ranked lists find the same speaker."""

from dataclasses import dataclass

import numpy as np

from samevoice.support.arrays import Ints


@dataclass(frozen=True)
class RetrievalScores:
    k: int
    queries: int
    precision: float
    """The share of the k places that hold the query's speaker."""
    mean_average_precision: float
    """At k, against the best that k places allow, over the queries whose speaker can be found at all."""


def retrieval_scores(neighbours: Ints, speakers: Ints, query_speakers: Ints | None = None) -> RetrievalScores:
    """Score lists of row numbers, in which -1 is an empty place and counts as a miss.

    Speakers are numbers from 0, or -1 where unknown: such a row is no query, and no match for one.
    Without `query_speakers`, list i belongs to row i of the collection.
    """
    asking = speakers if query_speakers is None else query_speakers
    neighbours, asking = neighbours[asking >= 0], asking[asking >= 0]
    k = neighbours.shape[1]
    hits = (neighbours >= 0) & (speakers[neighbours] == asking[:, None])
    clips = np.bincount(speakers[speakers >= 0], minlength=asking.max() + 1)
    findable = np.minimum(clips[asking] - (query_speakers is None), k)
    precisions = (hits * hits.cumsum(axis=1) / np.arange(1, k + 1)).sum(axis=1)
    average = precisions[findable > 0] / findable[findable > 0]
    return RetrievalScores(k, len(asking), float(hits.mean()), float(average.mean()) if len(average) else 0.0)
