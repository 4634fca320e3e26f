"""An archive's index: the shared tables of voices, with recordings, turns and corrections beside them."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

import msgspec
import numpy as np

from samevoice.archive import spans
from samevoice.archive.records import Appearance, Method, Origin, RecordingRow
from samevoice.archive.spans import Spans
from samevoice.archive.speech import Speech, pack, unpack
from samevoice.archive.stems import stem_key
from samevoice.diarization.results import default_label
from samevoice.formats.transcripts import Cue
from samevoice.scoring import Clips, Quality
from samevoice.scoring.groups import sample_rows
from samevoice.speakers import UnknownNameError
from samevoice.speakers.tables import AMONG, VoiceTables, among
from samevoice.support.arrays import Ints
from samevoice.support.errors import InputError
from samevoice.support.text import encodable

FILE_NAME = "index.sqlite"
_SAMPLE_MS = 10_000
_MOST_SPEAKERS_WITH_TURNS = 3000
_MOST_TURNS_EACH = 8
_SCHEMA = """
ALTER TABLE people ADD COLUMN guessed INTEGER NOT NULL DEFAULT 0;
CREATE TABLE archive (
    home BLOB,  -- where the folder was when the paths were noted
    regrouped INTEGER NOT NULL,  -- how many appearances there were when all were last linked anew
    migrated INTEGER NOT NULL);  -- people up to this number come from version 1
INSERT INTO archive VALUES (NULL, 0, 0);
CREATE TABLE recordings (
    id INTEGER PRIMARY KEY AUTOINCREMENT, stem TEXT, path BLOB, part TEXT, stamp TEXT, sha256 TEXT,
    detector TEXT, channels TEXT, least INTEGER, most INTEGER, has_own_count INTEGER,
    formats TEXT, seconds REAL, detector_name TEXT, stem_key TEXT,
    relative_path BLOB,  -- from the archive's folder
    stale INTEGER NOT NULL DEFAULT 0,  -- changes that its output files have yet to show
    erased BLOB);  -- when forgotten people speak
CREATE INDEX recordings_by_stem ON recordings (stem_key);
CREATE INDEX recordings_by_path ON recordings (path, part);
CREATE INDEX recordings_by_content ON recordings (sha256, part);
CREATE INDEX recordings_with_files ON recordings (stale) WHERE formats != '';
CREATE TABLE transcripts (recording INTEGER PRIMARY KEY, cues BLOB);
CREATE TABLE appearances (
    clip INTEGER PRIMARY KEY, recording INTEGER, guess INTEGER, since INTEGER, layer INTEGER, is_covered INTEGER,
    remainder_of INTEGER, talk_ms INTEGER, sample_start_ms INTEGER, sample_end_ms INTEGER);
CREATE INDEX appearances_by_recording ON appearances (recording);
CREATE INDEX unlinked_appearances ON appearances (recording) WHERE guess IS NULL;
CREATE TABLE turns (clip INTEGER PRIMARY KEY, milliseconds BLOB, vectors BLOB);
CREATE TABLE corrections (
    id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT, person INTEGER, other INTEGER, recordings TEXT, before TEXT);
