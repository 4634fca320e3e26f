"""A search for the recipe that scores best, one setting at a time."""

from collections.abc import Callable

from msgspec.structs import replace

from samevoice.ranking.graph import Graph
from samevoice.ranking.recipes import AUTO, CLASSIC, COSINE, RankingRecipe
from samevoice.ranking.space import Space
from samevoice.ranking.steps import Adapt, AsNorm, Diffuse, Expand, Reciprocal, Step, Vote, Whiten
from samevoice.support.arrays import Floats
from samevoice.support.progress import displayed, progress

_CHOICES: dict[type[Step], dict[str, tuple[float, ...]]] = {
    Whiten: {"power": (0.25, 0.35), "ridge": (0.1, 1.0)},
    Adapt: {"sharpness": (55.0, 120.0), "ridge": (0.0, 0.5), "channel": (0.5, 1.3)},
    AsNorm: {"cohort": (50, 500)},
    Expand: {"neighbours": (1, 3, 5, 20)},
    Diffuse: {"alpha": (0.0, 0.5, 0.9), "neighbours": (3, 8, 25), "hops": (1, 6)},
    Reciprocal: {"k1": (5, 10, 40), "k2": (1, 3, 10), "original": (0.1, 0.6, 1.0)},
    Vote: {"weight": (0.0, 0.15, 1.0)},
}
_WORTHWHILE = 0.003  # a smaller gain is as likely to be chance


def tune_recipe(
    vectors: Floats, k: int, score: Callable[[Graph], float], jobs: int | None = None
) -> tuple[RankingRecipe, dict[RankingRecipe, Graph]]:
    """The best recipe found; and the neighbours by it, and by the three that the search starts from."""
    trials = _Trials(AUTO.start(vectors, jobs), k)
    graphs = {recipe: trials.run(recipe) for recipe in (COSINE, CLASSIC, AUTO)}
    best = max((AUTO, CLASSIC), key=lambda recipe: score(graphs[recipe]))
    best_graph = graphs[best]
    changes = [
        (place, name, value)
        for place, step in enumerate(best.steps)
        for name, values in _CHOICES.get(type(step), {}).items()
        for value in values
    ]
    with progress("Tuning", len(changes)) as advance, displayed(None):
        for place, name, value in changes:
            step = replace(best.steps[place], **{name: value})
            changed = RankingRecipe((*best.steps[:place], step, *best.steps[place + 1 :]))
            if score(graph := trials.run(changed)) > score(best_graph) + _WORTHWHILE:
                best, best_graph = changed, graph
            advance(1)
    if score(graphs[COSINE]) > score(best_graph) + _WORTHWHILE:
        best, best_graph = COSINE, graphs[COSINE]
    return best, graphs | {best: best_graph}


class _Trials:
    """Runs recipes, and does not repeat the first steps that one shares with the one before."""

    def __init__(self, start: Space, k: int) -> None:
        self._spaces: dict[tuple[Step, ...], Space] = {(): start}
        self._k = k

    def run(self, recipe: RankingRecipe) -> Graph:
        space = self._spaces[()]
        spaces: dict[tuple[Step, ...], Space] = {(): space}
        for count, step in enumerate(recipe.steps, 1):
            space = spaces[recipe.steps[:count]] = self._spaces.get(recipe.steps[:count]) or step(space)
        self._spaces = spaces
        return space.neighbours(self._k)
