"""Which voices, in different recordings, are one person's."""

from collections.abc import Iterable, Sequence

import numpy as np

from samevoice.archive.index import Voices
from samevoice.diarization.likeness import Scale
from samevoice.diarization.results import Speaker, default_label
from samevoice.scoring import Quality
from samevoice.support.arrays import Floats, unit

SAME_PERSON = 0.65
_ENOUGH_SECONDS = 30  # more of one recording tells of its room rather than of the person


def similarity(vectors: Floats, seconds: Floats, others: Floats, other_seconds: Floats) -> Floats:
    """Cosines of unit vectors, as they would be with ample speech on both sides."""
    gains, other_gains = (Scale().gain(np.maximum(each, 2)) for each in (seconds, other_seconds))
    return np.asarray(gains[:, None] * (vectors @ others.T) * other_gains)


class People:
    """Each person's voiceprint: the mean of their voices so far."""

    def __init__(self, voices: Voices, dimensions: int) -> None:
        self._ids: list[int] = []
        self._rows: dict[int, int] = {}
        self._sums = np.empty((0, dimensions), np.float32)
        self._seconds = np.empty(0, np.float32)
        self.learn(voices.people.tolist(), voices.vectors, voices.seconds)

    def match(self, speakers: Sequence[Speaker]) -> list[int | None]:
        """The person, if any, for each speaker of one recording. No two get the same."""
        people: list[int | None] = [None] * len(speakers)
        if speakers:
            vectors = np.stack([speaker.vector for speaker in speakers])
            seconds = np.array([speaker.seconds for speaker in speakers], np.float32)
            scores = similarity(vectors, seconds, unit(self._sums), self._seconds)
            for row, column in sorted(np.argwhere(scores >= SAME_PERSON).tolist(), key=lambda at: -scores[*at]):
                if people[row] is None and self._ids[column] not in people:
                    people[row] = self._ids[column]
        return people

    def learn(self, people: Sequence[int], vectors: Iterable[Floats], seconds: Iterable[float]) -> None:
        for person in people:
            if self._rows.setdefault(person, len(self._ids)) == len(self._ids):
                self._ids.append(person)
        new = len(self._ids) - len(self._sums)
        self._sums, self._seconds = np.pad(self._sums, [(0, new), (0, 0)]), np.pad(self._seconds, (0, new))
        for person, vector, talk in zip(people, vectors, seconds, strict=True):
            self._sums[self._rows[person]] += min(talk, _ENOUGH_SECONDS) * vector
            self._seconds[self._rows[person]] += talk

    def speakers(self, voices: Voices) -> dict[int, Speaker]:
        """Each person as one speaker, under their default label."""
        measures = np.zeros((len(self._ids), voices.measures.shape[1]), np.float32)
        np.add.at(measures, [self._rows[person] for person in voices.people.tolist()], voices.measures)
        vectors = unit(self._sums)
        return {
            person: Speaker(default_label(person), float(self._seconds[row]), vectors[row], Quality.of(measures[row]))
            for person, row in self._rows.items()
        }
