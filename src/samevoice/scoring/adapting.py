"""What a collection shows of its own impostors, without labels.

Its clips are grouped into likely people. What varies within those groups is muted, and pairs of different groups
show how alike impostors are there. Each estimate is shrunk towards the calibration's, by how few people it rests on.
"""

from dataclasses import dataclass
from functools import partial

import msgspec
import numpy as np
from msgspec.structs import replace

from samevoice.scoring.calibration import Calibration
from samevoice.scoring.grouping import UNKNOWN, JoiningLevels, likely_people, sample_people, within_group_similarity
from samevoice.scoring.groups import group_residuals, group_sums, sample_rows
from samevoice.scoring.impostors import Impostors, pair_similarities
from samevoice.scoring.labelled import partners
from samevoice.scoring.projection import RELIABILITY, Projection
from samevoice.scoring.voiceprints import Clips, Voiceprints
from samevoice.scoring.whitening import whitener
from samevoice.support.arrays import Floats, Ints

Pairs = tuple[Ints, Ints]


@dataclass(frozen=True)
class _Adapting:
    """Levels are in spreads above the impostors' mean."""

    most_clips: int = 3000
    most_clips_each: int = 60
    most_pairs: int = 40_000
    least_listed_pairs: int = 500

    regroupings: int = 3
    first_level: float = 3.7
    """High enough to keep people at one microphone apart before their level is known."""
    clip_level: float = 4.0
    least_group_level: float = 2.0
    group_share: float = 0.52
    """Groups join from this share of the way from the impostors' similarity to that within a group."""

    mean_prior_pairs: float = 20
    """The calibration's mean counts for this many pairs of people."""
    spread_prior_pairs: float = 35
    shape_prior_people: float = 6
    """How firmly the surfaces keep their shape: a ridge of this over the number of people."""
    fading: float = 0.7
    """How far the calibration's projection gives way to the collection's: what it mutes may tell these people apart."""
    whitening_prior_samples: float = 0.5
    """For each dimension."""
    crowd_people: float = 15
    """With this many, the tail is halfway from a normal one to the calibration's."""
    unknown_diversity: float = 0.25
    newcomer_level: float = 1.0
    """In a crowd, a newcomer may be recorded more like one member than the members are like each other.

    It is multiplied by the clips' reliability term, since noise hides what two recordings share.
    """
    least_reliability: float = -0.25
    """Noise also thins the tail, which comes from such likenesses, but only so far."""
    odds_trust: float = 0.45
    """Groups that were made by similarity look more alike within than people are."""


_METHOD = _Adapting()


class Adaptation(msgspec.Struct, frozen=True):
    projection: Projection
    impostors: Impostors
    people: float = 0
    """How many it rests on, counting those with few clips for less."""
    score_shift: float = 0

    @classmethod
    def for_a_pair(cls, calibration: Calibration) -> "Adaptation":
        return cls(calibration.projection, calibration.impostors_recorded_alike)

    @property
    def diversity(self) -> float:
        """From 0 for a few people to 1 for a crowd."""
        if not self.people:
            return _METHOD.unknown_diversity
        return self.people**2 / (self.people**2 + _METHOD.crowd_people**2)

    def trust(self, prior_pairs: float) -> float:
        """The weight of the collection's own estimate. Each pair of people is one sample of how alike two can be."""
        pairs = self.people * (self.people - 1) / 2
        return pairs / (pairs + prior_pairs)

    def level(self, spreads: float, prints: Voiceprints) -> float:
        """The similarity that lies so far above the impostors' mean, for such voiceprints."""
        return float(self.impostors.similarities(spreads, prints.terms, prints.terms[::-1]).mean())


def adapt(calibration: Calibration, clips: Clips, people: Ints, recordings: Ints, listed: Pairs | None) -> Adaptation:
    """`listed` are the pairs that will be scored. Where there are enough, theirs are the impostors that matter."""
    rows = sample_people(people, _METHOD.most_clips, _METHOD.most_clips_each)
    listed = listed and _among(rows, listed)
    clips, people, recordings = clips[rows], people[rows], recordings[rows]

    prior = Adaptation.for_a_pair(calibration)
    prints = prior.projection.voiceprints(clips)
    first_level = prior.level(_METHOD.first_level, prints)
    first_lead = first_level - _mean_similarity(prints)
    levels = JoiningLevels(first_level, first_level)
    groups = likely_people(prints.directions, people, recordings, levels)
    for _ in range(_METHOD.regroupings if (people == UNKNOWN).any() else 0):
        adaptation = _learnt(prior, clips, groups, listed, fading=0)
        prints = adaptation.projection.voiceprints(clips)
        levels = _next_levels(adaptation, prints, groups, first_lead + _mean_similarity(prints))
        groups = likely_people(prints.directions, people, recordings, levels)
    adaptation = _learnt(prior, clips, groups, listed, _METHOD.fading)
    prints = adaptation.projection.voiceprints(clips)
    adaptation = replace(adaptation, score_shift=_score_shift(calibration, adaptation, prints, groups))
    if listed:
        return adaptation
    reliability = max(_METHOD.least_reliability, float(prints.terms[:, RELIABILITY].mean()))
    newcomers = _METHOD.newcomer_level * adaptation.diversity * reliability
    return replace(adaptation, impostors=adaptation.impostors.raised(newcomers))


