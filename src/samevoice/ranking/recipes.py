"""A ranking is a recipe of steps. Three come with samevoice, and a TOML file can hold another."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Annotated

import msgspec
import numpy as np

from samevoice.ranking.graph import Graph
from samevoice.ranking.search import Method, Searcher
from samevoice.ranking.space import Space
from samevoice.ranking.steps import (
    MOST_NEIGHBOURS,
    Adapt,
    AsNorm,
    Centre,
    Count,
    Diffuse,
    Expand,
    Project,
    Reciprocal,
    Step,
    Vote,
    Whiten,
)
from samevoice.support.arrays import Floats
from samevoice.support.errors import InputError, UsageError
from samevoice.support.parallel import core_count

MOST_DIMENSIONS = 8192


class RankingRecipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    steps: Annotated[tuple[Step, ...], msgspec.Meta(max_length=32)] = ()
    candidates: Count = 50
    """How many of a clip's nearest by cosine the steps may reorder."""
    search: Method = "auto"

    def __post_init__(self) -> None:
        kinds = [type(step) for step in self.steps]
        if Vote in kinds and Adapt not in kinds[: kinds.index(Vote)]:
            raise UsageError("A vote step needs an adapt step before it")

    def start(self, vectors: Floats, jobs: int | None = None) -> Space:
        """The space of at least two finite unit vectors, before any step."""
        if vectors.shape[1] > MOST_DIMENSIONS:
            raise UsageError(
                f"The vectors have {vectors.shape[1]} dimensions and the limit is {MOST_DIMENSIONS}: "
                "is there one vector a row?"
            )
        return Space(np.asarray(vectors, np.float32), Searcher(self.search, jobs or core_count()), self.candidates)


COSINE = RankingRecipe()
CLASSIC = RankingRecipe((Centre(), Whiten(), AsNorm(), Expand(), Reciprocal()))
ADAPTATION = (Project(), Centre(prior=10.0, balanced=True), Adapt())
AUTO = RankingRecipe((*ADAPTATION, AsNorm(pool=2048), Diffuse(), Vote()))
RECIPES = {"auto": AUTO, "cosine": COSINE, "classic": CLASSIC}


def apply(steps: Iterable[Step], space: Space) -> Space:
    for step in steps:
        space = step(space)
    return space


def check_k(k: int, available: int, skipped: Mapping[str, str] | None = None) -> None:
    """Refuse to look for more neighbours than a clip can have. Inputs that were skipped may be the reason."""
    if not 1 <= k <= MOST_NEIGHBOURS:
        raise UsageError(f"K must be from 1 to {MOST_NEIGHBOURS}.")
    if k <= available:
        return
    causes = "".join(f"\nSkipped {path}: {cause}" for path, cause in islice((skipped or {}).items(), 20))
    if available < 1:
        raise InputError(f"There are too few usable clips to compare: give at least two.{causes}")
    raise UsageError(
        f"K is {k}, but a clip has only {available} others to be compared with: use -k {available}.{causes}"
    )


def rank(vectors: Floats, k: int, recipe: RankingRecipe = AUTO, *, queries: int = 0, jobs: int | None = None) -> Graph:
    """Each finite unit vector's best k others; or, for each of the last `queries` rows, its best k among the rest."""
    check_k(k, len(vectors) - (queries or 1))
    return apply(recipe.steps, recipe.start(vectors, jobs)).neighbours(k, queries)
