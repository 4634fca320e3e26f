"""The speakers of a stream, remembered by a few segments each."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from samevoice.diarization.channels import MIXED
from samevoice.diarization.clustering import is_seed, link_scores, runners_up
from samevoice.diarization.evidence import lengths
from samevoice.diarization.likeness import projected
from samevoice.diarization.mixture import NOBODY, SpeakerMixture, only
from samevoice.diarization.results import default_label, pooled
from samevoice.diarization.segments import SpeechSegments
from samevoice.diarization.settings import CLUSTERING, FOLLOWING
from samevoice.scoring import Clips
from samevoice.scoring.projection import Projection
from samevoice.support.arrays import Ints, Times
from samevoice.voices import Library


class _Remembered(NamedTuple):
    start: float
    end: float
    speaker: int
    clip: Clips

    def shared_seconds(self, times: Times) -> Times:
        return np.asarray(np.minimum(times[..., 1], self.end) - np.maximum(times[..., 0], self.start))


class Tracker:
    """Speakers are numbered from 1 as they appear, and a number is never given twice."""

    def __init__(self, most: int, library: Library | None, projection: Projection | None) -> None:
        self._most, self._library, self._projection = most, library, projection
        self._memory: list[_Remembered] = []
        self._last_number = 0
        self._names: dict[int, str | None] = {}
        self._named_at: dict[int, float] = {}

    def labels(self, clip: Clips, row: int, times: Times, segments: SpeechSegments) -> list[str]:
        """Who speaks in one of the window's segments, which lie at `times`. Asked again as the segment grows."""
        start, end = times[row].tolist()
        seed = bool(is_seed(lengths(times[[row]]), segments.overlapped[[row]], clip.quality.has_speech)[0])
        # What was heard of this segment before gives way to it, so that a first guess does not vouch for itself.
        replaced = [seed and each.shared_seconds(times[row]) > (each.end - each.start) / 2 for each in self._memory]
        guesses = [each.speaker for each, gone in zip(self._memory, replaced, strict=True) if gone]
        self._memory = [each for each, gone in zip(self._memory, replaced, strict=True) if not gone]
        speakers = self._known_speakers(clip, row, times, segments, seed) if self._memory else []
        if not speakers:
            known = {each.speaker for each in self._memory}
            lone = [guess for guess in guesses if guess not in known] or [1] * (not known)
            speakers = lone[:1] or [self._last_number + 1]
            self._last_number = max(self._last_number, *speakers)
        if seed:
            self._remember(_Remembered(start, end, speakers[0], clip))
        return [self._names.get(speaker) or default_label(speaker) for speaker in speakers]

    def _known_speakers(self, clip: Clips, row: int, times: Times, segments: SpeechSegments, seed: bool) -> list[int]:
        """The likeliest, or the likeliest two in overlap, or none for a new voice."""
        clips = projected(Clips.join([*(each.clip for each in self._memory), clip]), self._projection)
        seconds = lengths(np.array([*((each.start, each.end) for each in self._memory), times[row]]))
        mixture = SpeakerMixture(clips, seconds, np.full(len(clips), MIXED), np.arange(len(clips) - (not seed)))
        numbers, labels = self._merged(mixture)
        if seed and seconds[-1] >= FOLLOWING.new_speaker_seconds and len(numbers) < self._most:
            alone = np.append(labels[:-1], len(numbers))
            if mixture.cluster_likeness(alone)[-1].max() < CLUSTERING.same_speaker:
                return []
        scores = mixture.scores(labels)[-1:]
        nearby = self._window_labels(times, labels)
        heard = link_scores(segments.links, segments.overlapped, lengths(times), nearby)[row]
        scores[0, : len(heard)] += heard
        best = scores.argmax(axis=1)
        second = runners_up(scores, best)[0] if segments.overlapped[row] else NOBODY
        return [numbers[label] for label in (best[0], second) if label != NOBODY]

    def _merged(self, mixture: SpeakerMixture) -> tuple[list[int], Ints]:
        """Join speakers who have turned out to be one person, under the oldest number. Gives numbers and labels."""
        speakers = np.array([*(each.speaker for each in self._memory), NOBODY])
        labels = only(speakers, speakers != NOBODY)
        mixture.measure_strangers(labels)
        labels = mixture.merged(labels)
        numbers = [int(speakers[labels == label].min()) for label in range(labels.max() + 1)]
        self._memory = [
            each._replace(speaker=numbers[label]) for each, label in zip(self._memory, labels, strict=False)
        ]
        return numbers, labels

    def _window_labels(self, times: Times, labels: Ints) -> Ints:
        """For each segment of the window, the label of a remembered one that covers most of it."""
        found = np.full(len(times), NOBODY)
        for each, label in zip(self._memory, labels, strict=False):
            if each.end > times[0, 0]:
                found[each.shared_seconds(times) > lengths(times) / 2] = label
        return found

    def _remember(self, segment: _Remembered) -> None:
        self._memory.append(segment)
        own = [each for each in self._memory if each.speaker == segment.speaker]
        if len(own) > FOLLOWING.segments_each:  # the shortest of the older half goes, so that the rest follow the voice
            shortest = min(own[: len(own) // 2], key=lambda each: each.end - each.start)
            self._memory = [each for each in self._memory if each is not shortest]
        if len(self._memory) > FOLLOWING.segments:
            counts = Counter(each.speaker for each in self._memory if each.speaker != segment.speaker)
            least = min(counts, key=counts.__getitem__)
            self._memory = [each for each in self._memory if each.speaker != least]
        spoken = sum(each.end - each.start for each in own)
        if self._library and spoken > FOLLOWING.renaming_growth * self._named_at.get(segment.speaker, 0):
            self._named_at[segment.speaker] = spoken
            self._look_up(self._library)

    def _look_up(self, library: Library) -> None:
        numbers, groups = np.unique([each.speaker for each in self._memory], return_inverse=True)
        clips = Clips.join(each.clip for each in self._memory)
        speakers = pooled(clips, [np.flatnonzero(groups == group) for group in range(len(numbers))])
        self._names = dict(zip(numbers.tolist(), library.names_for(speakers), strict=True))
        self._named_at = {number: self._named_at.get(number, 0) for number in self._names}
