"""From the sampler's guesses to speakers.

The sampler is lenient, since ranking gains from every likely link: it lets strangers with a clip or two share a
speaker. It also keeps a person's sessions apart if each is uniform. So its groups are split, lose their strays, and
are joined.
"""

import heapq
from typing import NamedTuple

import numpy as np

from samevoice.ranking.graph import pair_dots
from samevoice.ranking.levels import DIMENSIONS, Levels
from samevoice.ranking.mixture import Offers
from samevoice.scoring.agglomeration import agglomerate
from samevoice.scoring.groups import group_members, group_sums, renumbered
from samevoice.support.arrays import Floats, Ints


class _OneVoice(NamedTuple):
    """When groups are one person's, by the model's own vectors."""

    voices: float
    """The rule holds for a collection of at most so many."""
    cosine: float
    """The least between the groups."""
    distance: float
    """The most that 1 - cosine may be between the groups, as a multiple of that within groups."""


_FEW, _SEVERAL = _OneVoice(4, 0.45, 1.9), _OneVoice(30, 0.6, 1.35)
_UNCENTRED_DOUBT = 0.05  # a cosine, for a lone clip
_SPLITTING_MARGIN = -0.03  # a cosine: parts that nearly reach the threshold stay as the sampler had them
_STRAY_SHARE = 0.45  # of one voice's level: however large a group is, a clip below this is not of it
_SWEEPS = 4
_SETTLED_SHARE = 0.995  # of the groups remain after a round of joins
_LEAST_COST = 0.01  # of joining two groups, as a cosine, so that size still decides between very like ones


def partition(vectors: Floats, guess: Ints) -> Ints:
    """A speaker for each adapted unit vector."""
    groups = _split(vectors, guess, Levels.measured(vectors, _without_strays(vectors, guess)))
    for _ in range(2):
        groups = _joined(vectors, _without_strays(vectors, groups))
    return groups


def joined_uncentred(vectors: Floats, groups: Ints) -> Ints:
    """Centring takes away the voice of a collection that has few, and only the vectors as they came still show it.

    Groups are one voice if their cosine is high, and if they differ little more than the clips within a group do, which
    an offset that all vectors share does not bring about.
    """

    def less_doubt(cosines: Floats, sizes: Floats, other_sizes: Floats) -> Floats:
        return np.asarray(cosines - _UNCENTRED_DOUBT / sizes - _UNCENTRED_DOUBT / other_sizes)

    while (levels := Levels.measured(vectors, groups)).voices <= _SEVERAL.voices:
        rule = _FEW if levels.voices <= _FEW.voices else _SEVERAL
        threshold = max(rule.cosine, 1 - rule.distance * (1 - levels.same))
        joined = agglomerate(group_sums(vectors, groups), np.bincount(groups), threshold=threshold, linkage=less_doubt)
        if joined.max() + 1 == len(joined):
            return groups
        groups = joined[groups]
    # Many groups that are all alike are people who share an offset, unless centring left nothing to group.
    featureless = levels.voices > levels.clips / 2 and levels.strangers > _SEVERAL.cosine
    return np.zeros_like(groups) if featureless else groups


def with_count(vectors: Floats, groups: Ints, count: int) -> Ints:
    """So many groups, by the joins that lose least, as in Ward's method, or by parting the least alike halves."""
    same = Levels.measured(vectors, groups).same

    def gain(cosines: Floats, sizes: Floats, other_sizes: Floats) -> Floats:
        return np.asarray(np.minimum(cosines - same, -_LEAST_COST) / (1 / sizes + 1 / other_sizes))

    def halved(rows: Ints) -> tuple[float, int, list[Ints]]:
        halves = [rows[half] for half in group_members(agglomerate(vectors[rows], most=2, linkage=gain))]
        one, other = (vectors[half].mean(axis=0) for half in halves)
        return float(one @ other), rows[0], halves

    if count <= groups.max() + 1:
        return agglomerate(group_sums(vectors, groups), np.bincount(groups), most=count, linkage=gain)[groups]
    groups, splits = groups.copy(), sorted(halved(rows) for rows in group_members(groups) if len(rows) > 1)
    for number in range(groups.max() + 1, count):
        halves = heapq.heappop(splits)[2]
        groups[halves[1]] = number
        for rows in halves:
            if len(rows) > 1:
                heapq.heappush(splits, halved(rows))
    return groups


def _split(vectors: Floats, groups: Ints, levels: Levels) -> Ints:
    """Groups that hold several voices fall apart. Lone clips stay with the largest part, to be judged as strays."""
    labels = np.empty_like(groups)
    for rows in group_members(groups):
        labels[rows] = rows[0]
        if len(rows) >= 4:  # fewer make no two parts of two
            parts = agglomerate(vectors[rows], threshold=_SPLITTING_MARGIN, linkage=levels.margin)
            sizes = np.bincount(parts)
            labels[rows] = rows[np.where(sizes[parts] > 1, parts, sizes.argmax())]
    return renumbered(labels)


def _without_strays(vectors: Floats, homes: Ints) -> Ints:
    """A clip stays in its group if the others that stay explain it better than a new speaker would."""
    clips, groups, staying = np.arange(len(homes)), homes, np.ones(len(homes), bool)
    for _ in range(_SWEEPS):
        levels = Levels.measured(vectors, groups)
        sums, sizes = group_sums(vectors, np.where(staying, homes + 1, 0))[1:], np.bincount(homes, staying)
        sums = np.pad(sums, [(0, len(sizes) - len(sums)), (0, 0)])
        log_odds = Offers(clips, homes, staying).log_odds(vectors, sums, sizes, levels.rho, DIMENSIONS)
        cosines = (pair_dots(vectors, clips, sums, homes) - staying) / np.maximum(sizes[homes] - staying, 1)
        staying = (log_odds > np.log(levels.new_speaker_weight)) & (cosines > _STRAY_SHARE * levels.rho)
        groups = renumbered(np.where(staying, homes, -1 - clips))
    return groups


def _joined(vectors: Floats, groups: Ints) -> Ints:
    """Each round of joins shows more of how one voice varies, so the levels are measured again until they settle."""
    while True:
        levels = Levels.measured(vectors, groups)
        joined = agglomerate(group_sums(vectors, groups), np.bincount(groups), threshold=0, linkage=levels.margin)
        groups = joined[groups]
        if joined.max() + 1 >= _SETTLED_SHARE * len(joined):
            return groups
