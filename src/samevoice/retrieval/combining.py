"""Several sets of vectors as one: an ensemble of models over the same recordings, or batches from one model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from samevoice.embedding import Embeddings
from samevoice.embedding.embedder import shares
from samevoice.embedding.worker import join
from samevoice.scoring import Quality
from samevoice.support.errors import InputError, UsageError

Combination = Literal["ensemble", "batches"]


def combined(members: list[Embeddings], combine: Combination | None, weights: Sequence[float] | None) -> Embeddings:
    if combine not in ("ensemble", "batches", None):
        raise UsageError(f"Sets of vectors combine as an 'ensemble' or as 'batches', not as '{combine}'.")
    if combine == "batches" and weights:
        raise UsageError("Weights are for an ensemble, not for batches.")
    if len(members) == 1:
        return members[0]
    combine = combine or ("ensemble" if weights else _evident(members))
    return _ensemble(members, weights) if combine == "ensemble" else _batches(members)


def is_numbered(paths: Sequence[str]) -> bool:
    """Whether rows go by their numbers for want of paths."""
    return all(path == str(row) for row, path in enumerate(paths))


def are_of_different_models(members: Sequence[Embeddings]) -> bool:
    identities = {member.model_identity for member in members} - {None}
    return len(identities) > 1 or len({member.vectors.shape[1] for member in members}) > 1


def _evident(members: list[Embeddings]) -> Combination:
    """Taking one for the other gives a result that looks right and is not, so nothing is guessed."""
    if are_of_different_models(members):
        return "ensemble"
    same_rows = all(member.paths == members[0].paths for member in members)
    one_model = all(member.model_identity for member in members)
    if one_model and not same_rows:
        return "batches"
    if same_rows and not one_model and not is_numbered(members[0].paths):
        return "ensemble"
    raise UsageError(
        "These sets of vectors may be the same recordings by several models, or different recordings by one model. "
        "Say which, with --combine ensemble or --combine batches."
    )


def _ensemble(members: list[Embeddings], weights: Sequence[float] | None) -> Embeddings:
    counts = [len(member.paths) for member in members]
    named = [member for member in members if not is_numbered(member.paths)]
    if len(set(counts)) > 1 or any(member.paths != named[0].paths for member in named):
        raise InputError(
            "Sets of vectors from several models are an ensemble, so they must hold the same recordings in the same "
            f"order. These differ; they have {', '.join(map(str, counts))} rows."
        )
    vectors = join([member.vectors for member in members], shares(weights, len(members)))
    problems = {row: cause for member in members for row, cause in member.problems.items()}
    first = (named or members)[0]
    return replace(first, vectors=vectors, problems=dict(sorted(problems.items())), model=None, model_identity=None)


def _batches(members: list[Embeddings]) -> Embeddings:
    if are_of_different_models(members):
        raise InputError("Batches must come from one model, and these sets of vectors come from different models.")
    paths: list[str] = []
    problems: dict[int, str] = {}
    for member in members:
        first = len(paths)
        problems |= {first + row: cause for row, cause in member.problems.items()}
        paths += [str(first + row) for row in range(len(member.paths))] if is_numbered(member.paths) else member.paths
    known = next((member for member in members if member.model_identity), members[0])
    measured = any(member.quality for member in members)
    quality = Quality.of(np.concatenate([member.clips.quality for member in members])) if measured else None
    vectors = np.concatenate([member.vectors for member in members])
    return Embeddings(vectors, paths, problems, known.model, known.model_identity, quality=quality)
