"""Which speaker, or which two, each piece of speech belongs to."""

import numpy as np
from scipy import sparse

from samevoice.diarization.counts import SpeakerCount
from samevoice.diarization.evidence import Evidence
from samevoice.diarization.likeness import Scale
from samevoice.support.arrays import Floats, Ints

NOBODY = -1

_SAME_VOICE = 0.62
_BENEFIT_OF_DOUBT = 0.25  # two groups with little speech stay apart only if they are clearly unlike
_BLOCK_GROUPS = 256
_FOUNDING_SECONDS = 0.5
_SLIVER_FACTOR = 0.2
_LONGEST_SLIVER_SECONDS = 6
_LEAST_SPOKEN_SHARE = 0.3
_LINK_WEIGHT = 0.3
_SIZE_WEIGHT = 0.01
_UNHEARD_SECONDS = 1.0
_UNHEARD_SHARE = 0.02


def assign_speakers(evidence: Evidence, count: SpeakerCount) -> Ints:
    """[pieces, 2] speakers, numbered from 0. The second is NOBODY unless two people speak in the piece."""
    if not len(evidence.spans):
        return np.empty((0, 2), np.int64)
    clustering = _Clustering(evidence, Scale.measured(evidence))
    labels = clustering.founders(count.least)
    founders = labels != NOBODY
    for _ in range(2):
        labels = clustering.merged(labels)
        labels = clustering.without_slivers(labels)
        labels = _renumbered(np.where(founders, clustering.scores(labels).argmax(axis=1), NOBODY))
    while labels.max() + 1 > count.most:
        labels = clustering.with_one_fewer(labels)
    while labels.max() + 1 < min(count.least, founders.sum()):
        labels = clustering.with_one_more(labels)
    scores = clustering.scores(labels)
    chosen = scores.argmax(axis=1)
    for speaker in range(scores.shape[1]):  # each keeps its most typical piece, so that the count holds
        own = np.flatnonzero(labels == speaker)
        chosen[own[scores[own, speaker].argmax()]] = speaker
    return np.stack(
        [chosen, np.where(evidence.overlapped, _runners_up(scores, chosen, evidence, count), NOBODY)], axis=1
    )


def membership(labels: Ints) -> sparse.csr_array:
    """[labels, items], with a one for each item that has a label."""
    members = np.flatnonzero(labels != NOBODY)
    shape = (labels.max(initial=NOBODY) + 1, len(labels))
    return sparse.csr_array((np.ones(len(members), np.float32), (labels[members], members)), shape)


def _runners_up(scores: Floats, chosen: Ints, evidence: Evidence, count: SpeakerCount) -> Ints:
    """Much overlap with the only known speaker shows someone who is never heard alone."""
    if scores.shape[1] > 1:
        return np.asarray(np.where(np.arange(scores.shape[1]) == chosen[:, None], -np.inf, scores).argmax(axis=1))
    overlap = evidence.seconds[evidence.overlapped].sum()
    unheard = count.most > 1 and overlap > _UNHEARD_SECONDS + _UNHEARD_SHARE * evidence.seconds.sum()
    return np.full(len(chosen), 1 if unheard else NOBODY)


def _renumbered(labels: Ints) -> Ints:
    return np.where(labels == NOBODY, NOBODY, np.searchsorted(np.unique(labels[labels != NOBODY]), labels))


