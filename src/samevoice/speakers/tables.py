"""The tables that a library and an archive share: people, and the clips of their voices."""

import json
import secrets
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

import msgspec
import numpy as np

from samevoice.scoring import Clips, Quality
from samevoice.speakers.gallery import PeopleClips
from samevoice.speakers.model_record import ModelRecord
from samevoice.support.arrays import Ints
from samevoice.support.errors import InputError
from samevoice.support.text import encodable
from samevoice.support.versions import matrix_of_blobs

SCHEMA_VERSION = 2
_SCHEMA = """
CREATE TABLE store (model TEXT, epoch TEXT NOT NULL, revision INTEGER NOT NULL DEFAULT 0);
CREATE TABLE people (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT UNIQUE,
    confirmed INTEGER NOT NULL DEFAULT 0,  -- a person, rather than the machine, said who this is
    revision INTEGER NOT NULL DEFAULT 0);  -- of the store, when their clips last changed
CREATE INDEX people_by_revision ON people (revision);
CREATE TABLE clips (
    id INTEGER PRIMARY KEY,
    person INTEGER REFERENCES people,  -- NULL while the clip takes no part in searches
    recording INTEGER,  -- clips of one recording are of different people
    source TEXT NOT NULL,
    added TEXT DEFAULT CURRENT_TIMESTAMP,
    whole INTEGER NOT NULL,  -- embedded with its pauses, by --whole or by version 1
    measures BLOB NOT NULL,
    vector BLOB NOT NULL);  -- empty for someone who is never heard alone
CREATE INDEX clips_by_person ON clips (person, recording);
CREATE TABLE fit (basis BLOB, scorer BLOB, clips INTEGER, fitted INTEGER, indexed INTEGER);
CREATE TABLE search_index (people BLOB, codes BLOB)
"""
_ROWS_AT_ONCE = 20_000
AMONG = "IN (SELECT value FROM json_each(?))"
"""With `among(numbers)` as its value: a list of any length in one parameter."""


class Revision(NamedTuple):
    epoch: str
    """Changes when something is erased, so that nothing derived from it is kept."""
    number: int
    """How many clips have been added, moved or removed."""


