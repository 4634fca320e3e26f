"""The library's SQLite file. Each operation opens it anew, so any thread or process may call at any time."""

import hashlib
import os
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from samevoice.speakers.model_record import ModelRecord
from samevoice.support.arrays import Floats
from samevoice.support.errors import InputError
from samevoice.support.storage import PathLike, check_output, replacing
from samevoice.support.text import encodable
from samevoice.support.versions import has_schema, matrix_of_blobs, to_json

SCHEMA_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"SVlb")
_SCHEMA = (
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {SCHEMA_VERSION}",
    "CREATE TABLE library (model TEXT NOT NULL, epoch TEXT NOT NULL)",
    """CREATE TABLE clips (
        id INTEGER PRIMARY KEY, name TEXT NOT NULL, source TEXT NOT NULL, enrolled TEXT DEFAULT CURRENT_TIMESTAMP,
        digest BLOB NOT NULL, measures BLOB NOT NULL, vector BLOB NOT NULL, UNIQUE (name, digest))""",
)
# A rollback journal is deleted at each commit, whereas a write-ahead log would keep old pages.
_SETTINGS = "PRAGMA synchronous = EXTRA; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY"


class UnknownNameError(InputError, LookupError):
    """Nobody of that name is in the library, or there is no library yet."""


class Revision(NamedTuple):
    """Within an epoch clips are only added, with rising ids."""

    epoch: str = ""
    last_id: int = 0


class Clips(NamedTuple):
    names: list[str]
    sources: list[str]
    times: list[str]
    vectors: Floats
    measures: Floats


class Store:
    """One transaction on a library's file."""

    def __init__(self, database: sqlite3.Connection, path: Path) -> None:
        self._execute = database.execute
        self._path = path

    def model(self) -> ModelRecord:
        return msgspec.json.decode(self._execute("SELECT model FROM library").fetchone()[0], type=ModelRecord)

    def remember(self, model: ModelRecord) -> None:
        """Note where the library's own model is now."""
        self.model().check(model, self._path)
        self._execute("UPDATE library SET model = ?", [msgspec.json.encode(model).decode()])

    def revision(self) -> Revision:
        return Revision(*self._execute("SELECT epoch, (SELECT ifnull(max(id), 0) FROM clips) FROM library").fetchone())

    def clips_of(self, name: str) -> Clips:
        return self._clips("WHERE name = ? ORDER BY id", name)

    def clips_changed_since(self, last_id: int) -> Clips:
        """Every clip of each name that has gained one."""
        if not last_id:
            return self._clips("")
        return self._clips("WHERE name IN (SELECT name FROM clips NOT INDEXED WHERE id > ?)", last_id)

    def add(self, name: str, source: str, vector: Floats, measures: Floats) -> bool:
        """False if the name already has this very clip."""
        stored = vector.astype("<f4").tobytes()
        row = (name, encodable(source), hashlib.sha256(stored).digest()[:12], measures.astype("<f4").tobytes(), stored)
        insert = "INSERT OR IGNORE INTO clips (name, source, digest, measures, vector) VALUES (?, ?, ?, ?, ?)"
        return bool(self._execute(insert, row).rowcount)

    def has(self, name: str) -> bool:
        return bool(self._execute("SELECT 1 FROM clips WHERE name = ?", [name]).fetchone())

    def require(self, name: str) -> None:
        if not self.has(name):
            raise UnknownNameError(f"Nobody called {name} is in {self._path}. `samevoice library list` has the names.")

    def move(self, old: str, new: str) -> None:
        self._execute("UPDATE OR REPLACE clips SET name = ? WHERE name = ?", [new, old])
        self._start_epoch()

    def delete(self, name: str) -> None:
        self._execute("DELETE FROM clips WHERE name = ?", [name])
        self._start_epoch()

    def _start_epoch(self) -> None:
        self._execute("UPDATE library SET epoch = ?", [secrets.token_hex(8)])

    def _clips(self, condition: str, *values: object) -> Clips:
        rows = self._execute(
            f"SELECT name, source, enrolled, vector, measures FROM clips {condition}", values
        ).fetchall()
        names, sources, times, vectors, measures = ([row[column] for row in rows] for column in range(5))
        return Clips(names, sources, times, matrix_of_blobs(vectors), matrix_of_blobs(measures))


def exists(path: Path) -> bool:
    """Whether a library has been made there. A kill during the first enrolment leaves an empty file."""
    if not path.exists():
        return False
    with _connected(path) as database:
        return has_schema(database, path, _APPLICATION_ID, SCHEMA_VERSION)


def require(path: Path) -> None:
    if not exists(path):
        raise _absent(path)


@contextmanager
def transaction(path: Path, *, write: bool = False, create_for: ModelRecord | None = None) -> Iterator[Store]:
    """All that the block changes is on disk when it ends, or none of it if it raises."""
    if create_for:
        path.parent.mkdir(parents=True, exist_ok=True)
        # An existing file is left alone: closing it outside SQLite would drop the locks that other threads hold.
        with suppress(FileExistsError):
            path.touch(0o600, exist_ok=False)
    with _connected(path) as database:
        database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        if not has_schema(database, path, _APPLICATION_ID, SCHEMA_VERSION):
            if not create_for:
                raise _absent(path)
            path.chmod(0o600)  # the file may have been made empty by something else; the journal takes its rights
            for statement in _SCHEMA:
                database.execute(statement)
            record = msgspec.json.encode(create_for).decode()
            database.execute("INSERT INTO library VALUES (?, ?)", [record, secrets.token_hex(8)])
        yield Store(database, path)
        database.execute("COMMIT")


def scrub(path: Path) -> None:
    """Rebuild the file: deletion zeroes a row, but not the copies that it left behind when pages were split."""
    with _connected(path) as database:
        database.execute("VACUUM")


def export(path: Path, output: PathLike, name: str | None) -> int:
    """Write everyone's clips, or one person's, as JSON. Returns how many."""
    check_output(output, [path])
    with transaction(path) as file:
        if name:
            file.require(name)
        model, clips = file.model(), file.clips_of(name) if name else file.clips_changed_since(0)
    keys = ("name", "source", "enrolled", "vector", "measures")
    rows = [dict(zip(keys, row, strict=True)) for row in zip(*clips, strict=True)]
    content = {"format_version": SCHEMA_VERSION, "model": model, "clips": rows}
    with replacing(output) as draft:
        draft.touch(0o600)
        draft.write_bytes(to_json(content))
        if Path(output).is_file():
            Path(output).chmod(0o600)  # its rights pass to the file that replaces it
    return len(rows)


@contextmanager
def _connected(path: Path) -> Iterator[sqlite3.Connection]:
    if not path.exists():
        raise _absent(path)
    try:
        with closing(sqlite3.connect(os.fspath(path), timeout=300, isolation_level=None)) as database:
            database.executescript(_SETTINGS)
            yield database
    except (sqlite3.Error, msgspec.DecodeError) as error:
        raise InputError(f"{path} cannot be used as a voice library: {error}.") from error


def _absent(path: Path) -> UnknownNameError:
    return UnknownNameError(f"There is no voice library at {path}: `samevoice enroll NAME AUDIO` starts one.")
