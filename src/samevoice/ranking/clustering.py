"""Clips to speakers, with or without knowing how many there are."""

from dataclasses import dataclass

import numpy as np

from samevoice.ranking.graph import adjacency, with_self
from samevoice.ranking.levels import DIMENSIONS, Levels
from samevoice.ranking.mixture import Offers
from samevoice.ranking.partition import joined_uncentred, partition, with_count
from samevoice.ranking.recipes import ADAPTATION, AUTO, apply
from samevoice.ranking.space import Space
from samevoice.scoring.groups import group_sums, renumbered
from samevoice.support.arrays import Floats, Ints
from samevoice.support.errors import UsageError

_RIVALS = 10  # a clip's cluster is weighed against those of this many neighbours
_TEMPER = 0.5  # of the log odds: the clusters were fitted to the very clips that they judge


@dataclass(frozen=True, eq=False)
class Clustering:
    labels: Ints
    """A speaker for each row, numbered from 0 by falling size."""
    space: Space
    """The rows, with the collection's noise and channels taken out."""

    @classmethod
    def of(cls, vectors: Floats, speakers: int | None = None, jobs: int | None = None) -> "Clustering":
        """Of at least one finite unit vector."""
        check_speakers(speakers, len(vectors))
        space = AUTO.start(vectors, jobs)
        if len(vectors) == 1:
            return cls(np.zeros(1, np.int64), space)
        space = apply(ADAPTATION, space)
        assert space.posterior
        # Copies would pass for speakers who never vary. They are left out, and then follow their originals.
        copies = space.posterior.copies
        originals = np.unique(copies, return_index=True)[1] if copies.max() + 1 < len(copies) else slice(None)
        groups = partition(space.vectors[originals], renumbered(space.posterior.consensus()[originals]))[copies]
        groups = with_count(space.vectors, groups, speakers) if speakers else joined_uncentred(vectors, groups)
        _, first_rows, sizes = np.unique(groups, return_index=True, return_counts=True)
        return cls(np.argsort(np.lexsort([first_rows, -sizes]))[groups], space)

    def confidence(self) -> Floats:
        """From 0 to 1: how surely each clip is of its cluster rather than of another, or of none."""
        if len(self.labels) == 1:
            return np.ones(1, np.float32)
        vectors, sizes = self.space.vectors, np.bincount(self.labels)
        levels = Levels.measured(vectors, self.labels)
        links = adjacency(with_self(self.space.searcher.nearest(vectors, _RIVALS).neighbours))
        offers = Offers.of_neighbours(links, self.labels)
        log_odds = offers.log_odds(vectors, group_sums(vectors, self.labels), sizes, levels.rho, DIMENSIONS)
        chances = offers.chances(_TEMPER * log_odds, levels.new_speaker_weight**_TEMPER)
        alone = 1 - np.bincount(offers.clips, chances)
        return np.where(sizes[self.labels] == 1, alone, chances[offers.own]).clip(0, 1).astype(np.float32)


def cluster_vectors(vectors: Floats, *, speakers: int | None = None, jobs: int | None = None) -> Ints:
    """A speaker for each unit vector, numbered from 0 by falling size; -1 for a row that is not finite."""
    usable = np.isfinite(vectors).all(axis=1)
    labels = np.full(len(vectors), -1)
    if usable.any():
        labels[usable] = Clustering.of(vectors if usable.all() else vectors[usable], speakers, jobs).labels
    return labels


def unanimous_groups(vectors: Floats, jobs: int | None = None) -> Ints:
    """Finite unit vectors that every guess of `auto` puts together. A voice may well be in several groups."""
    posterior = apply(ADAPTATION, AUTO.start(vectors, jobs)).posterior if len(vectors) > 1 else None
    return posterior.unanimous if posterior else np.zeros(len(vectors), np.int64)


def check_speakers(speakers: int | None, clips: int) -> None:
    if speakers is not None and not 1 <= speakers <= clips:
        raise UsageError(f"The number of speakers must be from 1 to {clips}, the number of usable clips.")
