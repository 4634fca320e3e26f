"""How well clusters match speakers."""

from dataclasses import dataclass

import numpy as np

from samevoice.support.arrays import Ints


@dataclass(frozen=True)
class ClusterScores:
    """B-cubed scores, which are means over clips."""

    clips: int
    clusters: int
    speakers: int
    precision: float
    """The share of a clip's cluster that has its speaker."""
    recall: float
    """The share of a clip's speaker that is in its cluster."""
    f: float


def cluster_scores(clusters: Ints, speakers: Ints) -> ClusterScores:
    """A clip of speaker -1 is left out, and a clip of cluster -1 is alone in a cluster."""
    clusters, speakers = clusters[speakers >= 0], speakers[speakers >= 0]
    clusters = np.where(clusters < 0, -1 - np.arange(len(clusters)), clusters)
    shared = group_sizes(clusters * (speakers.max() + 1) + speakers)
    precision = float(np.mean(shared / group_sizes(clusters)))
    recall = float(np.mean(shared / group_sizes(speakers)))
    f = 2 * precision * recall / (precision + recall)
    return ClusterScores(len(clusters), len(np.unique(clusters)), len(np.unique(speakers)), precision, recall, f)


def group_sizes(labels: Ints) -> Ints:
    """For each item, how many share its label."""
    _, groups, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    return sizes[groups]
