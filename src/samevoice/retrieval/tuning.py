"""`tune`: choose a ranking on some labelled speakers, and report on the others."""

from dataclasses import dataclass
from typing import Unpack

import numpy as np

from samevoice.embedding import EmbedderChoice
from samevoice.metrics.retrieval import retrieval_scores
from samevoice.ranking import RECIPES, Graph, RankingRecipe
from samevoice.ranking.recipe_search import tune_recipe
from samevoice.ranking.recipes import check_k
from samevoice.retrieval.collection import Collection, CollectionOptions, Reader, Source, as_collection
from samevoice.retrieval.labels import Labels, speaker_names, speaker_numbers
from samevoice.retrieval.recipe_file import write_recipe
from samevoice.support.arrays import Ints
from samevoice.support.errors import InputError
from samevoice.support.progress import log
from samevoice.support.storage import PathLike

MOST_CLIPS = 20_000


@dataclass(frozen=True)
class Precisions:
    """Precision at k for the clips of the speakers tuned on, and for those of the others."""

    tuning: float
    held_out: float


@dataclass(frozen=True)
class Tuning:
    recipe: RankingRecipe
    k: int
    tuning_speakers: int
    held_out_speakers: int
    precision: dict[str, Precisions]
    """For `tuned`, and for `auto`, `cosine` and `classic`."""
    skipped: dict[str, str]

    def save(self, path: PathLike) -> None:
        """Write the recipe as a TOML file for `--ranking`."""
        write_recipe(self.recipe, path)


def tune(
    inputs: Source | Collection,
    model: EmbedderChoice = None,
    *,
    labels: Labels,
    k: int = 10,
    jobs: int | None = None,
    **options: Unpack[CollectionOptions],
) -> Tuning:
    """Search the settings of the ranking. All clips are ranked together; only half the speakers' labels choose."""
    collection = as_collection(inputs, Reader(model, **options))
    speakers = speaker_numbers(speaker_names(labels, collection.paths))
    _halves(speakers)
    check_k(k, len(speakers) - 1)
    embeddings = collection.embeddings()
    rows = _whole_speakers(np.flatnonzero(embeddings.usable), speakers)
    check_k(k, len(rows) - 1, embeddings.skipped)
    speakers = speakers[rows]
    tuning, held_out = _halves(speakers)

    def precision(graph: Graph, asking: Ints) -> float:
        return retrieval_scores(graph.neighbours, np.where(np.isin(speakers, asking), speakers, -1)).precision

    best, graphs = tune_recipe(embeddings.vectors[rows], k, lambda graph: precision(graph, tuning), jobs)
    report = {
        name: Precisions(precision(graphs[recipe], tuning), precision(graphs[recipe], held_out))
        for name, recipe in {"tuned": best, **RECIPES}.items()
    }
    return Tuning(best, k, len(tuning), len(held_out), report, embeddings.skipped)


def _halves(speakers: Ints) -> tuple[Ints, Ints]:
    """The speakers with several clips, dealt in turn by size, so that both halves are alike."""
    clips = np.bincount(speakers[speakers >= 0])
    by_size = np.argsort(-clips, kind="stable")[: np.count_nonzero(clips > 1)]
    if len(by_size) < 4:
        raise InputError(f"Tuning needs at least 4 labelled speakers with two clips each; there are {len(by_size)}.")
    return by_size[::2], by_size[1::2]


def _whole_speakers(rows: Ints, speakers: Ints) -> Ints:
    """At most MOST_CLIPS rows, labelled ones first. Sampling by clip would thin every speaker out."""
    if len(rows) <= MOST_CLIPS:
        return rows
    log.info("Tuning on %d of the %d clips.", MOST_CLIPS, len(rows))
    turn = np.append(np.random.default_rng(0).random(speakers.max() + 1), 1)
    return np.sort(rows[np.argsort(turn[speakers[rows]], kind="stable")[:MOST_CLIPS]])