CREATE TABLE outputs (file TEXT, sha256 TEXT, PRIMARY KEY (file, sha256)) WITHOUT ROWID
"""
_RECORDING_COLUMNS = (
    "id, stem, path, part, stamp, sha256, detector, channels, least, most, has_own_count, formats, seconds, "
    "detector_name, relative_path"
)


class ArchiveTables(VoiceTables):
    application_id = int.from_bytes(b"SVix")
    schema = _SCHEMA
    unusable = (
        "{path} cannot be used: {cause}. If it is damaged, restore it from a backup, or delete it and start again."
    )

    @staticmethod
    def absent(path: Path) -> InputError:
        return InputError(f"{path.parent} holds no index: `samevoice diarize INPUT -o {path.parent}` makes one.")

    @property
    def folder(self) -> str:
        return os.path.abspath(self.path.parent)  # noqa: PTH100 - a link keeps its own name

    def migrate(self) -> None:
        from samevoice.archive.version1 import migrate

        migrate(self)

    def labels(self, people: Iterable[int]) -> dict[int, str]:
        """By person: the name, or else the number as a label."""
        rows = self.execute(f"SELECT id, name FROM people WHERE id {AMONG}", [among(people)])
        return {person: name or default_label(person) for person, name in rows}

    def label(self, person: int) -> str:
        return self.labels([person])[person]

    def recordings(self, condition: str, *values: object) -> list[RecordingRow]:
        """Those that meet an SQL condition, each with the path where its file is now."""
        found = self.execute(f"SELECT {_RECORDING_COLUMNS} FROM recordings WHERE {condition}", values).fetchall()
        has_moved = bool(found) and self.has_moved()
        return [
            RecordingRow(row[0], row[1], self._located(row[2:6], row[14], has_moved), Method(*row[6:10]), *row[10:14])
            for row in found
        ]

    def recording(self, name: str | os.PathLike[str]) -> RecordingRow:
        """By its stem, its file's path, or the end of that path if no other has it."""
        name, path = os.fspath(name), os.path.abspath(name)  # noqa: PTH100
        ending = os.fsencode(os.sep + name)
        found = (
            self.recordings("stem_key = ? AND stem = ?", stem_key(name), encodable(name))
            or self.recordings("path = ?", os.fsencode(path))
            or self.recordings("relative_path = ?", self.relative(path))
            or self.recordings("stem_key = ?", stem_key(name))
            or self.recordings("substr(path, ?) = ?", -len(ending), ending)
        )
        if len(found) > 1:
            raise UnknownNameError(f"The archive has several recordings called {name}: give the stem of one.")
        if not found:
            raise UnknownNameError(f"The archive has no recording called {name}.")
        return found[0]

    def has_moved(self) -> bool:
        return not self.value("SELECT home = ? FROM archive", os.fsencode(self.folder))

    def relative(self, path: str) -> bytes | None:
        with suppress(ValueError):  # on another drive
            return os.fsencode(os.path.relpath(path, self.folder).replace(os.sep, "/"))
        return None

    def save_recordings(self, rows: Sequence[RecordingRow]) -> None:
        """Each under its id, which may be new."""
        columns = f"{_RECORDING_COLUMNS}, stem_key".split(", ")
        self.execute_many(
            f"INSERT INTO recordings ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))}) ON CONFLICT (id) "
            f"DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in columns[1:])}, stale = stale + 1",
            map(self._columns_of, rows),
        )

    def new_recording_ids(self) -> "count[int]":
        return count(self.value("SELECT max(seq) FROM sqlite_sequence WHERE name = 'recordings'") + 1)

    def mark_stale(self, *, recordings: Iterable[int] = (), people: Iterable[int] = ()) -> None:
        theirs = f"SELECT recording FROM clips WHERE person {AMONG} UNION SELECT value FROM json_each(?)"
        update = f"UPDATE recordings SET stale = stale + 1 WHERE id IN ({theirs}) AND +formats != ''"
        self.execute(update, (among(people), among(recordings)))

    def erased(self, recording: int) -> Spans:
        return spans.of_blob(self.execute("SELECT erased FROM recordings WHERE id = ?", [recording]).fetchone()[0])

    def set_erased(self, recording: int, erased: Spans) -> None:
        self.execute("UPDATE recordings SET erased = ? WHERE id = ?", (spans.to_blob(erased) or None, recording))

    def transcript(self, recording: int) -> list[Cue] | None:
        row = self.execute("SELECT cues FROM transcripts WHERE recording = ?", [recording]).fetchone()
        return msgspec.json.decode(row[0], type=list[Cue]) if row else None

    def appearances(self, recording: int) -> list[Appearance]:
        return list(self.appearances_where("a.recording = ?", recording))

    def appearances_where(self, condition: str, *values: object) -> Iterable[Appearance]:
        rows = self.execute(
            "SELECT milliseconds, vectors, vector, measures, whole, guess, since, layer, is_covered, remainder_of, "
            "clip, person FROM appearances a JOIN clips ON clips.id = clip JOIN turns USING (clip) "
            f"WHERE {condition} ORDER BY clip",
            values,
        )
        for stored_turns, packed, stored_vector, measures, whole, *rest in rows.fetchall():
            turns, vector = spans.of_blob(stored_turns), np.frombuffer(stored_vector, "<f4")
            quality = Quality.of(np.frombuffer(measures, "<f4"))
            yield Appearance(Speech(turns, unpack(packed, len(turns), len(vector)), vector, quality, whole), *rest)

    def examples_of(self, people: Ints) -> tuple[Clips, Ints]:
        """Single turns too: a query is as short as those, and how a person's turns differ shows what to ignore."""
        theirs = self.clips_of(people)
        parts, owners = [theirs.clips], [theirs.people]
        sample = among(theirs.ids[sample_rows(len(theirs.ids), _MOST_SPEAKERS_WITH_TURNS)])
        for each in self.appearances_where(f"clip {AMONG} AND length(vectors)", sample):
            if len(heard := each.speech.heard_turns) > 1:
                parts.append(each.speech.turn_clips[heard[sample_rows(len(heard), _MOST_TURNS_EACH)]])
                owners.append(np.full(len(parts[-1]), each.person))
        return Clips.join(parts), np.concatenate(owners)

    def add_appearance(self, recording: int, new: Appearance) -> None:
        """It has no person until it is settled."""
        speech = new.speech
        (clip,) = self.add_clips(speech.clip, whole=speech.whole, recordings=[recording])
        start, end = speech.turns[spans.lengths(speech.turns).argmax()].tolist()
        times = (spans.total(speech.turns), start, min(end, start + _SAMPLE_MS))
        row = (clip, recording, new.guess, new.since, new.layer, new.is_covered, new.remainder_of, *times)
        self.execute("INSERT INTO appearances VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        self.execute(
            "INSERT INTO turns VALUES (?, ?, ?)", (clip, spans.to_blob(speech.turns), pack(speech.turn_vectors))
        )

    def add_lone_clips(self, recordings: Sequence[int], clips: Clips, turns: Spans, *, whole: bool) -> None:
        """`add_appearance` for many new recordings of one turn each."""
        ids = self.add_clips(clips, whole=whole, recordings=recordings)
        self.execute_many(
            f"INSERT INTO appearances VALUES (?1, ?2, NULL, 0, 0, 0, NULL, ?4 - ?3, ?3, min(?4, ?3 + {_SAMPLE_MS}))",
            zip(ids, recordings, *turns.T.tolist(), strict=True),
        )
        self.execute_many("INSERT INTO turns VALUES (?, ?, x'')", zip(ids, map(spans.to_blob, turns), strict=True))

    def remove_appearances(self, removed: Iterable[Appearance]) -> None:
        clips = [each.clip for each in removed]
        self.remove_clips(clips)
        for table in ("appearances", "turns"):
            self.execute(f"DELETE FROM {table} WHERE clip {AMONG}", [among(clips)])

    def _columns_of(self, row: RecordingRow) -> tuple[object, ...]:
        path, relative = os.fsencode(row.origin.path), self.relative(row.origin.path) if row.origin.stamp else None
        rest = (row.has_own_count, row.formats, row.seconds, row.detector_name, relative, stem_key(row.stem))
        return row.id, row.stem, path, *row.origin[1:], *row.method, *rest

    def _located(self, stored: tuple[bytes, str, str, str], relative: bytes | None, has_moved: bool) -> Origin:
        """A file of the same size in the same place beside the archive is taken to have moved with it."""
        origin = Origin(os.fsdecode(stored[0]), *stored[1:])
        if relative and (has_moved or not os.path.exists(origin.path)):  # noqa: PTH110
            beside = os.path.normpath(Path(self.folder, os.fsdecode(relative)))
            with suppress(OSError):
                if origin.stamp.startswith(f"{Path(beside).stat().st_size} "):
                    return origin._replace(path=beside)
        return origin
