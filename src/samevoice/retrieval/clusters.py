"""`cluster`, its result, clusters.csv, and the score of such a file."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from samevoice.embedding import EmbedderChoice
from samevoice.formats.tables import path_cell, read_table, write_table
from samevoice.metrics.clusters import ClusterScores, cluster_scores
from samevoice.ranking import cluster_vectors
from samevoice.retrieval.collection import Collection, Reader, Source, as_collection
from samevoice.retrieval.labels import Labels, speaker_names, speaker_numbers
from samevoice.support.arrays import Ints
from samevoice.support.storage import PathLike


@dataclass(frozen=True, eq=False)
class Clusters:
    """A row for each input, in the order given."""

    paths: list[str]
    labels: Ints
    """From 0, the largest cluster first; -1 for an input that could not be used."""
    skipped: dict[str, str]
    """The cause, by path, for each input that could not be used."""

    @property
    def count(self) -> int:
        return int(self.labels.max()) + 1

    def save(self, path: PathLike) -> None:
        """Write clusters.csv. An input that could not be used has an empty cluster."""
        cells = ("" if label < 0 else label for label in self.labels.tolist())
        write_table(path, ["filepath", "cluster"], zip(map(path_cell, self.paths), cells, strict=True))


def cluster(
    inputs: Source | Collection, model: EmbedderChoice = None, *, jobs: int | None = None, **options: Any
) -> Clusters:
    """Group the inputs by speaker, however many speakers there are. The options are those of `retrieve`."""
    embeddings = as_collection(inputs, Reader(model, **options)).embeddings()
    return Clusters(embeddings.paths, cluster_vectors(embeddings.vectors, jobs=jobs), embeddings.skipped)


def evaluate_clusters(result: Clusters | PathLike, labels: Labels) -> ClusterScores:
    """B-cubed precision, recall and F. A row with an empty cluster, or -1, counts as a cluster of its own."""
    if isinstance(result, Clusters):
        paths, clusters = result.paths, result.labels
    else:
        table = read_table(result, ["filepath", "cluster"])
        paths, names = table["filepath"], np.array(table["cluster"], object)
        clusters = np.where((names == "") | (names == "-1"), -1, np.unique(names, return_inverse=True)[1])
    return cluster_scores(clusters, speaker_numbers(speaker_names(labels, paths)))