class VoiceTables(ABC):
    """One transaction. Each kind of file adds its own tables and queries."""

    application_id: ClassVar[int]
    schema: ClassVar[str] = ""
    unusable: ClassVar[str]
    """The message for a file that SQLite refuses, with {path} and {cause}."""

    def __init__(self, database: sqlite3.Connection, path: Path) -> None:
        self.execute, self.execute_many = database.execute, database.executemany
        self.path = path

    @staticmethod
    @abstractmethod
    def absent(path: Path) -> InputError: ...

    @abstractmethod
    def migrate(self) -> None:
        """From version 1."""

    def create(self) -> None:
        for statement in f"{_SCHEMA}; {self.schema}".split(";"):
            self.execute(statement)
        self.execute(f"PRAGMA application_id = {self.application_id}")
        self.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
        self.execute("INSERT INTO store (epoch) VALUES (?)", [secrets.token_hex(8)])

    def model(self) -> ModelRecord | None:
        (stored,) = self.execute("SELECT model FROM store").fetchone()
        return msgspec.json.decode(stored, type=ModelRecord) if stored else None

    def check(self, model: ModelRecord) -> None:
        if own := self.model():
            own.check(model, self.path)

    def remember(self, model: ModelRecord) -> None:
        """Note the store's model, or where it is now."""
        self.check(model)
        self.execute("UPDATE store SET model = ?", [msgspec.json.encode(model).decode()])

    def revision(self) -> Revision:
        return Revision(*self.execute("SELECT epoch, revision FROM store").fetchone())

    def value(self, query: str, *values: object) -> int:
        """The one number that a query gives; 0 for NULL."""
        return int(self.execute(query, values).fetchone()[0] or 0)

    def numbers(self, query: str, *values: object) -> Ints:
        """The first column of a query."""
        return np.array([row[0] for row in self.execute(query, values)], np.int64)

    def person_called(self, name: str) -> int | None:
        return self.value("SELECT max(id) FROM people WHERE name = ?", name) or None

    def new_person(self, name: str | None = None, *, confirmed: bool = False) -> int:
        return self.execute("INSERT INTO people (name, confirmed) VALUES (?, ?)", (name, confirmed)).lastrowid or 0

    def set_name(self, person: int, name: str | None) -> None:
        self.execute("UPDATE people SET name = ? WHERE id = ?", (name, person))

    def add_clips(
        self,
        clips: Clips,
        *,
        whole: bool,
        person: int | None = None,
        recordings: Sequence[int | None] = (),
        sources: Sequence[str] = (),
    ) -> range:
        """Returns the clips' ids."""
        first = self.value("SELECT max(id) FROM clips") + 1
        ids, heard = range(first, first + len(clips)), np.count_nonzero(clips.vectors, axis=1).tolist()
        measures, vectors = np.asarray(clips.quality, "<f4"), np.asarray(clips.vectors, "<f4")
        self.execute_many(
            "INSERT INTO clips (id, person, recording, source, whole, measures, vector) VALUES (?, ?, ?, ?, ?, ?, ?)",
            zip(
                ids,
                [person] * len(ids),
                recordings or [None] * len(ids),
                map(encodable, sources or [""] * len(ids)),
                [whole] * len(ids),
                (row.tobytes() for row in measures),
                (row.tobytes() if is_heard else b"" for row, is_heard in zip(vectors, heard, strict=True)),
                strict=True,
            ),
        )
        self._touch([person] * len(ids))
        return ids

    def move_clips(self, people: dict[int, int | None]) -> None:
        """Give each clip, by its id, to another person."""
        before = self.execute(f"SELECT id, person FROM clips WHERE id {AMONG}", [among(people)]).fetchall()
        moves = [(people[clip], clip, person) for clip, person in before if person != people[clip]]
        self.execute_many("UPDATE clips SET person = ? WHERE id = ?", (move[:2] for move in moves))
        self._touch([move[0] for move in moves] + [move[2] for move in moves])

    def remove_clips(self, ids: Iterable[int]) -> None:
        removed = [among(ids)]
        self._touch([person for (person,) in self.execute(f"SELECT person FROM clips WHERE id {AMONG}", removed)])
        self.execute(f"DELETE FROM clips WHERE id {AMONG}", removed)

    def erase_derived(self) -> None:
        """The adapted scorer and the search index. Both are made anew when next needed."""
        self.execute("DELETE FROM fit")
        self.execute("DELETE FROM search_index")
        self.execute("UPDATE store SET epoch = ?", [secrets.token_hex(8)])

    def clips_of(self, people: Iterable[int]) -> PeopleClips:
        return self.clips_where(f"person {AMONG}", among(people))

    def examples_of(self, people: Ints) -> tuple[Clips, Ints]:
        """What the scorer is to learn from of these people, and whose each clip is."""
        theirs = self.clips_of(people)
        return theirs.clips, theirs.people

    def clips_where(self, condition: str, *values: object) -> PeopleClips:
        """Those that meet an SQL condition and have a vector. A clip without a person has -1."""
        cursor = self.execute(
            f"SELECT id, ifnull(person, -1), vector, measures FROM clips WHERE length(vector) AND {condition}", values
        )
        batches = [
            (np.array(ids, np.int64), np.array(people, np.int64), matrix_of_blobs(vectors), matrix_of_blobs(measures))
            for rows in iter(lambda: cursor.fetchmany(_ROWS_AT_ONCE), [])
            for ids, people, vectors, measures in [map(list, zip(*rows, strict=True))]
        ]
        if not batches:
            nobody = np.empty(0, np.int64)
            return PeopleClips(nobody, nobody, Clips(np.empty((0, 0), np.float32), Quality.typical(0)))
        ids, people, vectors, measures = map(np.concatenate, zip(*batches, strict=True))
        return PeopleClips(ids, people, Clips(vectors, Quality.of(measures)))

    def _touch(self, people: list[int | None]) -> None:
        if changed := [person for person in people if person is not None]:
            self.execute("UPDATE store SET revision = revision + ?", [len(changed)])
            latest = "(SELECT revision FROM store)"
            self.execute(f"UPDATE people SET revision = {latest} WHERE id {AMONG}", [among(set(changed))])


def among(numbers: Iterable[int]) -> str:
    return json.dumps(list(map(int, numbers)))
