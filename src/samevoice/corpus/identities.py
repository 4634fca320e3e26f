"""Where a corpus's ids and its voices disagree. Arrays in, arrays out.

Voices are compared as `cluster` compares them, in a space that was learnt without the labels. One that was learnt
from them would take the difference between two people under one id for noise, and remove it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from samevoice.ranking.clustering import Clustering
from samevoice.ranking.graph import pair_dots
from samevoice.ranking.levels import Levels
from samevoice.scoring.agglomeration import agglomerate
from samevoice.scoring.groups import group_means, group_members, group_sums, renumbered
from samevoice.support.arrays import Bools, Floats, Ints

NOBODY = -1


@dataclass(frozen=True)
class AuditLimits:
    """On the scale of likeness, where a collection's strangers have 0 and two clips of one voice have 1."""

    several_people: float = 0.37
    """Two parts of an id that are less alike are two people."""
    outsider: float = 0.12
    """A clip that is less like the rest of its id is someone else's, even if no other id fits it."""
    fit: float = 0.48
    """A mislabelled clip is at least so like the other id,"""
    lead: float = 0.3
    """and by so much more than it is like its own. Against an id of few clips, more is asked."""
    same_person: float = 0.16
    """Two ids are one person if they pass by so much the threshold at which `cluster` would join them,"""
    interchangeable: float = 0.88
    """or if they nearly reach it and their clips are, across them, this share as alike as within them."""
    lone_clip: float = 0.2
    """What is asked in addition where one side is a single clip."""


LIMITS = AuditLimits()
_NEARLY = 0.25  # in likeness
_CANDIDATES = 5  # of the nearest voices, whose sizes then count too
_LEAST_CLIPS_FOR_AN_OUTSIDER = 4
_CLEAR_EXCESS = 0.2


class Pairs(NamedTuple):
    """Each of `first` goes with that of `second`, and is so far past its limit."""

    first: Ints
    second: Ints
    excess: Floats

    @classmethod
    def none(cls) -> "Pairs":
        return cls(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32))

    def where(self, kept: Bools) -> "Pairs":
        return Pairs(self.first[kept], self.second[kept], self.excess[kept])


class Parts(NamedTuple):
    """The clips of the two largest voices under one id."""

    most: Ints
    rest: Ints
    excess: float


