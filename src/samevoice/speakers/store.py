"""A SQLite file of voices. Each transaction opens it anew, so any thread or process may call at any time."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from samevoice.scoring import Clips, Scorer
from samevoice.speakers.fit import Fit, current_fit, is_worth_saving, new_fit, save_fit
from samevoice.speakers.gallery import Gallery
from samevoice.speakers.model_record import ModelRecord
from samevoice.speakers.tables import SCHEMA_VERSION, VoiceTables
from samevoice.support.errors import InputError
from samevoice.support.versions import has_schema

Tables = TypeVar("Tables", bound=VoiceTables)

# A rollback journal is deleted at each commit, whereas a write-ahead log would keep old pages.
_SETTINGS = "PRAGMA synchronous = EXTRA; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY"
_WRITER_WAIT_SECONDS = 300
_READER_WAIT_SECONDS = 0.2  # to save what it has derived, which the next reader can also do


class VoiceStore(Generic[Tables]):
    def __init__(self, path: Path, kind: type[Tables]) -> None:
        self.path, self._kind = path, kind
        self._fit: Fit | None = None
        self._lock = threading.Lock()
        self._migrated_copies: dict[int, bytes] = {}

    def exists(self) -> bool:
        """A kill during the very first write leaves an empty file."""
        if not self.path.exists():
            return False
        with self._connected() as database:
            return bool(self._version(database))

    def model(self) -> ModelRecord | None:
        if not self.exists():
            return None
        with self.transaction() as tables:
            return tables.model()

    def holds_whole_clips(self) -> bool:
        """Whether most of its first clips were embedded with their pauses. Those to be compared then should be too."""
        if not self.exists():
            return False
        with self.transaction() as tables:
            return bool(tables.value("SELECT avg(whole) > 0.5 FROM (SELECT whole FROM clips LIMIT 1000)"))

    @contextmanager
    def transaction(
        self, *, write: bool = False, create: bool = False, wait: float = _WRITER_WAIT_SECONDS
    ) -> Iterator[Tables]:
        """All that the block changes is on disk when it ends, or none of it if it raises."""
        if create:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            # An existing file is left alone: closing it outside SQLite would drop the locks that other threads hold.
            with suppress(FileExistsError):
                self.path.touch(0o600, exist_ok=False)  # voiceprints are biometric data
        with self._connected(wait) as file, self._migrated(file, must_write=write or create) as database:
            tables = self._kind(database, self.path)
            database.execute("BEGIN IMMEDIATE" if write or create else "BEGIN")
            if not self._version(database):
                if not create:
                    raise self._kind.absent(self.path)
                self.path.chmod(0o600)  # the file may have been made empty by something else
                tables.create()
            yield tables
            database.execute("COMMIT")

    @contextmanager
    def searching(
        self, model: ModelRecord, base: Scorer, cohort: Clips | None = None
    ) -> Iterator[tuple[Tables, Gallery]]:
        """A reading transaction, with the store's people as a gallery. A cohort counts for this one alone."""
        with self.transaction() as tables:
            tables.check(model)
            fit = new_fit(tables, base, cohort) if cohort else self._current_fit(tables, base)
            must_save = not cohort and is_worth_saving(tables, fit)
            yield tables, Gallery(fit.scorer, fit.index, tables.clips_of)
        if must_save:
            with suppress(InputError, OSError), self.transaction(write=True, wait=_READER_WAIT_SECONDS) as tables:
                save_fit(tables, fit)  # unless the file is read-only or busy

    def gallery_of(self, tables: Tables, base: Scorer) -> Gallery:
        """For a writing transaction, before it changes anything."""
        fit = self._current_fit(tables, base)
        return Gallery(fit.scorer, fit.index, tables.clips_of)

    def scrub(self) -> None:
        """Rebuild the file: deletion zeroes a row, but not the copies that it left behind when pages were split."""
        self._fit = None
        with self._connected() as database:
            database.execute("VACUUM")

    def _current_fit(self, tables: Tables, base: Scorer) -> Fit:
        with self._lock:
            self._fit = current_fit(tables, base, self._fit)
            return self._fit

    def _version(self, database: sqlite3.Connection) -> int:
        """0 for an empty file."""
        if not has_schema(database, self.path, self._kind.application_id, SCHEMA_VERSION):
            return 0
        return int(database.execute("PRAGMA user_version").fetchone()[0])

    def _migrated(self, file: sqlite3.Connection, *, must_write: bool) -> AbstractContextManager[sqlite3.Connection]:
        """The file, migrated in one transaction if need be. One that cannot be written is read through a copy."""
        if self._version(file) != 1:
            return nullcontext(file)
        changed = self.path.stat().st_mtime_ns
        if must_write or changed not in self._migrated_copies:
            try:
                file.execute("BEGIN IMMEDIATE")
                if self._version(file) == 1:  # another process may have been quicker
                    self._kind(file, self.path).migrate()
                file.execute("COMMIT")
                file.execute("VACUUM")  # gives back the old tables' room
                return nullcontext(file)
            except sqlite3.OperationalError:
                file.rollback()
                if must_write:
                    raise
            with _in_memory(file.serialize()) as copy:
                if self._version(copy) == 1:
                    self._kind(copy, self.path).migrate()
                self._migrated_copies = {changed: copy.serialize()}
        return _in_memory(self._migrated_copies[changed])

    @contextmanager
    def _connected(self, wait: float = _WRITER_WAIT_SECONDS) -> Iterator[sqlite3.Connection]:
        if not self.path.exists():
            raise self._kind.absent(self.path)
        try:
            with closing(sqlite3.connect(os.fspath(self.path), timeout=wait, isolation_level=None)) as database:
                database.executescript(_SETTINGS)
                yield database
        except (sqlite3.Error, msgspec.DecodeError) as error:
            raise InputError(self._kind.unusable.format(path=self.path, cause=error)) from error


def _in_memory(content: bytes) -> AbstractContextManager[sqlite3.Connection]:
    database = sqlite3.connect(":memory:", isolation_level=None)
    database.deserialize(content)
    return closing(database)
