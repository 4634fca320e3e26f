"""How alike different people are."""

import msgspec
import numpy as np

from samevoice.scoring.surfaces import Surface, as_surface, fit_surface, on_surface, pair_terms
from samevoice.support.arrays import Floats, Ints

_LEAST_SPREAD = 1e-3
_RIDGE = 0.01
_PAIRS_AT_ONCE = 2048


class Impostors(msgspec.Struct, frozen=True):
    """The mean similarity of two different people, and its mean absolute deviation, by their voiceprints' terms."""

    mean: Surface
    spread: Surface

    @classmethod
    def fitted(cls, similarities: Floats, a: Floats, b: Floats) -> "Impostors":
        terms = pair_terms(a, b)
        mean = fit_surface(terms, similarities, _RIDGE)
        return cls(mean, fit_surface(terms, np.abs(similarities - on_surface(mean, a, b)), _RIDGE))

    def moved_towards(
        self, similarities: Floats, a: Floats, b: Floats, *, mean_trust: float, spread_trust: float, ridge: float
    ) -> "Impostors":
        """That share of the way to what these pairs show. `ridge` holds each surface to its present shape."""
        terms, deviations = pair_terms(a, b), similarities - on_surface(self.mean, a, b)
        shift = fit_surface(terms, deviations, ridge)
        widening = fit_surface(terms, np.abs(deviations - on_surface(shift, a, b)) - self._spreads(a, b), ridge)
        return Impostors(_sum(self.mean, mean_trust, shift), _sum(self.spread, spread_trust, widening))

    def raised(self, spreads: float) -> "Impostors":
        return Impostors(_sum(self.mean, spreads, self.spread), self.spread)

    def normalised(self, similarities: Floats, a: Floats, b: Floats) -> Floats:
        """How many spreads above the mean."""
        return (similarities - on_surface(self.mean, a, b)) / self._spreads(a, b)

    def similarities(self, normalised: Floats | float, a: Floats, b: Floats) -> Floats:
        return np.asarray(on_surface(self.mean, a, b) + normalised * self._spreads(a, b), np.float32)

    def _spreads(self, a: Floats, b: Floats) -> Floats:
        return np.maximum(on_surface(self.spread, a, b), _LEAST_SPREAD)


def pair_similarities(directions: Floats, first: Ints, second: Ints) -> Floats:
    """The inner product of each pair of rows."""
    cuts = range(_PAIRS_AT_ONCE, len(first), _PAIRS_AT_ONCE)
    blocks = zip(np.split(first, cuts), np.split(second, cuts), strict=True)
    return np.concatenate([np.einsum("ij,ij->i", directions[left], directions[right]) for left, right in blocks])


def _sum(surface: Surface, factor: float, other: Surface) -> Surface:
    return as_surface(np.array(surface) + factor * np.array(other))
