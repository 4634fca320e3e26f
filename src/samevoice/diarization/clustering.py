"""Which speaker, or which two, each segment of a recording belongs to."""

import numpy as np
from scipy import sparse

from samevoice.diarization.counts import SpeakerCount, with_one_fewer, with_one_more
from samevoice.diarization.evidence import Evidence
from samevoice.diarization.mixture import NOBODY, OTHER_CHANNEL, SpeakerMixture, membership, only
from samevoice.diarization.segments import Links
from samevoice.diarization.settings import CLUSTERING
from samevoice.support.arrays import Bools, Floats, Ints

_ROUNDS = 2
_MOST_CLUSTERS = 2000  # of the first ones; the table of their pairs is made many times


def assign_speakers(evidence: Evidence, count: SpeakerCount) -> Ints:
    """[segments, 2] speakers, numbered from 0. The second is NOBODY unless two people speak in the segment."""
    if not len(evidence.spans):
        return np.empty((0, 2), np.int64)
    seeds = _seeds(evidence, count.least)
    in_order = np.flatnonzero(seeds)[evidence.spans[seeds, 0].argsort(kind="stable")]
    mixture = SpeakerMixture(evidence.clips, evidence.seconds, evidence.channels, in_order)

    def scores(labels: Ints) -> Floats:
        return mixture.scores(labels) + link_scores(evidence.links, evidence.overlapped, mixture.weights, labels)

    labels = _largest(mixture.first_labels(), evidence.seconds, 0)
    for _ in range(_ROUNDS):
        labels = _largest(mixture.merged(labels), evidence.seconds, _least_seconds(evidence))
        labels = only(scores(labels).argmax(axis=1), seeds)
        mixture.measure_strangers(labels)
    while labels.max() + 1 > count.most:
        labels = only(with_one_fewer(labels, mixture.vectors, mixture.weights), seeds)
    while labels.max() + 1 < min(count.least, seeds.sum()):
        labels = with_one_more(labels, mixture.vectors, mixture.weights)
    final = scores(labels)
    chosen = final.argmax(axis=1)
    for speaker in range(final.shape[1]):  # each keeps its most typical segment, so that the count holds
        own = np.flatnonzero(labels == speaker)
        chosen[own[final[own, speaker].argmax()]] = speaker
    unheard = final.shape[1] == 1 < count.most and _hears_another(evidence)
    return np.stack([chosen, np.where(evidence.overlapped, 1 if unheard else runners_up(final, chosen), NOBODY)], 1)


def link_scores(links: Links, overlapped: Bools, weights: Floats, labels: Ints) -> Floats:
    """[segments, clusters]: whether the detector hears a segment's voice in those of the cluster that are near it."""
    weighed = sparse.diags_array(weights) @ membership(labels).T
    shared, alike = ((pairs @ weighed).toarray() for pairs in links)
    neutral = np.take(CLUSTERING.link_neutral, overlapped)[:, None]
    return np.asarray(CLUSTERING.link_weight * (alike - neutral * shared) / (shared + CLUSTERING.link_prior_seconds))


def runners_up(scores: Floats, chosen: Ints) -> Ints:
    """Each segment's second best cluster, or NOBODY if it could be in no other."""
    others = np.where(np.arange(scores.shape[1]) == chosen[:, None], -np.inf, scores)
    return np.where(others.max(axis=1) > OTHER_CHANNEL / 2, others.argmax(axis=1), NOBODY)


def is_seed(seconds: Floats, overlapped: Bools, has_speech: Bools) -> Bools:
    return np.asarray((seconds > CLUSTERING.seed_seconds) & ~overlapped & has_speech)


def _seeds(evidence: Evidence, at_least: int) -> Bools:
    seeds = is_seed(evidence.seconds, evidence.overlapped, evidence.clips.quality.has_speech)
    seeds[np.lexsort((-evidence.seconds, evidence.overlapped, ~seeds))[:at_least]] = True
    return seeds


def _least_seconds(evidence: Evidence) -> float:
    base, growth, most = CLUSTERING.small_cluster
    return min(base + growth * float(np.sqrt(evidence.seconds.sum())), most)


def _largest(labels: Ints, seconds: Floats, least_seconds: float) -> Ints:
    """Without the small clusters, but never without any."""
    sizes = membership(labels) @ seconds
    kept = np.argsort(-sizes)[: np.clip((sizes >= least_seconds).sum(), 1, _MOST_CLUSTERS)]
    return only(labels, np.isin(labels, kept))


def _hears_another(evidence: Evidence) -> bool:
    """Much overlap with the only known speaker shows someone who is never heard alone."""
    seconds, share = CLUSTERING.unheard
    return bool(evidence.seconds[evidence.overlapped].sum() > seconds + share * evidence.seconds.sum())
