"""What people say about an archive's speakers. Each correction is a row of a log, and the last can be taken back."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from samevoice.archive import spans
from samevoice.archive.records import Appearance, RecordingRow
from samevoice.archive.settling import Identities, settle_people, settle_recording
from samevoice.archive.spans import Spans
from samevoice.archive.speech import Speech
from samevoice.archive.tables import ArchiveTables
from samevoice.diarization.results import default_label
from samevoice.formats.rttm import rttm_field
from samevoice.scoring import Clips, Quality
from samevoice.speakers import NameTakenError, UnknownNameError, tidy_name
from samevoice.speakers.names import label_number
from samevoice.speakers.tables import AMONG, among
from samevoice.support.errors import UsageError, first_few

CorrectionKind = Literal["name", "merge", "split", "assign", "distinguish"]
_SENTENCES: dict[CorrectionKind, str] = {
    "name": "Named {number} {person}.",
    "merge": "Merged {other} into {person}.",
    "split": "Split {person} from {other} in {recordings}.",
    "assign": "Gave a stretch of {recordings} to {person}.",
    "distinguish": "Noted that {person} is not {other}.",
}


@dataclass(frozen=True, slots=True)
class Correction:
    id: int
    kind: CorrectionKind
    text: str
    """What was done, as a sentence."""
    person: str
    """The number label, such as speaker-7, of the person who came of it."""


def find_person(tables: ArchiveTables, label: str) -> int | None:
    """By name, also as RTTM spells it, or by number."""
    if number := label_number(label):
        if _speaks(tables, number):
            return number
        identities = Identities(tables)  # all their turns may have been assigned to others
        covered = tables.execute("SELECT guess, since, recording FROM appearances WHERE is_covered")
        return number if any(identities.person(*row) == number for row in covered) else None
    name = tidy_name(label)
    return tables.person_called(name) or tables.person_called(name.replace("_", " "))


def require_person(tables: ArchiveTables, label: str) -> int:
    if not (person := find_person(tables, label)):
        raise UnknownNameError(f"Nobody has the label {label} in this archive.")
    return person


def name(tables: ArchiveTables, label: str, new_name: str) -> Correction:
    person, new_name = require_person(tables, label), checked_name(new_name)
    holder = tables.person_called(new_name) or person
    if holder != person and _speaks(tables, holder):
        taken = f"{default_label(holder)} is called {new_name} already. If both are one person, merge them."
        raise NameTakenError(taken, default_label(holder))
    _log(tables, "name", person, holder)
    rename(tables, holder, None)
    rename(tables, person, new_name)
    return history(tables, 1)[0]


def merge(tables: ArchiveTables, source_label: str, target_label: str) -> Correction:
    """A target without a name takes the source's."""
    source, target = _two_people(tables, source_label, target_label)
    _log(tables, "merge", target, source)
    names = [
        tables.execute("SELECT name, guessed FROM people WHERE id = ?", [each]).fetchone() for each in (target, source)
    ]
    kept, guessed = min(names, key=lambda each: (each[0] is None, each[1]))
    rename(tables, source, None)
    rename(tables, target, kept, guessed=guessed)
    tables.mark_stale(people=[source])
    settle_people(tables, [source, target])
    return history(tables, 1)[0]


def split(tables: ArchiveTables, label: str, recordings: Sequence[RecordingRow]) -> Correction:
    person = require_person(tables, label)
    theirs = set(tables.numbers("SELECT recording FROM clips WHERE person = ?", person).tolist())
    if absent := [row.stem for row in recordings if row.id not in theirs]:
        raise UsageError(f"{label} does not speak in {first_few(absent)}.")
    if len(moved := {row.id for row in recordings}) in (0, len(theirs)):
        raise UsageError(f"Give some of the recordings of {label}, but not all: those that hold the other person.")
    _log(tables, "split", tables.new_person(), person, moved)
    settle_people(tables, [person])
    tables.mark_stale(recordings=moved)
    return history(tables, 1)[0]


def assignable(tables: ArchiveTables, row: RecordingRow, start: float, end: float) -> Spans:
    """What lies between those seconds, but for the turns of forgotten people."""
    turns = spans.minus(spans.of_seconds(np.minimum([start, end], row.seconds)), tables.erased(row.id))
    if not spans.total(turns):
        raise UsageError(f"Nothing of {row.stem}, which ends at {row.seconds:.2f} s, lies in that stretch.")
    return turns


