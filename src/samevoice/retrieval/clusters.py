"""`cluster`, its result, clusters.csv, and the score of such a file."""

from dataclasses import dataclass
from typing import Unpack

import numpy as np

from samevoice.embedding import EmbedderChoice
from samevoice.formats.tables import path_cell, read_table, write_table
from samevoice.metrics.clusters import ClusterScores, cluster_scores
from samevoice.ranking.clustering import Clustering, check_speakers
from samevoice.retrieval.collection import Collection, CollectionOptions, Reader, Source, as_collection, usable_vectors
from samevoice.retrieval.labels import Labels, speaker_names, speaker_numbers
from samevoice.support.arrays import Floats, Ints
from samevoice.support.storage import PathLike


@dataclass(frozen=True, eq=False)
class Clusters:
    """A row for each input, in the order given."""

    paths: list[str]
    labels: Ints
    """From 0, the largest cluster first; -1 for an input that could not be used."""
    skipped: dict[str, str]
    """The cause, by path, for each input that could not be used."""
    confidence: Floats
    """From 0 to 1: how surely each input belongs where it is, be that alone; NaN where it could not be used."""

    @property
    def count(self) -> int:
        return int(self.labels.max()) + 1

    def save(self, path: PathLike, *, long: bool = False) -> None:
        """Write clusters.csv; `long` adds the confidence. An input that could not be used has an empty cluster."""
        header = ["filepath", "cluster", "confidence"][: 2 + long]
        rows = (
            [path_cell(name), *([label, f"{confidence:.3f}"] if label >= 0 else ["", ""])][: len(header)]
            for name, label, confidence in zip(self.paths, self.labels.tolist(), self.confidence.tolist(), strict=True)
        )
        write_table(path, header, rows)


def cluster(
    inputs: Source | Collection,
    model: EmbedderChoice = None,
    *,
    speakers: int | None = None,
    jobs: int | None = None,
    **options: Unpack[CollectionOptions],
) -> Clusters:
    """Group the inputs by speaker, into as many groups as `speakers` says or else as many as there seem to be."""
    collection = as_collection(inputs, Reader(model, **options))
    check_speakers(speakers, len(collection.paths))
    embeddings = collection.embeddings()
    labels, confidence = np.full(len(embeddings.paths), -1), np.full(len(embeddings.paths), np.nan, np.float32)
    if (usable := embeddings.usable).any():
        found = Clustering.of(usable_vectors(embeddings), speakers, jobs)
        labels[usable], confidence[usable] = found.labels, found.confidence()
    return Clusters(embeddings.paths, labels, embeddings.skipped, confidence)


def evaluate_clusters(result: Clusters | PathLike, labels: Labels) -> ClusterScores:
    """B-cubed precision, recall and F. A row with an empty cluster, or -1, counts as a cluster of its own."""
    if isinstance(result, Clusters):
        paths, clusters = result.paths, result.labels
    else:
        table = read_table(result, ["filepath", "cluster"])
        paths, names = table["filepath"], np.array(table["cluster"], object)
        clusters = np.where((names == "") | (names == "-1"), -1, np.unique(names, return_inverse=True)[1])
    return cluster_scores(clusters, speaker_numbers(speaker_names(labels, paths)))