class _Clustering:
    """Steps from one labelling of the pieces to the next. A group is known by its pieces' sums."""

    def __init__(self, evidence: Evidence, scale: Scale) -> None:
        self._evidence = evidence
        self._scale = scale
        self._seconds = evidence.seconds
        self._sums = evidence.vectors * (self._seconds * scale.gain(self._seconds))[:, None]

    def founders(self, at_least: int) -> Ints:
        """A group for each piece that says something of one voice. The other pieces are placed afterwards."""
        worth = np.where(self._evidence.overlapped, self._seconds / 100, self._seconds)
        chosen = worth > _FOUNDING_SECONDS
        chosen[np.argsort(-worth)[:at_least]] = True
        return _renumbered(np.where(chosen, np.arange(len(worth)), NOBODY))

    def merged(self, labels: Ints) -> Ints:
        """Average linkage, first among neighbours in time and then further afield, so that its cost is linear."""
        block = _BLOCK_GROUPS
        while True:
            sums, seconds = self._groups(labels)
            starts = range(0, len(seconds), block)
            roots = [
                start + self._linked(sums[start : start + block], seconds[start : start + block]) for start in starts
            ]
            labels = _renumbered(np.where(labels == NOBODY, NOBODY, np.concatenate(roots)[labels]))
            if len(starts) == 1:
                return labels
            block *= 2

    def without_slivers(self, labels: Ints) -> Ints:
        """Laughs, coughs and noises make groups too, and a longer recording makes larger ones."""
        seconds = self._groups(labels)[1]
        least = min(_SLIVER_FACTOR * np.sqrt(self._seconds.sum()), _LONGEST_SLIVER_SECONDS)
        spoken = membership(labels) @ self._evidence.quality.speech_seconds
        kept = (seconds >= least) & (spoken >= _LEAST_SPOKEN_SHARE * seconds)
        if not kept.any():
            kept[seconds.argmax()] = True
        return _renumbered(np.where((labels != NOBODY) & kept[labels], labels, NOBODY))

    def scores(self, labels: Ints) -> Floats:
        """[pieces, groups]: likeness, and what the detector hears, which counts for more in a shorter piece."""
        sums, seconds = self._groups(labels)
        members = membership(labels).T
        own = 0.9 * members.toarray()  # a piece says little for its own group, unless it is all of the group
        products = self._sums @ sums.T - own * np.square(self._sums).sum(axis=1, keepdims=True)
        others = seconds - own * self._seconds[:, None]
        likeness = self._scale.likeness(products / (self._seconds[:, None] * others))
        weighed = sparse.diags_array(self._seconds) @ members
        alike, shared = ((pairs @ weighed).toarray() for pairs in (self._evidence.alike, self._evidence.shared))
        neutral = np.where(self._evidence.overlapped, np.float32(0.35), np.float32(0.6))[:, None]
        heard = _LINK_WEIGHT * (alike - neutral * shared) / (shared + 0.5) + _SIZE_WEIGHT * np.log(seconds)
        return np.asarray(likeness + heard * np.square(self._scale.gain(self._seconds))[:, None])

    def with_one_fewer(self, labels: Ints) -> Ints:
        """Join the two groups that lose least by it: like ones, and small ones."""
        sums, seconds = self._groups(labels)
        means = sums / seconds[:, None]
        cost = np.maximum(1 - means @ means.T, 0.01) / np.add.outer(1 / seconds, 1 / seconds)
        np.fill_diagonal(cost, np.inf)
        kept, joined = divmod(cost.argmin(), len(cost))
        return _renumbered(np.where(labels == joined, kept, labels))

    def with_one_more(self, labels: Ints) -> Ints:
        """Halve the group that gains most by it."""
        groups = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
        _, leaving = max((self._halved(rows) for rows in groups if len(rows) > 1), key=lambda split: split[0])
        return np.where(np.isin(np.arange(len(labels)), leaving), len(groups), labels)

    def _halved(self, rows: Ints) -> tuple[float, Ints]:
        """The best cut along the pieces' main direction: the scatter that it explains, and one side's pieces."""
        seconds = self._seconds[rows]
        centred = self._evidence.vectors[rows] - np.average(self._evidence.vectors[rows], 0, seconds)
        direction = np.linalg.svd(centred * np.sqrt(seconds)[:, None], full_matrices=False)[2][0]
        order = np.argsort(centred @ direction)
        before = np.cumsum(seconds[order])[:-1]
        shifts = np.cumsum(centred[order] * seconds[order, None], axis=0)[:-1]
        gains = np.square(shifts).sum(axis=1) * (1 / before + 1 / (seconds.sum() - before))
        return float(gains.max()), rows[order[: gains.argmax() + 1]]

    def _groups(self, labels: Ints) -> tuple[Floats, Floats]:
        members = membership(labels)
        return members @ self._sums, members @ self._seconds

    def _linked(self, sums: Floats, seconds: Floats) -> Ints:
        """For each group, the one that it ends up in. SciPy's linkage cannot weigh its items."""
        seconds = seconds.copy()
        means = sums / seconds[:, None]
        likeness = self._scale.likeness(means @ means.T)
        np.fill_diagonal(likeness, -np.inf)
        merit = likeness + _BENEFIT_OF_DOUBT * self._scale.doubt(seconds[:, None], seconds)
        roots = np.arange(len(seconds))
        while merit.flat[best := int(merit.argmax())] >= _SAME_VOICE:
            pair = kept, joined = list(divmod(best, len(seconds)))
            likeness[kept] = likeness[:, kept] = seconds[pair] @ likeness[pair] / seconds[pair].sum()
            likeness[:, joined] = merit[joined] = merit[:, joined] = -np.inf
            seconds[kept] += seconds[joined]
            merit[kept] = merit[:, kept] = likeness[kept] + _BENEFIT_OF_DOUBT * self._scale.doubt(
                seconds[kept], seconds
            )
            roots[roots == joined] = kept
        return roots