def assign(tables: ArchiveTables, row: RecordingRow, turns: Spans, clip: Clips | None, label: str | None) -> Correction:
    """The turns become that person's alone: a new one's, if the label is None or a new name."""
    known = None
    if label is not None:
        known = find_person(tables, label) if label_number(label) is None else require_person(tables, label)
    correction = _log(tables, "assign", person := known or tables.new_person(), None, [row.id])
    if label and not known:
        rename(tables, person, checked_name(label))
    clip = clip or Clips(np.empty((1, 0), np.float32), Quality.of([[0, 0, 0]]))
    speech = Speech(turns, np.empty((len(turns), 0), np.float32), clip.vectors[0], clip.quality[0])
    tables.add_appearance(row.id, Appearance(speech, person, since=correction, layer=correction))
    settle_recording(tables, row.id)
    return history(tables, 1)[0]


def distinguish(tables: ArchiveTables, label: str, other: str | None) -> Correction:
    pair = (require_person(tables, label), None) if other is None else _two_people(tables, label, other)
    _log(tables, "distinguish", *pair)
    return history(tables, 1)[0]


def undo(tables: ArchiveTables) -> Correction:
    if not (latest := history(tables, 1)):
        raise UsageError("There is no correction to undo.")
    last = latest[0]
    recordings, stored = tables.execute("SELECT recordings, before FROM corrections WHERE id = ?", [last.id]).fetchone()
    tables.execute("DELETE FROM corrections WHERE id = ?", [last.id])
    before = json.loads(stored)
    for person, earlier_name, guessed, confirmed in before:
        if holder := tables.person_called(earlier_name):  # the other of the two, or whom a library has named so since
            rename(tables, holder, None)
        rename(tables, person, earlier_name, guessed=guessed)
        tables.execute("UPDATE people SET confirmed = ? WHERE id = ?", (confirmed, person))
    if last.kind == "assign":
        for recording in json.loads(recordings):
            tables.remove_appearances(each for each in tables.appearances(recording) if each.layer == last.id)
            settle_recording(tables, recording)
    elif last.kind in ("merge", "split"):
        people = [row[0] for row in before]
        tables.mark_stale(people=people)
        settle_people(tables, people)
    return last


def history(tables: ArchiveTables, limit: int) -> list[Correction]:
    """Newest first, with the labels as they are now."""
    rows = tables.execute(
        "SELECT id, kind, person, other, recordings FROM corrections ORDER BY id DESC LIMIT ?", [limit]
    )
    corrections = []
    for correction, kind, person, other, recordings in rows.fetchall():
        stems = [stem for (stem,) in tables.execute(f"SELECT stem FROM recordings WHERE id {AMONG}", [recordings])]
        text = _SENTENCES[kind].format(
            number=default_label(person),
            person=tables.label(person),
            other=tables.label(other) if other else "two people",
            recordings=first_few(stems) or "a former recording",
        )
        corrections.append(Correction(correction, kind, text, default_label(person)))
    return corrections


def rename(tables: ArchiveTables, person: int, new_name: str | None, *, guessed: bool = False) -> None:
    (old_name,) = tables.execute("SELECT name FROM people WHERE id = ?", [person]).fetchone()
    tables.execute("UPDATE people SET name = ?, guessed = ? WHERE id = ?", (new_name, guessed, person))
    if new_name != old_name:
        # How RTTM spells a name depends on whether another differs from it only in underscores.
        fields = [rttm_field(each) if each else None for each in (old_name, new_name)]
        alike = tables.numbers(
            "SELECT id FROM people WHERE name NOT NULL AND replace(name, ' ', '_') IN (?, ?)", *fields
        )
        tables.mark_stale(people=[person, *alike])


def _log(
    tables: ArchiveTables, kind: CorrectionKind, person: int, other: int | None, recordings: Iterable[int] = ()
) -> int:
    """Before anything is changed, so that the row holds what undoing must restore."""
    pair = (person, other)
    before = tables.execute("SELECT id, name, guessed, confirmed FROM people WHERE id IN (?, ?)", pair).fetchall()
    tables.execute("UPDATE people SET confirmed = 1 WHERE id IN (?, ?)", pair)
    row = (kind, *pair, among(recordings), json.dumps(before, ensure_ascii=False))
    return tables.execute("INSERT INTO corrections VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid or 0


def _speaks(tables: ArchiveTables, person: int) -> bool:
    return bool(tables.value("SELECT EXISTS (SELECT 1 FROM clips WHERE person = ?)", person))


def _two_people(tables: ArchiveTables, label: str, other: str) -> tuple[int, int]:
    first, second = require_person(tables, label), require_person(tables, other)
    if first == second:
        raise UsageError(f"{label} and {other} are one person already.")
    return first, second


def checked_name(given: str) -> str:
    if label_number(tidy := tidy_name(given)) is not None:
        raise UsageError(
            f"{tidy} cannot be a name, since such labels are given out by number. To join two, merge them."
        )
    return tidy
