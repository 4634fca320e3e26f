"""An archive's people and recordings, as they are shown."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from samevoice.archive.records import RecordingRow
from samevoice.archive.tables import ArchiveTables
from samevoice.diarization.results import default_label
from samevoice.speakers.tables import AMONG, among

_SAMPLES = 3
_IN_USE = "clips c JOIN appearances a ON clip = c.id"


@dataclass(frozen=True, slots=True)
class Excerpt:
    """A stretch to listen to, in seconds."""

    stem: str
    file: str
    start: float
    end: float


@dataclass(frozen=True, slots=True)
class Person:
    id: str
    """Such as speaker-7. It stands for them also after they are named, and never for anyone else."""
    label: str
    guessed: bool
    """Whether the name comes from a library's match, rather than from a person."""
    recordings: int
    seconds: float
    samples: list[Excerpt]


@dataclass(frozen=True, slots=True)
class ArchivedRecording:
    stem: str
    file: str
    seconds: float
    speakers: dict[str, float]
    """Seconds of talk, by label."""
    missing: bool
    """Whether the file is no longer there."""
    sample: Excerpt | None = None
    """Of the person whose recordings were asked for."""


class Totals(NamedTuple):
    people: int
    recordings: int
    seconds: float


def totals(tables: ArchiveTables) -> Totals:
    people = tables.value("SELECT count(DISTINCT person) FROM clips")
    return Totals(people, *tables.execute("SELECT count(*), total(seconds) FROM recordings").fetchone())


def people(
    tables: ArchiveTables, among_people: Sequence[int] | None = None, limit: int | None = None, offset: int = 0
) -> list[Person]:
    """Those in the most recordings first."""
    chosen = "? NOT NULL" if among_people is None else f"person {AMONG}"
    rows = tables.execute(
        f"SELECT person, name, guessed, count(DISTINCT c.recording), sum(talk_ms) FROM {_IN_USE} "
        f"JOIN people ON people.id = person WHERE {chosen} "
        "GROUP BY person ORDER BY 4 DESC, 5 DESC, person LIMIT ? OFFSET ?",
        (among(among_people or ()), -1 if limit is None else limit, offset),
    ).fetchall()
    best = tables.execute(
        "SELECT person, clip FROM (SELECT person, clip, row_number() OVER (PARTITION BY person "
        f"ORDER BY sample_end_ms - sample_start_ms DESC, clip) AS place FROM {_IN_USE} WHERE person {AMONG}) "
        f"WHERE place <= {_SAMPLES}",
        [among(row[0] for row in rows)],
    ).fetchall()
    found, samples = excerpts(tables, [clip for _, clip in best]), defaultdict(list)
    for person, clip in best:
        samples[person].append(found[clip])
    return [
        Person(
            default_label(person),
            name or default_label(person),
            bool(name and guessed),
            count,
            talk / 1000,
            samples[person],
        )
        for person, name, guessed, count, talk in rows
    ]


def people_matching(tables: ArchiveTables, text: str) -> list[int]:
    """Those with the text in their name or number label, in any case."""
    rows, wanted = tables.execute("SELECT id, ifnull(name, '') FROM people"), text.casefold()
    return [person for person, name in rows if wanted in name.casefold() or wanted in default_label(person)]


def excerpts(tables: ArchiveTables, clips: Sequence[int]) -> dict[int, Excerpt]:
    """By clip: the start of its longest turn."""
    query = f"SELECT clip, recording, sample_start_ms, sample_end_ms FROM appearances WHERE clip {AMONG}"
    rows = tables.execute(query, [among(clips)]).fetchall()
    files = {
        row.id: (row.stem, row.origin.path) for row in tables.recordings(f"id {AMONG}", among({row[1] for row in rows}))
    }
    return {clip: Excerpt(*files[recording], start / 1000, end / 1000) for clip, recording, start, end in rows}


def recordings(
    tables: ArchiveTables, person: int | None, find: str, limit: int | None, offset: int
) -> list[ArchivedRecording]:
    """Everyone's or one person's, by stem."""
    theirs = "id IN (SELECT recording FROM clips WHERE person = ?)" if person else "? IS NULL"
    rows, wanted = (
        tables.execute(f"SELECT id, stem FROM recordings WHERE {theirs} ORDER BY stem_key", [person]),
        find.casefold(),
    )
    chosen = [recording for recording, stem in rows if wanted in stem.casefold()][offset:][:limit]
    return described(tables, tables.recordings(f"id {AMONG} ORDER BY stem_key", among(chosen)), person)


def described(
    tables: ArchiveTables, rows: Sequence[RecordingRow], person: int | None = None
) -> list[ArchivedRecording]:
    talk, sample_clips = defaultdict[int, dict[str, float]](dict), {}
    for recording, speaker, name, milliseconds, clip in tables.execute(
        f"SELECT a.recording, person, name, sum(talk_ms), min(clip) FROM {_IN_USE} JOIN people ON people.id = person "
        f"WHERE a.recording {AMONG} GROUP BY 1, 2 ORDER BY 5",
        [among(row.id for row in rows)],
    ):
        talk[recording][name or default_label(speaker)] = milliseconds / 1000
        if speaker == person:
            sample_clips[recording] = clip
    samples = excerpts(tables, list(sample_clips.values()))
    return [
        ArchivedRecording(
            row.stem,
            row.origin.path,
            row.seconds,
            talk[row.id],
            is_missing(row),
            samples.get(sample_clips.get(row.id, 0)),
        )
        for row in rows
    ]


def is_missing(row: RecordingRow) -> bool:
    """A vector that came without a file has none to miss."""
    return bool(row.origin.stamp) and not os.path.exists(row.origin.path)  # noqa: PTH110