def _among(rows: Ints, pairs: Pairs) -> Pairs:
    """The pairs within the sorted rows, by their places there."""
    kept = np.isin(pairs[0], rows) & np.isin(pairs[1], rows)
    return np.searchsorted(rows, pairs[0][kept]), np.searchsorted(rows, pairs[1][kept])


def _mean_similarity(prints: Voiceprints) -> float:
    """Whitening moves it, and every level with it."""
    return float(np.square(prints.directions.mean(axis=0)).sum())


def _next_levels(adaptation: Adaptation, prints: Voiceprints, groups: Ints, first_level: float) -> JoiningLevels:
    impostors, within = adaptation.level(0, prints), within_group_similarity(prints.directions, groups)
    between = impostors + _METHOD.group_share * (within - impostors)
    for_groups = max(between, adaptation.level(_METHOD.least_group_level, prints))
    for_clips = max(for_groups, adaptation.level(_METHOD.clip_level, prints))
    # Only a crowd raises the first level, or one person's moods would be split into ever more impostors.
    return JoiningLevels(
        *(min(level, first_level + adaptation.diversity * (level - first_level)) for level in (for_clips, for_groups))
    )


def _learnt(prior: Adaptation, clips: Clips, groups: Ints, listed: Pairs | None, fading: float) -> Adaptation:
    if not groups.max():
        return prior
    sizes = np.minimum(np.bincount(groups), _METHOD.most_clips_each)
    counted = replace(prior, people=float(sizes.sum() ** 2 / np.square(sizes).sum()))
    projection = _whitened(prior.projection, clips, groups, counted.trust(_METHOD.mean_prior_pairs), fading)

    # Libraries and archives compare whole people, whose similarities vary less by chance.
    pooled = projection.voiceprints(clips, partial(group_sums, groups=groups))
    several = np.flatnonzero(sizes > 1)
    prints = Voiceprints.join([projection.voiceprints(clips), pooled[several]])
    first, second = _impostor_pairs(np.append(groups, several), listed)
    impostors = prior.impostors.moved_towards(
        pair_similarities(prints.directions, first, second),
        prints.terms[first],
        prints.terms[second],
        mean_trust=counted.trust(_METHOD.mean_prior_pairs),
        spread_trust=counted.trust(_METHOD.spread_prior_pairs),
        ridge=_METHOD.shape_prior_people / counted.people,
    )
    return replace(counted, projection=projection, impostors=impostors)


def _whitened(projection: Projection, clips: Clips, groups: Ints, trust: float, fading: float) -> Projection:
    """Within-class covariance normalisation (Hatch, Kajarekar and Stolcke, 2006), with more ridge for fewer samples."""
    samples_each = trust * (len(groups) - groups.max() - 1) / len(projection.centre)  # for each dimension
    faded = projection.faded(fading * samples_each / (samples_each + 1))
    residuals = group_residuals(faded.directions(clips.vectors), groups)
    if not samples_each or not residuals.any():
        return projection
    return faded.followed_by(whitener(residuals, ridge=1 + _METHOD.whitening_prior_samples / samples_each))


def _impostor_pairs(owners: Ints, listed: Pairs | None = None) -> Pairs:
    if listed and len(apart := np.flatnonzero(owners[listed[0]] != owners[listed[1]])) >= _METHOD.least_listed_pairs:
        apart = apart[sample_rows(len(apart), _METHOD.most_pairs)]
        return listed[0][apart], listed[1][apart]
    if len(owners) ** 2 < 2 * _METHOD.most_pairs:
        first, second = np.triu_indices(len(owners), 1)
    else:
        first, second = np.random.default_rng(0).integers(len(owners), size=(2, _METHOD.most_pairs))
    apart = np.flatnonzero(owners[first] != owners[second])
    return first[apart], second[apart]


def _score_shift(calibration: Calibration, adaptation: Adaptation, prints: Voiceprints, groups: Ints) -> float:
    """Where one person's clips are more alike than the calibration expects, even odds lie further from the impostors.

    Calibrated scores give a pair of one person as much doubt, on average, as they give belief to a pair of two.
    """

    def scores(first: Ints, second: Ints) -> Floats:
        a, b = prints.terms[first], prints.terms[second]
        similarities = pair_similarities(prints.directions, first, second)
        return calibration.scores(adaptation.impostors.normalised(similarities, a, b), a, b)

    rows = np.arange(len(groups))
    others = partners(rows, groups, np.random.default_rng(0))
    same, different = scores(rows[rows != others], others[rows != others]), scores(*_impostor_pairs(groups))
    if not len(same) or not len(different):
        return 0
    shifts = np.linspace(-5, 0, 21, dtype=np.float32)[:, None]
    costs = np.logaddexp(0, -same - shifts).mean(axis=1) + np.logaddexp(0, different + shifts).mean(axis=1)
    return _METHOD.odds_trust * adaptation.trust(_METHOD.spread_prior_pairs) * float(shifts[costs.argmin(), 0])
