"""`retrieve`, its result, neighbours.csv, and the score of such a file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Unpack

import numpy as np

from samevoice.embedding import EmbedderChoice, Embeddings
from samevoice.formats.tables import path_cell, read_table, write_table
from samevoice.metrics.retrieval import RetrievalScores, retrieval_scores
from samevoice.ranking import rank
from samevoice.ranking.recipes import check_k
from samevoice.ranking.steps import MOST_NEIGHBOURS
from samevoice.retrieval.collection import Collection, CollectionOptions, Reader, Source, as_collection, usable_vectors
from samevoice.retrieval.combining import Combination, are_of_different_models
from samevoice.retrieval.labels import Labels, speaker_names, speaker_numbers
from samevoice.retrieval.recipe_file import Ranking, as_recipe
from samevoice.support.arrays import Floats, Ints
from samevoice.support.errors import InputError, UsageError
from samevoice.support.storage import PathLike


@dataclass(frozen=True, eq=False)
class Neighbours:
    """A row for each input, or for each query, in the order given."""

    paths: list[str]
    neighbours: Ints
    """Row numbers in the collection, best first; -1 in a row that could not be used."""
    scores: Floats
    """They order one row's neighbours, and are not probabilities."""
    collection_paths: list[str]
    skipped: dict[str, str]
    """The cause, by path, for each input that could not be used."""
    has_queries: bool = False

    def save(self, path: PathLike, *, long: bool = False, fill: bool = False) -> None:
        """Write neighbours.csv. `long` gives a row for each pair; `fill` gives an unusable row arbitrary neighbours."""
        if long:
            write_table(path, ["filepath", "rank", "neighbour", "score"], self._pairs())
            return
        padding = self.neighbours[self.neighbours[:, 0].argmax()].tolist() if fill else []
        lists = (",".join(map(str, row.tolist() if row[0] >= 0 else padding)) for row in self.neighbours)
        write_table(path, ["filepath", "neighbours"], zip(map(path_cell, self.paths), lists, strict=True))

    def _pairs(self) -> Iterator[tuple[object, ...]]:
        for path, neighbours, scores in zip(self.paths, self.neighbours, self.scores, strict=True):
            if neighbours[0] < 0:
                yield path_cell(path), "", "", ""
                continue
            for place, (neighbour, score) in enumerate(zip(neighbours, scores, strict=True), 1):
                yield path_cell(path), place, path_cell(self.collection_paths[neighbour]), f"{score:.4f}"


def retrieve(
    inputs: Source | Collection,
    model: EmbedderChoice = None,
    *,
    k: int = 10,
    ranking: Ranking = "auto",
    queries: Source | Collection | None = None,
    jobs: int | None = None,
    **options: Unpack[CollectionOptions],
) -> Neighbours:
    """For each input, or each query, the k other inputs most likely spoken by the same person."""
    recipe, reader = as_recipe(ranking), Reader(model, **options)
    collection = as_collection(inputs, reader)
    asked = None if queries is None else as_collection(queries, reader)
    check_k(k, len(collection.paths) - (asked is None))
    gallery = collection.embeddings()
    asking = asked.embeddings() if asked else gallery
    skipped = gallery.skipped | asking.skipped
    vectors = usable_vectors(gallery)
    check_k(k, len(vectors) - (asked is None), skipped)
    if asked:
        _check_comparable(asking, gallery)
        vectors = np.concatenate([vectors, usable_vectors(asking)])

    neighbours = np.full((len(asking.paths), k), -1)
    scores = np.full(neighbours.shape, np.nan, np.float32)
    if (usable := asking.usable).any():
        graph = rank(vectors, k, recipe, queries=int(usable.sum()) if asked else 0, jobs=jobs)
        neighbours[usable], scores[usable] = np.flatnonzero(gallery.usable)[graph.neighbours], graph.scores
    return Neighbours(asking.paths, neighbours, scores, gallery.paths, skipped, asked is not None)


def evaluate_retrieval(
    result: Neighbours | PathLike,
    labels: Labels,
    *,
    k: int | None = None,
    collection: Source | None = None,
    combine: Combination | None = None,
) -> RetrievalScores:
    """Precision and mean average precision at k. A file made with queries also needs the collection searched."""
    if isinstance(result, Neighbours):
        paths, neighbours = result.paths, result.neighbours
        searched = result.collection_paths if result.has_queries else None
    else:
        searched = None if collection is None else Collection(collection, Reader(combine=combine)).paths
        paths, neighbours = _read_neighbours(result, searched)
    if k is not None and not 1 <= k <= neighbours.shape[1]:
        raise UsageError(f"K is {k}, but the lists hold {neighbours.shape[1]} neighbours.")
    if searched is None:
        return retrieval_scores(neighbours[:, :k], speaker_numbers(speaker_names(labels, paths)))
    speakers = speaker_numbers(speaker_names(labels, [*searched, *paths]))
    if (speakers[len(searched) :] < 0).all():
        raise InputError("None of the queries has a label: the labels must cover the collection and the queries.")
    return retrieval_scores(neighbours[:, :k], speakers[: len(searched)], speakers[len(searched) :])


def _check_comparable(queries: Embeddings, gallery: Embeddings) -> None:
    if are_of_different_models([queries, gallery]):
        one, other = (f"{each.model or 'unknown'}, {each.vectors.shape[1]} dimensions" for each in (queries, gallery))
        raise InputError(f"The queries ({one}) and the collection ({other}) come from different models: use one.")


def _read_neighbours(path: PathLike, searched: list[str] | None) -> tuple[list[str], Ints]:
    table = read_table(path, ["filepath", "neighbours"])
    paths, lists = table["filepath"], []
    rows = len(paths if searched is None else searched)
    for row, cell in enumerate(table["neighbours"]):
        words = re.findall(r"[^\s,;\[\]]+", cell)
        numbers = [int(word) if re.fullmatch(r"[0-9]{1,12}", word) else rows for word in words]
        where = f"{path}, the row of {paths[row]}"
        if max(numbers, default=0) >= rows:
            raise InputError(
                f"{where}: neighbours must be row numbers from 0 to {rows - 1}. "
                "For a result of --queries, name the collection with --collection."
            )
        if len(set(numbers)) < len(numbers) or (searched is None and row in numbers):
            raise InputError(f"{where}: a list may not repeat a number or hold its own row.")
        lists.append(numbers)
    width = max(map(len, lists), default=0)
    if not 1 <= width <= MOST_NEIGHBOURS:
        raise InputError(f"{path} must list from 1 to {MOST_NEIGHBOURS} neighbours in a row.")
    return paths, np.array([numbers + [-1] * (width - len(numbers)) for numbers in lists])
