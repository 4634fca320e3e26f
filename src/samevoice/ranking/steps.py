"""The steps that a ranking is made of. Each either moves the vectors or rescores each clip's candidates."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

from samevoice.ranking import adaptation, reciprocal
from samevoice.ranking.centring import centre_of, crowd_weights
from samevoice.ranking.graph import Graph, Sparse, adjacency, rows_adding_to_one, with_self
from samevoice.ranking.space import Space
from samevoice.scoring.whitening import principal_axes, whitener
from samevoice.support.arrays import Floats, Ints, unit

MOST_NEIGHBOURS = 1000
Count = Annotated[int, Meta(ge=1, le=MOST_NEIGHBOURS)]
Share = Annotated[float, Meta(ge=0, le=1)]
Amount = Annotated[float, Meta(ge=0, le=1000)]

_ADAPTATION_BUDGET = 150_000  # clips times chains squared: small collections can afford more effort
_CHAINS = (2, 8)  # the fewest and the most; a chain runs twice as many rounds
_SETTLING_ROUNDS = 6  # a few clips need no more; larger collections may have one for each hundred clips
_DIFFUSION_LINKS = (1, 10, 20)  # the fewest, those taken without `adapt`, and the most
_LINKED_SHARE = 0.7  # of a speaker's other clips: the last places of a list are the likeliest to be wrong
_LEAST_SPREAD = 1e-3  # of a cohort's cosines, which copies would make zero


class _Step(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=False, tag_field="step"):
    pass


class Project(_Step, frozen=True, tag="project"):
    """Keep the strongest dimensions, if there are more."""

    dimensions: Annotated[int, Meta(ge=1)] = 256

    def __call__(self, space: Space) -> Space:
        if space.vectors.shape[1] <= self.dimensions:
            return space
        return space.moved(space.vectors @ principal_axes(space.vectors)[1][:, -self.dimensions :])


class Centre(_Step, frozen=True, tag="centre"):
    """Subtract the collection's mean, counting `prior` more vectors at the origin."""

    prior: Amount = 0.0
    balanced: bool = False
    """Count a voice that fills the collection for less."""

    def __call__(self, space: Space) -> Space:
        weights = crowd_weights(space.vectors) if self.balanced else None
        return space.moved(space.vectors - centre_of(space.vectors, self.prior, weights))


class Whiten(_Step, frozen=True, tag="whiten"):
    """ZCA whitening of centred vectors. A power of 0.5 is full whitening."""

    power: Share = 0.5
    ridge: Amount = 0.0
    epsilon: Annotated[float, Meta(ge=1e-12, le=1)] = 1e-5

    def __call__(self, space: Space) -> Space:
        matrix = whitener(space.vectors, power=self.power, ridge=self.ridge, epsilon=self.epsilon)
        return space.moved(unit(space.vectors @ matrix))