class IdVoices:
    """The voices of a corpus's ids. An id has several if it holds several people."""

    def __init__(self, vectors: Floats, ids: Ints, jobs: int | None) -> None:
        """Finite unit vectors, and their ids from 0. Clips without one, NOBODY, get their clusters as further ids."""
        clustering = Clustering.of(vectors, jobs=jobs)
        self.searcher, self.vectors = clustering.space.searcher, clustering.space.vectors
        self._levels = Levels.measured(self.vectors, clustering.labels)
        self.ids = renumbered(np.where(ids == NOBODY, ids.max() + 1 + clustering.labels, ids))

    def faults_within_ids(self, rows: Ints) -> tuple[Pairs, list[Parts]]:
        """Among these rows, the mislabelled clips and the ids that hold several people. A fault is one or the other."""
        misfits, mixed = self._misfits(rows), []
        placed = misfits.where(misfits.second != NOBODY)
        clear, dropped = placed.first[placed.excess > _CLEAR_EXCESS], np.zeros(len(misfits.first), bool)
        other_sizes = np.bincount(self.ids)[self.ids[placed.second]]
        for parts in self._parts(rows):
            # A few clips of a voice that mostly has another id are each mislabelled.
            sure_enough = _CLEAR_EXCESS if len(parts.rest) > 2 else 0
            strays = placed.first[(placed.excess > sure_enough) & (other_sizes > len(parts.rest))]
            if 2 * len(parts.rest) < len(parts.most) and np.isin(parts.rest, strays).mean() > 0.5:
                continue
            mixed.append(parts)
            besides = np.isin(misfits.first, np.setdiff1d(clear, [*parts.most, *parts.rest]))
            dropped |= (self.ids[misfits.first] == self.ids[parts.most[0]]) & ~besides
        return misfits.where(~dropped), mixed

    def _misfits(self, rows: Ints) -> Pairs:
        """Among these rows, clips that are not their id's, each with a clip of the id that fits it, or NOBODY."""
        vectors, ids = self.vectors[rows], renumbered(self.ids[rows])
        sums, sizes = group_sums(vectors, ids), np.bincount(ids).astype(np.float32)
        rest = np.maximum(sizes[ids] - 1, 1)
        own = np.asarray((pair_dots(vectors, np.arange(len(ids)), sums, ids) - 1) / rest, np.float32)
        doubted = np.flatnonzero((sizes[ids] > 1) & (self._levels.margin(own, np.ones_like(rest), rest) < 0))
        if not len(doubted):
            return Pairs.none()
        means = sums / sizes[:, None]
        found = self.searcher.nearest(np.concatenate([means, vectors[doubted]]), _CANDIDATES, len(doubted))
        fits = self._likeness(found.scores) - 2 * LIMITS.lone_clip / sizes[found.neighbours]
        fits[found.neighbours == ids[doubted, None]] = -np.inf
        best = np.arange(len(doubted)), fits.argmax(axis=1)

        likeness = self._likeness(own[doubted])
        lead = fits[best] - likeness - LIMITS.lone_clip / (sizes[ids[doubted]] - 1)
        to_other = np.minimum(lead - LIMITS.lead, fits[best] - LIMITS.fit)
        to_nobody = np.where(sizes[ids[doubted]] >= _LEAST_CLIPS_FOR_AN_OUTSIDER, LIMITS.outsider - likeness, -1)
        excess = np.where(to_other > 0, to_other, to_nobody).astype(np.float32)
        others = np.where(to_other > 0, rows[np.unique(ids, return_index=True)[1]][found.neighbours[best]], NOBODY)
        return Pairs(rows[doubted], others, excess).where(excess > 0)

    def _parts(self, rows: Ints) -> list[Parts]:
        """For each id among these rows that holds several people."""
        threshold, found = self._levels.strangers + LIMITS.several_people * self._span, []
        for places in group_members(renumbered(self.ids[rows])):
            if len(own := rows[places]) < 4:  # fewer make no two parts of two
                continue
            parts = sorted(group_members(agglomerate(self.vectors[own], threshold=threshold)), key=len, reverse=True)
            if len(parts) > 1 and len(parts[1]) > 1:
                one, other = own[parts[0]], own[parts[1]]
                cosine = self.vectors[one].mean(axis=0) @ self.vectors[other].mean(axis=0)
                found.append(Parts(one, other, float(threshold - cosine) / self._span))
        return found

    def matches(self, voices: Ints, asking: int, limits: AuditLimits = LIMITS) -> Pairs:
        """Pairs of voices that are one person's.

        `voices` numbers the clips from 0, or has NOBODY. The last `asking` are looked up among the rest, or if that is
        0, each among all.
        """
        heard = voices != NOBODY
        means, sizes = group_means(self.vectors[heard], voices[heard]), np.bincount(voices[heard]).astype(np.float32)
        if len(means) < 2:
            return Pairs.none()
        found = self.searcher.nearest(means, _CANDIDATES, asking)
        first = np.arange(len(means) - len(found.scores), len(means))
        one, other = first[:, None], found.neighbours
        margins = self._levels.margin(found.scores, sizes[one], sizes[other]) / self._span
        # The sums of each voice's cosines with itself, and how many pairs of its clips there are.
        totals, pairs = np.vecdot(means, means) * sizes**2 - sizes, sizes * (sizes - 1)
        within = (totals[one] + totals[other]) / np.maximum(pairs[one] + pairs[other], 1)
        share = self._likeness(found.scores) / np.maximum(self._likeness(within), LIMITS.several_people)
        excess = np.where(
            np.minimum(sizes[one], sizes[other]) == 1,
            margins - limits.same_person - limits.lone_clip,
            np.maximum(margins - limits.same_person, np.minimum(share - limits.interchangeable, margins + _NEARLY)),
        )
        rows, places = np.nonzero(excess > 0)
        return Pairs(first[rows], found.neighbours[rows, places], excess[rows, places].astype(np.float32))

    @property
    def _span(self) -> float:
        return max(self._levels.same - self._levels.strangers, 0.1)

    def _likeness(self, cosines: Floats) -> Floats:
        return np.asarray((cosines - self._levels.strangers) / self._span, np.float32)
