"""Who speaks in which clip, as a Dirichlet-process mixture that is sampled over the neighbour graph.

A clip's unit vector is its speaker's point plus noise. Both are normal and alike in every direction, with total
variances rho and 1 - rho, so that rho is the expected cosine of two clips by one speaker. Given n other clips of a
speaker, with the sum s, one more is normal with

    mean = gain * s,   variance = (1 - rho) * (1 + gain),   where gain = rho / (n * rho + 1 - rho),

and a new speaker's first clip has mean 0 and variance 1. In D dimensions, the log odds that x joins the speaker are

    log n + D / 2 * (1 - |x - mean|² / variance - log variance).

The sampler is algorithm 3 of Neal, "Markov chain sampling methods for Dirichlet process mixture models" (2000), except
that many clips move at once, and only to their neighbours' speakers.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from samevoice.ranking.graph import Sparse, adjacency, pair_dots
from samevoice.scoring.groups import cohesion, group_sums
from samevoice.support.arrays import Bools, Floats, Ints

# Real speakers have sessions and heavy tails. Taking rho as half the cohesion that is measured, and D as fewer
# dimensions than there are, keeps a speaker in one piece.
_COHESION_SHARE = 0.5
_LEAST_RHO = 0.18  # also the first, when every clip is alone
_NEW_SPEAKER_WEIGHT = 0.02  # a new speaker weighs as much as one clip, and this more for each speaker so far
_MOVING_SHARE = 0.7  # if all clips moved at once, two clips could swap places for ever
_NEGLIGIBLE_CHANCE = 0.005
_MOST_LOG_ODDS = 600  # whose exponential is still a float


@dataclass(frozen=True, eq=False)
class Offers:
    """Pairs of a clip and a speaker that it may have, clip by clip."""

    clips: Ints
    speakers: Ints
    own: Bools
    """Whether the clip counts in that speaker's sum and size."""

    @classmethod
    def of_neighbours(cls, links: Sparse, speakers: Ints) -> "Offers":
        """The speakers of the clips that each one is linked to, which include itself."""
        options = links @ adjacency(speakers[:, None], columns=speakers.max() + 1)
        clips = np.repeat(np.arange(len(speakers)), np.diff(options.indptr))
        return cls(clips, options.indices, options.indices == speakers[clips])

    def log_odds(self, vectors: Floats, sums: Floats, sizes: Floats | Ints, rho: float, dimensions: float) -> Floats:
        """By the formula above. A clip is first taken out of its own speaker."""
        dots, squares = pair_dots(vectors, self.clips, sums, self.speakers), np.vecdot(sums, sums)[self.speakers]
        n = sizes.astype(np.float32)[self.speakers] - self.own
        x_dot_s, s_squared = dots - self.own, squares - self.own * (2 * dots - 1)

        gain = rho / (n * rho + 1 - rho)
        variance = (1 - rho) * (1 + gain)
        distance_squared = 1 - 2 * gain * x_dot_s + gain**2 * s_squared
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(n) + dimensions / 2 * (1 - distance_squared / variance - np.log(variance)))

    def chances(self, log_odds: Floats, new_speaker_weight: float) -> NDArray[np.float64]:
        """What a clip's offers leave over is the chance that it has a speaker of its own."""
        odds = np.exp(np.minimum(log_odds, _MOST_LOG_ODDS), dtype=np.float64)
        return np.asarray(odds / (np.bincount(self.clips, odds) + new_speaker_weight)[self.clips])


class Mixture:
    """One chain of a collapsed Gibbs sampler. A clip may join the speaker of any of its neighbours, or leave."""

    def __init__(self, links: Sparse, dimensions: float, seed: int) -> None:
        self.speakers: Ints = np.arange(links.shape[0])
        """For each clip, a number from 0 without gaps. Every clip starts alone."""
        self._names = self.speakers  # for each speaker, a number that outlasts renumbering
        self._next_name = len(self._names)
        self._links = links
        self._dimensions = dimensions
        self._random = np.random.default_rng(seed)

    def sweep(self, vectors: Floats) -> Sparse:
        """Draw a speaker for each unit vector. Returns the chances of the draw: clips by speakers' lasting names."""
        sums, sizes = group_sums(vectors, self.speakers), np.bincount(self.speakers)
        rho = max(_COHESION_SHARE * cohesion(sums, sizes), _LEAST_RHO)
        offers = Offers.of_neighbours(self._links, self.speakers)
        log_odds = offers.log_odds(vectors, sums, sizes, rho, self._dimensions)
        chances = offers.chances(log_odds, 1 + _NEW_SPEAKER_WEIGHT * len(sizes))
        likely = chances > _NEGLIGIBLE_CHANCE
        result = csr_array(
            (chances[likely].astype(np.float32), (offers.clips[likely], self._names[offers.speakers[likely]])),
            shape=(len(vectors), self._next_name),
        )
        self._move(chances, offers)
        return result

    def _move(self, chances: NDArray[np.float64], offers: Offers) -> None:
        """A draw that falls past a clip's last option is a new speaker."""
        clips = len(self.speakers)
        starts = np.concatenate([[0], np.cumsum(np.bincount(offers.clips))])
        edges = np.concatenate([[0], np.cumsum(chances)])
        drawn = np.searchsorted(edges, edges[starts[:-1]] + self._random.random(clips), side="right") - 1
        moving = self._random.random(clips) < _MOVING_SHARE
        joining = moving & (drawn < starts[1:])
        leaving = moving & ~joining & (np.bincount(self.speakers)[self.speakers] > 1)
        names = self._names[self.speakers]
        names[joining] = self._names[offers.speakers[drawn[joining]]]
        names[leaving] = self._next_name + np.arange(leaving.sum())
        self._next_name += int(leaving.sum())
        self._names, self.speakers = np.unique(names, return_inverse=True)