class Adapt(_Step, frozen=True, tag="adapt"):
    """Guess the speakers of centred vectors, and take out what varies within them."""

    sharpness: Annotated[float, Meta(ge=1, le=1000)] = 80.0
    ridge: Amount = 0.1
    channel: Annotated[float, Meta(ge=0, le=2)] = 1.0
    chains: Annotated[int, Meta(ge=2, le=64)] | None = None
    rounds: Annotated[int, Meta(ge=1, le=64)] | None = None

    def __call__(self, space: Space) -> Space:
        clips = len(space.vectors)
        effort = np.clip(np.sqrt(_ADAPTATION_BUDGET / clips), *_CHAINS)
        chains = self.chains or round(effort)
        rounds = self.rounds or min(round(2 * effort), max(_SETTLING_ROUNDS, clips // 100))
        settings = adaptation.ChainSettings(chains, rounds, self.sharpness, self.ridge, self.channel)
        vectors, posterior = adaptation.adapt(space.vectors, settings, space.searcher)
        return replace(space.moved(vectors), posterior=posterior)


class AsNorm(_Step, frozen=True, tag="as-norm"):
    """Score a pair by the mean of its z-scores within each clip's cohort of nearest others."""

    cohort: Count = 200
    pool: Annotated[int, Meta(ge=2)] | None = None
    """Draw the cohorts from a sample of this many clips rather than from all."""

    def __call__(self, space: Space) -> Space:
        def statistics(cohorts: Graph) -> Floats:
            return np.stack([cohorts.scores.mean(axis=1), np.maximum(cohorts.scores.std(axis=1), _LEAST_SPREAD)])

        vectors = unit(space.vectors)
        if self.pool:
            mean, spread = np.hstack(space.searcher.nearest_in_sample(vectors, self.cohort, self.pool, statistics))
        else:
            mean, spread = statistics(space.searcher.nearest(vectors, self.cohort))

        def normalised(rows: Ints, graph: Graph) -> Floats:
            one, other = ((graph.scores - mean[side]) / spread[side] for side in (rows[:, None], graph.neighbours))
            return np.asarray((one + other) / 2)

        return space.rescored(normalised)


class Expand(_Step, frozen=True, tag="expand"):
    """Query expansion: replace each vector by the mean of itself and its best neighbours."""

    neighbours: Count = 10

    def __call__(self, space: Space) -> Space:
        links = adjacency(with_self(space.neighbours(self.neighbours).neighbours))
        return space.moved(unit(links @ unit(space.vectors)))


class Diffuse(_Step, frozen=True, tag="diffuse"):
    """Let the vectors flow along the links to each clip's best neighbours, weighted by the squared score."""

    alpha: Share = 0.75
    hops: Annotated[int, Meta(ge=1, le=100)] = 3
    neighbours: Count | None = None
    """By default, most of the clips that `adapt` found a speaker to have."""

    def __call__(self, space: Space) -> Space:
        if not (alpha := self.alpha * space.trust):
            return space
        fewest, estimate, most = _DIFFUSION_LINKS
        if space.posterior:
            estimate = int(np.clip(_LINKED_SHARE * (space.posterior.clips_each - 1), fewest, most))
        graph = space.neighbours(self.neighbours or estimate)
        links = adjacency(graph.neighbours, np.maximum(graph.scores, 0) ** 2)
        links = rows_adding_to_one(links + links.T)
        vectors = source = unit(space.vectors)
        for _ in range(self.hops):
            vectors = (1 - alpha) * source + alpha * unit(links @ vectors)
        return space.moved(vectors)


class Reciprocal(_Step, frozen=True, tag="k-reciprocal"):
    """Score a pair by the Jaccard overlap of its reciprocal neighbours, with a share of its `original` score."""

    k1: Annotated[int, Meta(ge=1, le=200)] = 20
    k2: Annotated[int, Meta(ge=1, le=50)] = 6
    original: Share = 0.3

    def __call__(self, space: Space) -> Space:
        neighbours = space.neighbours(max(self.k1, self.k2)).neighbours
        encoding = reciprocal.encode(unit(space.vectors), neighbours, self.k1, self.k2)

        def blended(rows: Ints, graph: Graph) -> Floats:
            shared = _overlaps(encoding, rows, graph, lambda one, other: one.minimum(other))
            return np.asarray((1 - self.original) * shared / (2 - shared) + self.original * graph.scores)

        return space.rescored(blended)


class Vote(_Step, frozen=True, tag="vote"):
    """Add to a pair's score the chance, as `adapt` found it, that the two clips share a speaker."""

    weight: Amount = 0.4

    def __call__(self, space: Space) -> Space:
        assert space.posterior, "a recipe checks that adapt comes first"
        posterior = space.posterior

        def voted(rows: Ints, graph: Graph) -> Floats:
            chance = posterior.trust * _overlaps(
                posterior.memberships, rows, graph, lambda one, other: one.multiply(other)
            )
            chance[posterior.copies[graph.neighbours] == posterior.copies[rows, None]] = 1
            return graph.scores + self.weight * chance

        return space.rescored(voted)


Step = Project | Centre | Whiten | Adapt | AsNorm | Expand | Diffuse | Reciprocal | Vote


def _overlaps(matrix: Sparse, rows: Ints, graph: Graph, combine: Callable[[Sparse, Sparse], Sparse]) -> Floats:
    """For each pair of a row and its neighbour, the sum of their combined rows of the matrix."""
    own = matrix[rows]
    return np.column_stack([combine(own, matrix[column]).sum(axis=1) for column in graph.neighbours.T])
