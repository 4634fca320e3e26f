"""What several chains of the sampler say, together, about who speaks in which clip."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from samevoice.metrics.clusters import group_sizes
from samevoice.ranking.graph import Sparse, adjacency
from samevoice.scoring.agglomeration import agglomerate
from samevoice.scoring.groups import renumbered
from samevoice.support.arrays import Floats, Ints, unit

_AGREEMENT = (0.4, 0.7)  # of two chains: what channels alone bring about, and what earns full trust
_SKETCH_DIMENSIONS = 256  # inner products then err by about 1 / 16
_SKETCH_COLUMNS = 8192  # at a time


@dataclass(frozen=True, eq=False)
class SpeakerPosterior:
    """What a collection says about its own speakers."""

    guesses: Ints
    """Clips by chains: each chain's likeliest speaker."""
    memberships: Sparse
    """The dot product of two rows is the chance that the two clips share a speaker."""
    copies: Ints
    """Equal for clips that are copies of one recording."""
    clips_each: float
    """How many clips the median clip's speaker has."""
    trust: float
    """From 0 to 1: how far independent chains agree beyond what channels alone bring about."""

    @classmethod
    def of_chains(cls, chances: list[Sparse]) -> "SpeakerPosterior":
        """From each chain's mean chances, clips by speakers."""
        clips = chances[0].shape[0]
        alone = -1 - np.arange(clips)
        likeliest = [np.where(each.sum(axis=1) > 0.5, each.argmax(axis=1), alone) for each in chances]
        guesses = np.column_stack([renumbered(guess) for guess in likeliest])
        memberships = sparse.hstack(chances, format="csr") / len(chances) ** 0.5
        clips_each = float(np.median(memberships @ memberships.sum(axis=0)))
        agreement = np.mean([_agreement(*pair) for pair in zip(guesses.T, np.roll(guesses.T, 1, axis=0), strict=True)])
        trust = np.interp(agreement, _AGREEMENT, [0, 1])
        return cls(guesses, memberships, np.arange(clips), clips_each, float(trust))

    @property
    def unanimous(self) -> Ints:
        """For each clip, a number from 0 that it shares with the clips that every chain gives to its speaker."""
        return np.unique(self.guesses, axis=0, return_inverse=True)[1]

    def consensus(self) -> Ints:
        """Groups of clips that more likely than not share a speaker."""
        groups = self.unanimous
        sums = _sketch(adjacency(groups[:, None], columns=groups.max() + 1).T @ self.memberships)
        return agglomerate(sums, np.bincount(groups), threshold=0.5)[groups]


def _agreement(first: Ints, second: Ints) -> float:
    """The share of a clip's companions in one guess that are its companions in the other."""
    companions = group_sizes(first) - 1
    kept = group_sizes(first * len(first) + second) - 1
    return float(np.mean(kept / np.maximum(companions, 1)))


def _sketch(matrix: Sparse) -> Floats:
    """Short dense rows with about the same inner products: each column becomes a vector of random signs."""
    matrix, random = matrix.tocsc(), np.random.default_rng(0)
    used, rows = np.flatnonzero(np.diff(matrix.indptr)), np.zeros((matrix.shape[0], _SKETCH_DIMENSIONS), np.float32)
    for columns in np.array_split(used, 1 + len(used) // _SKETCH_COLUMNS):
        rows += matrix[:, columns] @ unit(random.choice([-1.0, 1.0], (len(columns), _SKETCH_DIMENSIONS)))
    return rows
