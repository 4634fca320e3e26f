"""Segments as a mixture of speakers: the steps from one labelling to the next, for a recording or a stream.

Labels number the clusters from 0, and are NOBODY for a segment that is in none.
"""

import numpy as np
from scipy import sparse

from samevoice.diarization.channels import MIXED
from samevoice.diarization.likeness import Scale
from samevoice.diarization.settings import CLUSTERING
from samevoice.scoring import Clips
from samevoice.scoring.agglomeration import agglomerate
from samevoice.scoring.groups import renumbered
from samevoice.support.arrays import Bools, Floats, Ints
from samevoice.support.cancellation import check_cancelled

NOBODY = -1
OTHER_CHANNEL = -1e3
"""The likeness of speech on different separated channels, which is never one person's unless the count demands it."""

_LEAST_COHESION = 0.2


def membership(labels: Ints) -> sparse.csr_array:
    """[clusters, segments], with a one for each segment that is in a cluster."""
    members = np.flatnonzero(labels != NOBODY)
    shape = (labels.max(initial=NOBODY) + 1, len(labels))
    return sparse.csr_array((np.ones(len(members), np.float32), (labels[members], members)), shape)


def only(labels: Ints, kept: Bools) -> Ints:
    """The kept segments' clusters, numbered without gaps."""
    result, kept = np.full(len(labels), NOBODY), kept & (labels != NOBODY)
    result[kept] = renumbered(labels[kept])
    return result


class SpeakerMixture:
    """`seeds` are the rows, in order of time, of the segments that say enough of one voice to shape a cluster."""

    def __init__(self, clips: Clips, seconds: Floats, channels: Ints, seeds: Ints) -> None:
        self.vectors, self._channels, self._seeds = clips.vectors, channels, seeds
        self._clarity = np.maximum(clips.quality.clarity, np.float32(CLUSTERING.least_clarity))
        worth = seconds * self._clarity / np.median(self._clarity)
        self.weights: Floats = worth / (1 + worth / np.float32(CLUSTERING.saturation_seconds))
        """What each segment is worth, in seconds of the recording's usual speech."""
        self.scale = Scale.measured(self.vectors[seeds], self.weights[seeds])
        self.gains = self.scale.gain(self.weights)
        self._sums = self.vectors * (self.weights * self.gains)[:, None]
        self._squares = np.square(self.weights * self.gains)

    def first_labels(self) -> Ints:
        """Average linkage among each channel's seeds, which leaves more clusters than there are people."""
        labels, threshold = np.full(len(self.weights), NOBODY), CLUSTERING.same_speaker + CLUSTERING.first_margin
        for channel in np.unique(self._channels[self._seeds]):
            rows = self._seeds[self._channels[self._seeds] == channel]
            found = agglomerate(self._sums[rows], self.weights[rows], threshold=threshold, linkage=self.scale.linkage)
            labels[rows] = labels.max() + 1 + found
        return labels

    def merged(self, labels: Ints) -> Ints:
        """Join clusters that are each other's likest, for as long as they are one person."""
        while True:
            check_cancelled()
            table = self.cluster_likeness(labels)
            clusters, likest = np.arange(len(table)), table.argmax(axis=1)
            joining = (
                (likest[likest] == clusters) & (likest < clusters) & (table.max(axis=1) >= CLUSTERING.same_speaker)
            )
            if not joining.any():
                return labels
            labels = only(np.where(joining, likest, clusters)[labels], labels != NOBODY)

    def cluster_likeness(self, labels: Ints) -> Floats:
        """[clusters, clusters]. One that is itself varied, or less clear than the other, need not be so near."""
        members = membership(labels)
        sums, weights = members @ self._sums, members @ self.weights
        # Cohesion is the mean product of a cluster's different segments: 1 if it has the recording's usual noise.
        prior = CLUSTERING.cohesion_prior_seconds * weights
        products = np.square(sums).sum(axis=1) - members @ self._squares
        cohesion = (products + prior) / (np.square(weights) - members @ np.square(self.weights) + prior)
        voices = sums / (weights * np.sqrt(np.maximum(cohesion, _LEAST_COHESION)))[:, None]
        clarity = np.log(members @ (self.weights * self._clarity) / weights)
        restored = np.exp(CLUSTERING.degradation * np.abs(clarity[:, None] - clarity))
        table = self.scale.linkage(voices @ voices.T * restored, weights[:, None], weights)
        table += CLUSTERING.imbalance * np.abs(np.log(weights[:, None] / weights))
        channels = self._cluster_channels(labels)
        table += _channel_terms(channels, channels)
        table = (table + table.T) / 2  # to the last digit, or two might not be each other's likest
        np.fill_diagonal(table, -np.inf)
        return table

    def scores(self, labels: Ints) -> Floats:
        """[segments, clusters]: the log posterior, up to a factor. Noisy vectors count for less beside the prior."""
        members = membership(labels)
        sums, weights = members @ self._sums, members @ self.weights
        own = CLUSTERING.own_discount * members.T.toarray()
        products = self._sums @ sums.T - own * self._squares[:, None]
        likeness = self.scale.likeness(products / (self.weights[:, None] * (weights - own * self.weights[:, None])))
        prior = CLUSTERING.size_weight * np.log(weights) + _channel_terms(
            self._channels, self._cluster_channels(labels)
        )
        return np.asarray(likeness / np.square(self.gains)[:, None] + prior, np.float32)

    def measure_strangers(self, labels: Ints) -> None:
        """Take the clusters for different people, and learn from them how alike strangers are here."""
        members = membership(labels)
        if (others := members.shape[0] - 1) > 0:
            weights = members @ self.weights
            voices = members @ self._sums / weights[:, None]
            variances = 1 / weights + 1 / CLUSTERING.saturation_seconds
            cosine = np.average(voices @ voices.T, weights=np.triu(1 / np.add.outer(variances, variances), 1))
            self.scale = self.scale.with_strangers(cosine, others / (others + CLUSTERING.strangers_prior_speakers))

    def _cluster_channels(self, labels: Ints) -> Ints:
        channels = np.full(labels.max() + 1, MIXED)
        np.maximum.at(channels, labels[labels != NOBODY], self._channels[labels != NOBODY])
        return channels


def _channel_terms(channels: Ints, others: Ints) -> Floats:
    known = (channels[:, None] != MIXED) & (others != MIXED)
    same = channels[:, None] == others
    rivals = np.maximum(same.sum(axis=1, keepdims=True) - 1, 1)
    return np.asarray(known * np.where(same, CLUSTERING.same_channel / rivals**2, OTHER_CHANNEL), np.float32)
