"""`evaluate models`: how well, and how quickly, each of several models tells a corpus's speakers apart."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Unpack

import numpy as np

from samevoice.embedding import Embedder, EmbedderChoice, Embeddings, load
from samevoice.embedding.embedder import LoadOptions
from samevoice.formats.inputs import Inputs, Recording, read_labelled
from samevoice.metrics.retrieval import retrieval_scores
from samevoice.metrics.verification import eer
from samevoice.ranking import AUTO, COSINE, rank
from samevoice.ranking.recipes import check_k
from samevoice.retrieval.labels import speaker_numbers
from samevoice.scoring.grouping import sample_people
from samevoice.support.errors import InputError, UsageError
from samevoice.support.storage import PathLike

_MOST_EER_CLIPS, _MOST_EER_CLIPS_EACH = 3000, 100  # of which every pair is a trial


@dataclass(frozen=True)
class ModelScores:
    model: str
    eer: float
    """Of the cosine, as a fraction."""
    cosine_precision: float
    precision: float
    """At k, with the `auto` ranking."""
    speed: float
    """Seconds of audio a second, from files to vectors."""


@dataclass(frozen=True)
class ModelComparison:
    """On the clips that every model could use."""

    models: list[ModelScores]
    k: int
    clips: int
    speakers: int
    skipped: dict[str, str]


def evaluate_models(
    labels: Inputs,
    models: Sequence[EmbedderChoice],
    *,
    k: int = 10,
    root: PathLike | None = None,
    **options: Unpack[LoadOptions],
) -> ModelComparison:
    """Embed the labelled clips with each model, without the cache, and score its vectors."""
    if isinstance(models, str) or not models:
        raise UsageError("Give a list of one or more models to compare.")
    recordings = [each for each in read_labelled(labels, root) if each.speaker]
    speakers = speaker_numbers([each.speaker or "" for each in recordings])
    if not 1 < speakers.max() + 1 < len(speakers):
        raise InputError("Comparing models needs at least two speakers, and one of them with two clips.")
    check_k(k, len(recordings) - 1)
    embedders = [each if isinstance(each, Embedder) else load(each, **options) for each in models]
    timed = [_timed(embedder, recordings) for embedder in embedders]

    usable = np.logical_and.reduce([heard.usable for heard, _ in timed])
    skipped = {name: cause for heard, _ in timed for name, cause in heard.skipped.items()}
    check_k(k, int(usable.sum()) - 1, skipped)
    speakers = speakers[usable]
    sample = sample_people(speakers, _MOST_EER_CLIPS, _MOST_EER_CLIPS_EACH)
    pairs = np.triu_indices(len(sample), 1)
    targets = speakers[sample][pairs[0]] == speakers[sample][pairs[1]]

    scores = []
    for embedder, (heard, speed) in zip(embedders, timed, strict=True):
        vectors = heard.vectors[usable]
        graphs = (rank(vectors, k, recipe, jobs=embedder.jobs) for recipe in (COSINE, AUTO))
        cosine, auto = (retrieval_scores(graph.neighbours, speakers).precision for graph in graphs)
        error = eer((vectors[sample] @ vectors[sample].T)[pairs], targets)
        scores.append(ModelScores(embedder.name, error, cosine, auto, speed))
    return ModelComparison(scores, k, len(speakers), len(np.unique(speakers)), skipped)


def _timed(embedder: Embedder, recordings: list[Recording]) -> tuple[Embeddings, float]:
    embedder.embed(recordings[: 2 * embedder.jobs], cache=False)  # a model's first use prepares it
    started = time.perf_counter()
    heard = embedder.embed(recordings, cache=False)
    assert heard.seconds is not None
    return heard, float(np.nansum(heard.seconds) / (time.perf_counter() - started))
