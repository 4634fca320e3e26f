"""Removing a person or a recording from the index for good."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace

import msgspec

from samevoice.archive import spans
from samevoice.archive.corrections import rename
from samevoice.archive.settling import Identities, latest_correction, settle_recording
from samevoice.archive.tables import ArchiveTables
from samevoice.diarization import Turn
from samevoice.formats.transcripts import Cue, attributed
from samevoice.speakers.tables import AMONG, among

_FORGOTTEN = "forgotten"


def forget(tables: ArchiveTables, person: int) -> None:
    """Only the times of their turns remain, so that a rerun does not bring them back."""
    identities = Identities(tables)
    covered = tables.execute("SELECT guess, since, recording FROM appearances WHERE is_covered")
    recordings = {row[2] for row in covered if identities.person(*row) == person}
    for recording in recordings.union(tables.numbers("SELECT recording FROM clips WHERE person = ?", person).tolist()):
        stored = tables.appearances(recording)
        erased = spans.union(
            [tables.erased(recording), *(each.speech.turns for each in stored if each.person == person)]
        )
        tables.set_erased(recording, erased)
        others = spans.union(each.speech.turns for each in stored if each.person not in (None, person))
        for each in stored:
            if identities.of(each, recording) == person:
                tables.remove_appearances([each])
            elif each.is_covered:  # what was assigned to the person must not show through again
                tables.remove_appearances([each])
                if len((rest := each.speech.without(spans.minus(erased, others))).turns):
                    tables.add_appearance(recording, replace(each, speech=rest))
        settle_recording(tables, recording)
        if cues := tables.transcript(recording):
            attach_transcript(tables, recording, cues)
    _erase_identity(tables, person)
    tables.erase_derived()


def attach_transcript(tables: ArchiveTables, recording: int, cues: Sequence[Cue]) -> None:
    """Without the words of forgotten people."""
    if len(erased := tables.erased(recording)):
        others = spans.union(each.speech.turns for each in tables.appearances(recording) if not each.is_covered)
        voices = {_FORGOTTEN: erased, "others": others}
        turns = [Turn(start, end, who) for who, own in voices.items() for start, end in (own / 1000).tolist()]
        cues = [_unattributed(cue) for cue in attributed(cues, turns) if cue.speaker != _FORGOTTEN]
    if list(cues) != tables.transcript(recording):
        tables.execute("REPLACE INTO transcripts VALUES (?, ?)", (recording, msgspec.json.encode(cues)))
        tables.mark_stale(recordings=[recording])


def clear_recording(tables: ArchiveTables, recording: int) -> set[int]:
    """Remove all that belongs to its audio, and return who spoke in it."""
    stored, identities = tables.appearances(recording), Identities(tables)
    tables.remove_appearances(stored)
    tables.set_erased(recording, spans.NO_SPANS)
    tables.execute("DELETE FROM transcripts WHERE recording = ?", [recording])
    tables.execute("DELETE FROM corrections WHERE kind = 'assign' AND recordings = ?", [among([recording])])
    return {person for each in stored if (person := identities.of(each, recording))}


def forget_the_absent(tables: ArchiveTables, people: Iterable[int]) -> None:
    """Those of them who no longer speak anywhere. Their numbers are not used again."""
    absent = (
        f"id {AMONG} AND (confirmed OR name NOT NULL) AND NOT EXISTS (SELECT 1 FROM clips WHERE person = people.id)"
    )
    for person in tables.numbers(f"SELECT id FROM people WHERE {absent}", among(people)).tolist():
        _erase_identity(tables, person)


def _erase_identity(tables: ArchiveTables, person: int) -> None:
    """Their names, and every correction about them or anyone merged into them. The other corrections stay."""
    before = Identities(tables)
    merged = tables.numbers("SELECT other FROM corrections WHERE kind = 'merge'").tolist()
    theirs = {person, *(each for each in merged if before.person(each, 0) == person)}
    about_them = f"FROM corrections WHERE person {AMONG} OR kind != 'name' AND other {AMONG}"
    erased = tables.execute(f"SELECT before {about_them}", [among(theirs)] * 2).fetchall()
    tables.execute(f"DELETE {about_them}", [among(theirs)] * 2)
    names = {tables.label(person), *(row[1] for (stored,) in erased for row in json.loads(stored) if row[0] in theirs)}
    rename(tables, person, None)
    for correction, stored in tables.execute("SELECT id, before FROM corrections").fetchall():
        rows = [[who, None if name in names else name, *rest] for who, name, *rest in json.loads(stored)]
        tables.execute(
            "UPDATE corrections SET before = ? WHERE id = ?", (json.dumps(rows, ensure_ascii=False), correction)
        )
    # Whoever was split from them stays who they are without those corrections.
    after, since = Identities(tables), latest_correction(tables)
    moved = f"SELECT clip, guess, since, recording FROM appearances WHERE guess {AMONG}"
    for clip, *row in tables.execute(moved, [among(before.moves)]).fetchall():
        if (now := before.person(*row)) != after.person(*row):
            tables.execute("UPDATE appearances SET guess = ?, since = ? WHERE clip = ?", (now, since, clip))


def _unattributed(cue: Cue) -> Cue:
    words = tuple(msgspec.structs.replace(word, speaker=None) for word in cue.words)
    return msgspec.structs.replace(cue, speaker=None, words=words)
