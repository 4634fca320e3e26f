"""The SQLite file in which an archive keeps its recordings, their voices, and the people whose voices they are."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from samevoice.diarization.results import Diarization, Speaker, default_label
from samevoice.formats.transcripts import Cue
from samevoice.metrics.diarization import Turn
from samevoice.scoring import Quality
from samevoice.speakers.model_record import ModelRecord
from samevoice.support.arrays import Floats, Ints
from samevoice.support.errors import InputError
from samevoice.support.versions import has_schema, matrix_of_blobs

FILE_NAME = "index.sqlite"
SCHEMA_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"SVix")
_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {SCHEMA_VERSION};
CREATE TABLE archive (model TEXT);
INSERT INTO archive VALUES (NULL);
CREATE TABLE people (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT);
CREATE TABLE recordings (
    stem TEXT PRIMARY KEY, path BLOB, stamp TEXT, sha256 TEXT, settings TEXT, formats TEXT, stale INTEGER,
    seconds REAL, detector TEXT, transcript BLOB);
CREATE TABLE voices (
    id INTEGER PRIMARY KEY, stem TEXT REFERENCES recordings ON DELETE CASCADE, person INTEGER REFERENCES people,
    seconds REAL, measures BLOB, vector BLOB);
CREATE INDEX voices_by_stem ON voices (stem);
CREATE INDEX voices_by_person ON voices (person);
CREATE TABLE turns (voice INTEGER PRIMARY KEY REFERENCES voices ON DELETE CASCADE, milliseconds BLOB);
COMMIT;
"""


@dataclass(frozen=True, slots=True)
class Entry:
    """What is known of a recording besides its speakers."""

    stem: str
    """Of its output files. It never changes."""
    path: str
    stamp: str
    """Size and time of change: while they stay the same, the file is not read again."""
    sha256: str
    settings: str
    formats: str = "rttm"
    stale: bool = True
    """Whether its output files have yet to be written."""


class Voices(NamedTuple):
    """A row for each speaker of each recording."""

    ids: Ints
    people: Ints
    seconds: Floats
    measures: Floats
    vectors: Floats


