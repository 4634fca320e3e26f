"""Find, for each recording, the others by the same speaker; group them; and score or tune the result."""

from samevoice.retrieval.clusters import Clusters, cluster, evaluate_clusters
from samevoice.retrieval.neighbours import Neighbours, evaluate_retrieval, retrieve
from samevoice.retrieval.tuning import Tuning, tune

__all__ = ["Clusters", "Neighbours", "Tuning", "cluster", "evaluate_clusters", "evaluate_retrieval", "retrieve", "tune"]
