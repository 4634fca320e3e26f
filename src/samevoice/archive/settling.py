"""From the machine's guesses and people's corrections to who speaks when.

Guesses are never changed by a correction, so taking one back only means settling again without it.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from samevoice.archive import spans
from samevoice.archive.records import Appearance, RecordingRow
from samevoice.archive.speech import pooled
from samevoice.archive.tables import ArchiveTables
from samevoice.diarization import Diarization, Speaker, Turn
from samevoice.speakers.tables import AMONG, among


class Identities:
    """The merges and splits, replayed in their order."""

    def __init__(self, tables: ArchiveTables) -> None:
        self.moves = defaultdict(list)
        moves = "SELECT id, other, person, recordings FROM corrections WHERE kind IN ('merge', 'split') ORDER BY id"
        for correction, source, target, recordings in tables.execute(moves):
            self.moves[source].append((correction, target, set(json.loads(recordings))))

    def person(self, guess: int | None, since: int, recording: int | None = None) -> int | None:
        """Who somebody taken for `guess` in that recording is, by the corrections after `since`."""
        for correction, target, recordings in self.moves.get(guess, ()):
            if correction > since and (not recordings or recording in recordings):
                return self.person(target, correction, recording)
        return guess

    def of(self, appearance: Appearance, recording: int) -> int | None:
        return self.person(appearance.guess, appearance.since, recording)


def latest_correction(tables: ArchiveTables) -> int:
    return tables.value("SELECT max(id) FROM corrections")


def set_guesses(tables: ArchiveTables, people: Mapping[int, int]) -> None:
    """The machine's new word on appearances in use, by their clips."""
    since = latest_correction(tables)
    tables.execute_many(
        "UPDATE appearances SET guess = ?2, since = ?3 "
        "WHERE clip IN (?1, (SELECT remainder_of FROM appearances WHERE clip = ?1))",
        ((clip, person, since) for clip, person in people.items()),
    )
    tables.move_clips(dict(people))
    tables.mark_stale(recordings=tables.numbers(f"SELECT recording FROM appearances WHERE clip {AMONG}", among(people)))


def settle_people(tables: ArchiveTables, people: Iterable[int]) -> None:
    """After a merge or a split of these people, or its undoing."""
    identities = Identities(tables)
    rows = tables.execute(
        f"SELECT clip, guess, since, a.recording FROM clips JOIN appearances a ON clip = clips.id WHERE person {AMONG}",
        [among(people)],
    ).fetchall()
    tables.move_clips({clip: identities.person(*rest) for clip, *rest in rows})
    for recording, speakers in Counter(row[-1] for row in rows).items():
        if speakers > 1:
            _count_talk(tables, recording)


def settle_recording(tables: ArchiveTables, recording: int) -> None:
    """After its speakers or its assigned stretches have changed."""
    stored = tables.appearances(recording)
    tables.remove_appearances(each for each in stored if each.remainder_of)
    originals = [each for each in stored if not each.remainder_of]
    for original in originals:
        rest = original.speech.without(
            spans.union(each.speech.turns for each in originals if each.layer > original.layer)
        )
        if is_covered := rest is not original.speech:
            if len(rest.turns):
                tables.add_appearance(
                    recording, replace(original, speech=rest, is_covered=False, remainder_of=original.clip)
                )
            elif original.guess is None:  # nothing of it is in use, so it would never be linked
                tables.execute("UPDATE appearances SET guess = ? WHERE clip = ?", (tables.new_person(), original.clip))
        tables.execute("UPDATE appearances SET is_covered = ? WHERE clip = ?", (is_covered, original.clip))
    identities, settled = Identities(tables), tables.appearances(recording)
    tables.move_clips({each.clip: None if each.is_covered else identities.of(each, recording) for each in settled})
    _count_talk(tables, recording)
    tables.mark_stale(recordings=[recording])


def by_person(appearances: Iterable[Appearance]) -> dict[int, list[Appearance]]:
    """Those in use, with people in the order of their first turns."""
    people = defaultdict(list)
    for each in sorted(appearances, key=lambda each: each.speech.turns[0, 0]):
        if each.person:
            people[each.person].append(each)
    return people


def result_of(tables: ArchiveTables, row: RecordingRow) -> Diarization:
    stored = tables.appearances(row.id)
    people, dimensions = by_person(stored), max((len(each.speech.vector) for each in stored), default=0)
    labels, turns, speakers = tables.labels(people), [], []
    for person, own in people.items():
        theirs, clip = spans.union(each.speech.turns for each in own), pooled([each.speech for each in own])
        turns += [Turn(start, end, labels[person]) for start, end in (theirs / 1000).tolist()]
        vector = clip.vectors[0] if clip.vectors.size else np.zeros(dimensions, np.float32)
        speakers.append(Speaker(labels[person], spans.total(theirs) / 1000, vector, clip.quality[0]))
    return Diarization(row.stem, row.seconds, sorted(turns), speakers, row.detector_name, tables.transcript(row.id))


def _count_talk(tables: ArchiveTables, recording: int) -> None:
    """Where two speakers who are one person overlap, the time counts once."""
    for own in by_person(tables.appearances(recording)).values():
        for place, each in enumerate(own):
            earlier = spans.union(other.speech.turns for other in own[:place])
            talk = spans.total(each.speech.turns) - spans.shared(each.speech.turns, earlier)
            tables.execute("UPDATE appearances SET talk_ms = ? WHERE clip = ?", (talk, each.clip))