class Index:
    """Each method changes the file whole or not at all."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._execute = database.execute

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Inside it, what is read does not change, whatever another run writes."""
        with self._database:
            self._execute("BEGIN")
            yield

    def model(self) -> ModelRecord | None:
        """None while the index is empty."""
        row = self._execute("SELECT model FROM archive, recordings LIMIT 1").fetchone()
        return msgspec.json.decode(row[0], type=ModelRecord) if row else None

    def remember(self, model: ModelRecord) -> None:
        with self._database:
            self._execute("UPDATE archive SET model = ?", [msgspec.json.encode(model)])

    def entries(self) -> list[Entry]:
        rows = self._execute("SELECT stem, path, stamp, sha256, settings, formats, stale FROM recordings ORDER BY path")
        return [Entry(stem, os.fsdecode(path), *rest) for stem, path, *rest in rows]

    def put(self, entry: Entry, result: Diarization, people: Sequence[int | None]) -> list[int]:
        """Store a recording in place of its former self. Each speaker without a person becomes a new one."""
        with self._database:
            same_audio = "SELECT max(transcript) FROM recordings WHERE stem = ? AND sha256 = ?"
            (transcript,) = self._execute(same_audio, (entry.stem, entry.sha256)).fetchone()
            self._execute("DELETE FROM recordings WHERE stem = ?", [entry.stem])
            row = (*_row(entry), result.seconds, result.detector, transcript)
            self._execute("INSERT INTO recordings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
            ids = [person or self._insert("INSERT INTO people DEFAULT VALUES") for person in people]
            for speaker, person in zip(result.speakers, ids, strict=True):
                arrays = (np.asarray(speaker.measures, "<f4").tobytes(), speaker.vector.astype("<f4").tobytes())
                values = (entry.stem, person, speaker.seconds, *arrays)
                voice = self._insert("INSERT INTO voices VALUES (NULL, ?, ?, ?, ?, ?)", *values)
                spans = np.array([turn[:2] for turn in result.turns if turn.speaker == speaker.label])
                self._execute(
                    "INSERT INTO turns VALUES (?, ?)", (voice, (spans * 1000).round().astype("<u4").tobytes())
                )
        return ids

    def update(self, entries: Iterable[Entry]) -> None:
        columns = "stem = ?1, path = ?2, stamp = ?3, sha256 = ?4, settings = ?5, formats = ?6, stale = ?7"
        with self._database:
            self._database.executemany(f"UPDATE recordings SET {columns} WHERE stem = ?1", map(_row, entries))

    def attach(self, stem: str, transcript: Sequence[Cue]) -> None:
        with self._database:
            stored = msgspec.json.encode(transcript)
            self._execute("UPDATE recordings SET transcript = ?, stale = 1 WHERE stem = ?", (stored, stem))

    def remove(self, stem: str) -> None:
        with self._database:
            self._execute("DELETE FROM recordings WHERE stem = ?", [stem])

    def forget_the_absent(self) -> None:
        """Drop the people who no longer speak anywhere. Their numbers are not used again."""
        with self._database:
            self._execute("DELETE FROM people WHERE id NOT IN (SELECT person FROM voices)")

    def labels(self) -> dict[int, str]:
        """By person: the name, or else the number as a label."""
        return {person: name or default_label(person) for person, name in self._execute("SELECT * FROM people")}

    def rename(self, names: Mapping[int, str | None]) -> None:
        with self._database:
            for person, name in names.items():
                if self._execute(
                    "UPDATE people SET name = ?1 WHERE id = ?2 AND name IS NOT ?1", (name, person)
                ).rowcount:
                    stems = "SELECT stem FROM voices WHERE person = ?"
                    self._execute(f"UPDATE recordings SET stale = 1 WHERE stem IN ({stems})", [person])

    def voices(self) -> Voices:
        rows = self._execute("SELECT id, person, seconds, measures, vector FROM voices").fetchall()
        ids, people, seconds, measures, vectors = ([row[column] for row in rows] for column in range(5))
        return Voices(
            np.array(ids, np.int64),
            np.array(people, np.int64),
            np.array(seconds, np.float32),
            matrix_of_blobs(measures),
            matrix_of_blobs(vectors),
        )

    def appearances(self) -> list[tuple[int, str, float]]:
        """Person, path and seconds, by person and then by path."""
        rows = self._execute("SELECT person, path, v.seconds FROM voices v JOIN recordings USING (stem) ORDER BY 1, 2")
        return [(person, os.fsdecode(path), seconds) for person, path, seconds in rows]

    def turns_of(self, voice: int) -> tuple[str, list[Turn]]:
        """The path of the voice's recording, and its turns there."""
        path, person, name, stored = self._execute(
            "SELECT path, person, name, milliseconds FROM voices JOIN recordings USING (stem) "
            "JOIN people ON people.id = person JOIN turns ON voice = voices.id WHERE voices.id = ?",
            [voice],
        ).fetchone()
        label = name or default_label(person)
        spans = np.frombuffer(stored, "<u4").reshape(-1, 2) / 1000
        return os.fsdecode(path), [Turn(start, end, label) for start, end in spans.tolist()]

    def result(self, stem: str) -> Diarization:
        query = "SELECT seconds, detector, transcript FROM recordings WHERE stem = ?"
        if not (row := self._execute(query, [stem]).fetchone()):
            raise InputError(f"The index has no recording called {stem}.")
        seconds, detector, transcript = row
        turns, speakers = [], []
        query = "SELECT id, seconds, vector, measures FROM voices WHERE stem = ? ORDER BY id"
        for voice, talk, vector, measures in self._execute(query, [stem]).fetchall():
            turns += self.turns_of(voice)[1]
            speakers.append(
                Speaker(
                    turns[-1].speaker, talk, matrix_of_blobs([vector])[0], Quality.of(matrix_of_blobs([measures])[0])
                )
            )
        cues = transcript and msgspec.json.decode(transcript, type=list[Cue])
        return Diarization(stem, seconds, sorted(turns), speakers, detector, cues)

    def _insert(self, statement: str, *values: object) -> int:
        return self._execute(statement, values).lastrowid or 0


def has_index(folder: Path) -> bool:
    """A kill at the very start of the first run leaves an empty file."""
    return (folder / FILE_NAME).is_file() and (folder / FILE_NAME).stat().st_size > 0


@contextmanager
def open_index(folder: Path, *, create: bool = False) -> Iterator[Index]:
    path = folder / FILE_NAME
    if create:
        path.touch(0o600)  # voiceprints are biometric data
    elif not has_index(folder):
        raise InputError(f"{folder} holds no index: `samevoice diarize INPUT -o {folder}` makes one.")
    try:
        with closing(sqlite3.connect(path, timeout=300)) as database:
            database.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
            if not has_schema(database, path, _APPLICATION_ID, SCHEMA_VERSION):
                database.executescript(_SCHEMA)
            yield Index(database)
    except (sqlite3.Error, msgspec.DecodeError) as error:
        raise InputError(f"{path} cannot be used: {error}. If it is damaged, delete it and diarize again.") from error


def _row(entry: Entry) -> tuple[object, ...]:
    stem, path, *rest = astuple(entry)
    return stem, os.fsencode(path), *rest
