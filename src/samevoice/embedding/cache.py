"""Vectors kept by audio content and model, in one SQLite file. Its failures cost time and nothing else."""

import hashlib
import os
import sqlite3
import struct
import threading
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from samevoice.audio.samples import Audio, Segment, Source, opened
from samevoice.embedding.worker import Clip
from samevoice.scoring import Quality
from samevoice.support.errors import AudioError, UsageError
from samevoice.support.progress import log
from samevoice.support.storage import cache_folder

CODE_VERSION = 6
"""Raise it with any change to decoding, front ends, the speech check, windows or engines that changes a vector."""

_BLOCK_BYTES = 1 << 20
_PRUNED_SHARE = 0.9  # of the limit, so that the next run need not prune again
_HEADER = struct.Struct("<d?I")  # seconds, several voices, dimensions
_SCHEMA = """
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS clips (key BLOB UNIQUE NOT NULL, checksum INTEGER NOT NULL, clip BLOB NOT NULL);
"""


def cache_path() -> Path:
    return cache_folder() / "vectors" / "vectors.sqlite"


def clear() -> None:
    """Delete every cached vector."""
    for path in cache_path().parent.glob(f"{cache_path().name}*"):
        path.unlink(missing_ok=True)


def _limit_bytes() -> float:
    try:
        return float(os.environ.get("SAMEVOICE_CACHE_GB", "4")) * 1e9
    except ValueError:
        raise UsageError("SAMEVOICE_CACHE_GB must be a number of gigabytes.") from None


class VectorCache:
    """The cached clips of one recipe: a text that covers everything but the audio. Safe for threads and processes."""

    def __init__(self, recipe: str) -> None:
        self._recipe = f"{CODE_VERSION} {recipe}".encode()
        self._limit_bytes = _limit_bytes()
        self._lock = threading.Lock()
        self._database: sqlite3.Connection | None = None
        self._usable = True

    def keys(self, recordings: Iterable[Audio]) -> Iterator[bytes | AudioError]:
        """Each recording's key, or why it cannot be read. Neighbours that share a source have it read once."""
        spans = (audio if isinstance(audio, Segment) else Segment(audio) for audio in recordings)
        for _, (*segments,) in groupby(spans, source_identity):
            try:
                content = _digest(segments[0].source)
            except AudioError as error:
                yield from [error] * len(segments)
                continue
            for segment in segments:
                span = f"{segment.start:f} {np.inf if segment.end is None else segment.end:f} {segment.channel}"
                yield hashlib.sha256(self._recipe + content + span.encode()).digest()

    def get(self, key: bytes) -> Clip | None:
        for checksum, stored in self._execute("SELECT checksum, clip FROM clips WHERE key = ?", key):
            if isinstance(stored, bytes) and checksum == zlib.crc32(key + stored):
                seconds, several_voices, dimensions = _HEADER.unpack_from(stored)
                values = np.frombuffer(stored, "<f4", offset=_HEADER.size)
                return Clip(values[:dimensions], seconds, several_voices, Quality.of(values[dimensions:]))
        return None

    def put(self, key: bytes, clip: Clip) -> None:
        values = np.concatenate([clip.vector, clip.quality]).astype("<f4")
        stored = _HEADER.pack(clip.seconds, clip.several_voices, len(clip.vector)) + values.tobytes()
        self._execute("REPLACE INTO clips VALUES (?, ?, ?)", key, zlib.crc32(key + stored), stored)

    def close(self) -> None:
        """Drop the oldest vectors if the file is past its limit."""
        for size, first, last in self._execute(
            "SELECT page_count * page_size, (SELECT min(rowid) FROM clips), (SELECT max(rowid) FROM clips) "
            "FROM pragma_page_count, pragma_page_size"
        ):
            if size > self._limit_bytes and first:
                excess = 1 - _PRUNED_SHARE * self._limit_bytes / size
                self._execute("DELETE FROM clips WHERE rowid <= ?", first + excess * (last - first))
        with self._lock:
            self._usable = False
            if self._database:
                self._database.close()

    def _execute(self, statement: str, *values: object) -> list[Any]:
        with self._lock:
            if not self._usable:
                return []
            try:
                self._database = self._database or _connect()
                return self._database.execute(statement, values).fetchall()
            except (sqlite3.Error, OSError) as error:
                self._usable = False
                log.warning("Going on without the vector cache in %s (%s).", cache_path().parent, error)
                if type(error) is sqlite3.DatabaseError:  # damage, as against a full disk or a missing right
                    with suppress(OSError):
                        clear()
                return []


def source_identity(segment: Segment) -> str | int:
    """Equal for segments of one path or of one object."""
    return os.fspath(segment.source) if isinstance(segment.source, str | os.PathLike) else id(segment.source)


def _digest(source: Source) -> bytes:
    digest = hashlib.sha256()
    if isinstance(source, tuple):
        samples = np.ascontiguousarray(source[0])
        digest.update(f"{samples.dtype} {samples.shape} {source[1]}".encode())
        digest.update(samples.data)
    else:
        with opened(source) as file:
            while block := file.read(_BLOCK_BYTES):
                digest.update(block)
    return digest.digest()


def _connect() -> sqlite3.Connection:
    from filelock import FileLock

    cache_path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # voiceprints are biometric data
    # SQLite does not wait its turn when two runs switch a new file to WAL at once.
    with FileLock(cache_path().with_name("lock")):
        database = sqlite3.connect(cache_path(), timeout=60, isolation_level=None, check_same_thread=False)
        if not database.execute("SELECT 1 FROM sqlite_master").fetchall():
            database.executescript(_SCHEMA)
    database.execute("PRAGMA synchronous = NORMAL")
    return database
