"""Fits a calibration to labelled vectors."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import msgspec
import numpy as np

from samevoice.metrics.verification import cllr, eer
from samevoice.scoring.calibration import FORMAT_VERSION, LEAST_ALLOWANCE, Calibration
from samevoice.scoring.groups import group_members, group_residuals, group_sums, renumbered
from samevoice.scoring.impostors import Impostors, pair_similarities
from samevoice.scoring.labelled import AS_RECORDED, Labels
from samevoice.scoring.projection import Projection, clip_terms
from samevoice.scoring.surfaces import Surface, as_surface, pair_terms
from samevoice.scoring.voiceprints import Clips, Voiceprints
from samevoice.scoring.whitening import principal_axes, whitener
from samevoice.support.arrays import Bools, Floats, Ints, unit
from samevoice.support.errors import InputError

LEAST_SPEAKERS = 8


@dataclass(frozen=True)
class _Fitting:
    folds: int = 4
    scene_ridge: float = 0.5
    """A direction in which scenes differ is muted once it holds this much of an average direction's energy."""
    within_speaker_share: float = 0.25
    """What varies within speakers is muted too, but less: more would magnify the model's weakest directions."""
    clear_gain: float = 0.8
    """Of the cosine's EER. A model that gains less from its projection is diarized better without it."""
    effort_directions: int = 16
    effort_ridge: float = 1.5
    reliability_ridge: float = 3.0
    enrolment_sizes: tuple[int, ...] = (1, 3, 8)
    false_accepts: tuple[float, ...] = (0.999, 0.99, 0.9, 0.7, 0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.003, 0.001)
    kept_between_sessions: tuple[float, float] = (0.6, 1.0)
    """The share of a voice's lead over impostors that is assumed to last from one day to another."""
    allowance_speakers: int = 15
    """The fewest from which a collection's mean is believed."""


_METHOD = _Fitting()
_NEWTON_STEPS = 12


class FittedCalibration(NamedTuple):
    """A calibration, and its errors on the clips' own pairs."""

    calibration: Calibration
    eer: float
    cosine_eer: float
    cllr: float


def fit(
    clips: Clips,
    labels: Labels,
    model_identity: str,
    *,
    effort_shifts: Floats | None = None,
    several_sessions: bool = False,
) -> FittedCalibration:
    """Unless each speaker was recorded in `several_sessions`, scores allow for voices changing more than these do."""
    labels = replace(labels, speakers=renumbered(labels.speakers))
    speakers = _require_speakers(labels)
    prints, sides, sizes = _held_out_voiceprints(clips, labels)
    first, second = sides.pairs()
    same = sides.speakers[first] == sides.speakers[second]
    similarities = pair_similarities(prints.directions, first, second)
    a, b = prints.terms[first], prints.terms[second]

    strangers = ~same & ~_one_person_twice(sides.speakers[first], sides.speakers[second], similarities)
    impostors = Impostors.fitted(similarities[strangers], a[strangers], b[strangers])
    normalised = impostors.normalised(similarities, a, b)
    # Each pair of speakers is one sample of how alike two people can be, however many clips they have.
    rates = [rate for rate in _METHOD.false_accepts if rate >= min(0.01, 4 / speakers**2)]
    quantiles = list(zip(rates, np.quantile(normalised[strangers], 1 - np.array(rates)).tolist(), strict=True))

    kept = 1 if several_sessions else np.random.default_rng(0).uniform(*_METHOD.kept_between_sessions, len(same))
    on_another_day = impostors.similarities(np.where(same, kept * normalised, normalised), a, b)
    offset, slope = _logistic(pair_terms(a, b), on_another_day, same)

    single = (sizes[first] == 1) & (sizes[second] == 1)
    alike = single & strangers & (sides.scenes[first] == AS_RECORDED) & (sides.scenes[second] == AS_RECORDED)
    allowance = _allowance(normalised[alike], sides[first[alike]])
    projection = _fit_projection(clips, labels)
    calibration = Calibration(
        FORMAT_VERSION,
        model_identity,
        projection,
        offset,
        slope,
        impostors.mean,
        impostors.spread,
        quantiles,
        allowance,
    )
    scores, cosines = calibration.scores(normalised, a, b)[single], pair_similarities(prints.vectors, first, second)
    own_eer, cosine_eer = eer(scores, same[single]), eer(cosines[single], same[single])
    if effort_shifts is not None and own_eer < _METHOD.clear_gain * cosine_eer:
        calibration = msgspec.structs.replace(
            calibration, conversation_projection=_without_effort(projection, effort_shifts)
        )
    return FittedCalibration(calibration, own_eer, cosine_eer, cllr(scores, same[single]))


def _require_speakers(labels: Labels) -> int:
    """How many speakers have two clips that share no audio."""
    spans = (labels.spans[rows] for rows in group_members(labels.speakers) if len(rows))
    if (count := sum(int(own[:, 0].max() >= own[:, 1].min()) for own in spans)) < LEAST_SPEAKERS:
        raise InputError(
            f"A calibration needs {LEAST_SPEAKERS} or more speakers with several seconds of speech each, "
            f"and this data has {count}."
        )
    return count


