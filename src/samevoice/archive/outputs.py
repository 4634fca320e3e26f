"""The files of an archive's folder, which are all made from its index.

A file is replaced or deleted only if its digest is one that the index has recorded for it. A new digest is recorded
before the file is written and the old one dropped afterwards, so that a kill leaves no file of ours unaccounted for.
"""

import csv
import hashlib
import io
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from samevoice.archive.records import RecordingRow
from samevoice.archive.settling import result_of
from samevoice.archive.tables import ArchiveTables
from samevoice.diarization.results import default_label
from samevoice.formats.outputs import MediaLink, output_format
from samevoice.formats.rttm import rttm_speakers
from samevoice.formats.tables import path_cell, text_cell
from samevoice.speakers.store import VoiceStore
from samevoice.speakers.tables import AMONG, among
from samevoice.support.cancellation import check_cancelled
from samevoice.support.storage import file_sha256, replacing

SPEAKERS_FILE = "speakers.csv"
_RECORDINGS_AT_ONCE = 64
_DRAFTS = f".{'[0-9a-f]' * 12}.draft*"


def file_names(stem: str, formats: str) -> list[str]:
    return [stem + output_format(name).suffix for name in formats.split()]


def is_ours(tables: ArchiveTables, file: Path) -> bool:
    """Whether a file in the archive's folder is just as it was written."""
    return _digest(file) in _recorded(tables, file)


def write_files(store: VoiceStore[ArchiveTables], *, check_all: bool = False) -> list[Path]:
    """Bring the files up to date, with `check_all` also those that were deleted. Returns those left alone."""
    folder, left = store.path.parent, []
    with writing(folder):
        with store.transaction() as tables:
            rows = tables.execute(
                f"SELECT id, stem, formats, stale FROM recordings WHERE formats != '' AND stale >= {int(not check_all)}"
            ).fetchall()
        due = [
            recording
            for recording, stem, formats, stale in rows
            if stale or not all((folder / name).exists() for name in file_names(stem, formats))
        ]
        for first in range(0, len(due), _RECORDINGS_AT_ONCE):
            check_cancelled()
            left += _write_recordings(store, due[first : first + _RECORDINGS_AT_ONCE])
        check_cancelled()
        with store.transaction() as tables:
            listing = speakers_csv(_appearances(tables))
        return left + _replace(store, {SPEAKERS_FILE: listing})


def delete_files(store: VoiceStore[ArchiveTables], rows: Iterable[RecordingRow]) -> list[Path]:
    """Returns those left alone."""
    folder = store.path.parent
    with writing(folder):
        return _replace(store, {name: None for row in rows for name in file_names(row.stem, row.formats)})


def speakers_csv(rows: Iterable[tuple[str, str, float]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["speaker", "file", "seconds"])
    writer.writerows((text_cell(label), path_cell(path), f"{seconds:.2f}") for label, path, seconds in rows)
    return text.getvalue().encode(errors="backslashreplace")


def _appearances(tables: ArchiveTables) -> Iterator[tuple[str, str, float]]:
    rows = tables.execute(
        "SELECT person, name, path, sum(talk_ms) FROM clips c JOIN appearances ON clip = c.id "
        "JOIN recordings r ON r.id = c.recording JOIN people ON people.id = person "
        "WHERE person NOT NULL GROUP BY person, path ORDER BY person, path"
    )
    return ((name or default_label(person), os.fsdecode(path), talk / 1000) for person, name, path, talk in rows)


def _write_recordings(store: VoiceStore[ArchiveTables], recordings: list[int]) -> list[Path]:
    contents: dict[str, bytes | None] = {}
    with store.transaction() as tables:
        fields = rttm_speakers(name for (name,) in tables.execute("SELECT name FROM people WHERE name NOT NULL"))
        unlinked = set(tables.numbers("SELECT recording FROM appearances WHERE guess IS NULL").tolist())
        rows = [  # a first result waits for its labels, but an earlier one must show each change
            row
            for row in tables.recordings(f"id {AMONG}", among(recordings))
            if row.id not in unlinked or _recorded(tables, Path(f"{row.stem}.rttm"))
        ]
        stale = dict(tables.execute(f"SELECT id, stale FROM recordings WHERE id {AMONG}", [among(recordings)]))
        for row in rows:
            result, media = result_of(tables, row), MediaLink(row.origin.path, tables.folder)
            for name, file in zip(row.formats.split(), file_names(row.stem, row.formats), strict=True):
                shown = result.relabelled(fields) if name == "rttm" else result
                contents[file] = output_format(name).render(shown, media).encode()
    left = _replace(store, contents)
    blocked = {file.name for file in left}
    with store.transaction(write=True) as tables:  # whatever changed meanwhile stays stale, as does what was left
        done = [(row.id, stale[row.id]) for row in rows if blocked.isdisjoint(file_names(row.stem, row.formats))]
        tables.execute_many("UPDATE recordings SET stale = 0 WHERE id = ? AND stale = ?", done)
    return left


def _replace(store: VoiceStore[ArchiveTables], contents: Mapping[str, bytes | None]) -> list[Path]:
    """Write or, for None, delete each file that is absent or ours. Returns the others."""
    folder, digests, changed, left = store.path.parent, {}, [], []
    with store.transaction() as tables:
        for name, content in contents.items():
            file, wanted = folder / name, "" if content is None else hashlib.sha256(content).hexdigest()
            found, recorded = _digest(file), _recorded(tables, file)
            if found not in {wanted, "", *recorded}:
                left.append(file)
            elif found != wanted or recorded != {wanted}:
                digests[name] = wanted
                changed += [name] if found != wanted else []
    if digests:
        with store.transaction(write=True) as tables:
            tables.execute_many(
                "INSERT OR IGNORE INTO outputs VALUES (?, ?)", (row for row in digests.items() if row[1])
            )
        for name in changed:
            if (content := contents[name]) is None:
                (folder / name).unlink()
            else:
                with replacing(folder / name) as draft:
                    draft.write_bytes(content)
        with store.transaction(write=True) as tables:
            tables.execute_many("DELETE FROM outputs WHERE file = ? AND sha256 != ?", digests.items())
    return left


def _digest(file: Path) -> str | None:
    """Empty if nothing is there, and None for a link or a folder."""
    if not os.path.lexists(file):
        return ""
    return file_sha256(file) if file.is_file() and not file.is_symlink() else None


def _recorded(tables: ArchiveTables, file: Path) -> set[str]:
    return {sha256 for (sha256,) in tables.execute("SELECT sha256 FROM outputs WHERE file = ?", [file.name])}


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    with FileLock(folder / ".files.lock"):
        for draft in folder.glob(_DRAFTS):  # of a run that was killed; it may hold a name that is to be forgotten
            draft.unlink(missing_ok=True)
        yield
