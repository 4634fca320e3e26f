"""A collection's clips, grouped into likely people, well enough to tell its impostor pairs from the others."""

from typing import NamedTuple

import numpy as np

from samevoice.scoring.agglomeration import agglomerate
from samevoice.scoring.groups import group_sums, renumbered
from samevoice.support.arrays import Floats, Ints

UNKNOWN = -1


class JoiningLevels(NamedTuple):
    """The mean similarity from which two are taken for one person. That of single clips varies more by chance."""

    for_clips: float
    for_groups: float

    def linkage(self, similarities: Floats, sizes: Floats, other_sizes: Floats) -> Floats:
        doubt = (self.for_clips - self.for_groups) * (1 / sizes + 1 / other_sizes) / 2
        return np.asarray(similarities - doubt, np.float32)


def likely_people(directions: Floats, people: Ints, recordings: Ints, levels: JoiningLevels) -> Ints:
    """Average linkage, in which known people stay apart, and so do the speakers of one recording."""
    start = alone_if_unknown(people)
    if (people != UNKNOWN).all():
        return start
    apart = np.empty(start.max() + 1, np.int64)
    apart[start] = np.where(people == UNKNOWN, recordings, recordings.max() + 1)
    sums, sizes = group_sums(directions, start), np.bincount(start)
    return agglomerate(sums, sizes, threshold=levels.for_groups, linkage=levels.linkage, apart=apart)[start]


def alone_if_unknown(people: Ints) -> Ints:
    return renumbered(np.where(people == UNKNOWN, UNKNOWN - np.arange(len(people)), people))


def within_group_similarity(directions: Floats, groups: Ints) -> float:
    """The mean similarity of a clip with the others of its group; 0 if all are alone."""
    sizes, squares = np.bincount(groups), np.square(group_sums(directions, groups)).sum(axis=1)
    shared = sizes > 1
    return float(((squares - sizes)[shared] / (sizes[shared] - 1)).sum() / max(sizes[shared].sum(), 1))


def sample_people(people: Ints, most_clips: int, most_each: int) -> Ints:
    """Sorted rows: whole people where they are known, and not too much of any one."""
    rng, groups = np.random.default_rng(0), alone_if_unknown(people)
    order = np.lexsort([rng.random(len(groups)), rng.permutation(groups.max() + 1)[groups]])
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    places = np.arange(len(order)) - np.repeat(starts, np.diff(starts, append=len(order)))
    return np.sort(order[places < most_each][:most_clips])