def _fit_projection(clips: Clips, labels: Labels) -> Projection:
    """Mutes the directions in which different people of one scene are alike, as in nuisance attribute projection.

    See Solomonoff, Campbell and Boardman, "Advances in channel compensation for SVM speaker recognition" (2005).
    """
    vectors, speakers = clips.vectors, renumbered(labels.speakers)
    within = group_residuals(vectors, speakers)
    nuisance = _shared_by_scenes(vectors, labels.scenes) + _METHOD.within_speaker_share * within.T @ within / len(
        within
    )
    energies, axes = np.linalg.eigh(nuisance)
    deviations = (axes * np.sqrt(np.maximum(energies, 0))).T * len(axes)  # an average direction has an energy of one
    projection = Projection.of(whitener(deviations, epsilon=_METHOD.scene_ridge))

    has_others = np.bincount(speakers)[speakers] > 1
    directions = projection.directions(vectors)
    closeness = np.einsum("ij,ij->i", directions, unit(group_sums(directions, speakers)[speakers] - directions))
    terms = clip_terms(clips[has_others]).astype(np.float64)
    ridge = np.diag([0] + [_METHOD.reliability_ridge] * (terms.shape[1] - 1))
    weights = np.linalg.solve(terms.T @ terms + ridge, terms.T @ closeness[has_others])
    return msgspec.structs.replace(projection, reliability=weights.round(6).tolist())


def _without_effort(projection: Projection, shifts: Floats) -> Projection:
    """It also mutes the strongest directions in which a voice moves when it is raised."""
    if len(shifts) <= _METHOD.effort_directions or not shifts.any():
        return projection
    energies, axes = principal_axes(shifts @ projection.matrix)
    gains = (_METHOD.effort_ridge + energies / energies.mean()) ** -0.5
    first_kept = max(0, len(gains) - 1 - _METHOD.effort_directions)
    return projection.followed_by(axes * np.minimum(gains / gains[first_kept], 1) @ axes.T)


def _shared_by_scenes(vectors: Floats, scenes: Ints) -> Floats:
    """The mean outer product of two different clips of one simulated scene, to which their voices add nothing."""
    scenes = renumbered(np.where(scenes == AS_RECORDED, -1 - np.arange(len(scenes)), scenes))
    sizes, sums = np.bincount(scenes), group_sums(vectors, scenes)
    return np.asarray((sums.T @ sums - vectors.T @ vectors) / max((sizes * (sizes - 1)).sum(), 1), np.float32)


def _held_out_voiceprints(clips: Clips, labels: Labels) -> tuple[Voiceprints, Labels, Ints]:
    """Each clip alone and in enrolments, with their labels and sizes.

    Each is seen through a projection fitted without its whole collection or, if there are few, without its speaker.
    """
    collections = renumbered(labels.collections)
    folds = (collections if collections.max() >= _METHOD.folds else labels.speakers) % _METHOD.folds
    prints, enrolments = [], []
    for fold in np.unique(folds):
        projection = _fit_projection(clips[folds != fold], labels[folds != fold])
        for size in _METHOD.enrolment_sizes:
            groups = _enrolments(labels, np.flatnonzero(folds == fold), size)
            numbers = np.repeat(np.arange(len(groups)), list(map(len, groups)))
            prints.append(projection.voiceprints(clips[np.concatenate(groups)], partial(group_sums, groups=numbers)))
            enrolments += groups
    spans = np.array([(labels.spans[rows].min(), labels.spans[rows].max()) for rows in enrolments])
    sides = replace(labels[[rows[0] for rows in enrolments]], spans=spans)
    return Voiceprints.join(prints), sides, np.array(list(map(len, enrolments)))


def _enrolments(labels: Labels, rows: Ints, size: int) -> list[Ints]:
    """Groups of up to `size` neighbouring clips of one speaker, either all as recorded or all distorted."""
    kinds = 2 * labels.speakers[rows] + (labels.scenes[rows] == AS_RECORDED)
    order = np.lexsort([labels.spans[rows, 0], kinds])
    alike = np.split(rows[order], np.flatnonzero(np.diff(kinds[order])) + 1)
    return [run[start : start + size] for run in alike for start in range(0, len(run), size)]


def _one_person_twice(first: Ints, second: Ints, similarities: Floats) -> Bools:
    """Pairs of two ids that are as alike as one speaker usually is. In public corpora an id is only an account."""
    ids = renumbered(np.minimum(first, second) * (first.max() + second.max() + 1) + np.maximum(first, second))
    means = np.bincount(ids, similarities) / np.bincount(ids)
    return np.asarray(means[ids] > np.quantile(similarities[first == second], 0.75))


def _allowance(normalised: Floats, labels: Labels) -> float:
    """How many spreads above the others the impostors of the hardest collection lie, as they were recorded."""
    collections = [labels.collections == collection for collection in np.unique(labels.collections)]
    means = [
        float(normalised[rows].mean())
        for rows in collections
        if len(np.unique(labels.speakers[rows])) >= _METHOD.allowance_speakers
    ]
    return round(max([LEAST_ALLOWANCE, *means]), 3)


def _logistic(terms: Floats, similarities: Floats, same: Bools) -> tuple[Surface, Surface]:
    """The offset and the slope. With both kinds of pair weighing the same, log odds are a log-likelihood ratio.

    Newton's method on the cross-entropy, with a slight ridge, since the terms of a symmetric surface repeat.
    """
    inputs = np.hstack([terms, terms * similarities[:, None]], dtype=np.float64)
    shares = np.where(same, 0.5 / same.sum(), 0.5 / (~same).sum())
    ridge, weights = 1e-5 * np.eye(inputs.shape[1]), np.zeros(inputs.shape[1])
    for _ in range(_NEWTON_STEPS):
        chances = (1 + np.tanh(inputs @ weights / 2)) / 2
        gradient = inputs.T @ (shares * (chances - same)) + ridge @ weights
        weights -= np.linalg.solve((inputs.T * (shares * chances * (1 - chances))) @ inputs + ridge, gradient)
    offset, slope = np.split(weights, 2)
    return as_surface(offset), as_surface(slope)
