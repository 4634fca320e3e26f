"""Which of a run's inputs the index already holds, which have moved or been renamed, and which have changed."""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from samevoice.archive.records import Origin, RecordingRow
from samevoice.archive.tables import ArchiveTables
from samevoice.audio.samples import Segment, opened
from samevoice.formats.inputs import Recording
from samevoice.speakers.store import VoiceStore
from samevoice.support.cancellation import check_cancelled
from samevoice.support.errors import AudioError, UsageError
from samevoice.support.progress import log, progress
from samevoice.support.storage import file_sha256


class Arrival(NamedTuple):
    """One input of a run."""

    name: str
    """As it was given, unless another input has that name."""
    origin: Origin
    id: str | None = None
    """Its id in a manifest."""


def examine(store: VoiceStore[ArchiveTables], recordings: Sequence[Recording]) -> tuple[list[Arrival], dict[str, str]]:
    """Each distinct input that can be read, and the cause for each other. Unchanged files are not read."""
    places: dict[tuple[str, str], Recording] = {}
    for recording in recordings:
        places.setdefault(_place(recording), recording)
    with store.transaction() as tables:
        query = "SELECT stamp, sha256 FROM recordings WHERE path = ?"
        paths = {path for path, _ in places}
        digests = {(path, row[0]): row[1] for path in paths for row in tables.execute(query, [os.fsencode(path)])}
    arrivals, skipped, names = [], {}, set()
    with progress("Looking for changes", len(places)) as advance:
        for (path, part), recording in places.items():
            check_cancelled()
            advance(1)
            names.add(name := path + part if recording.name in names else recording.name)
            try:
                with opened(path) as file:
                    stamp = stamp_of(os.fstat(file.fileno()))
                    digests[path, stamp] = digests.get((path, stamp)) or file_sha256(path)
            except AudioError as error:
                skipped[name] = str(error)
            else:
                arrivals.append(Arrival(name, Origin(path, part, stamp, digests[path, stamp]), recording.id))
    return arrivals, skipped


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def recognise(tables: ArchiveTables, origins: Sequence[Origin]) -> list[RecordingRow | None]:
    """The stored recording that each input is, or is a changed version of. Their new places are noted."""
    at_path = [_first(tables, "path = ? AND part = ?", os.fsencode(each.path), each.part) for each in origins]
    same = {place: row for place, row in enumerate(at_path) if row and row.origin.sha256 == origins[place].sha256}
    displaced = {row.id for place, row in enumerate(at_path) if row and place not in same}
    taken = {row.id for row in same.values()}
    for place, origin in enumerate(origins):
        if place not in same:
            copies = tables.recordings("sha256 = ? AND part = ?", origin.sha256, origin.part)
            homeless = [row for row in copies if row.id in displaced or not os.path.lexists(row.origin.path)]
            if homeless := [row for row in homeless if row.id not in taken]:
                same[place] = max(homeless, key=lambda row: Path(row.origin.path).name == Path(origin.path).name)
                taken.add(same[place].id)

    known, moved = [row if row and row.id not in taken else None for row in at_path], []
    for place, row in same.items():
        if other := known[place]:  # overwritten by another of the archive's files, to whose audio it must not point
            moved.append(replace(other, origin=other.origin._replace(path=f"{other.origin.path}.replaced")))
        known[place] = here = replace(row, origin=origins[place])
        moved += [here] if here != row else []
    tables.save_recordings(moved)
    return known


def follow_move(tables: ArchiveTables) -> None:
    """If the archive has moved, note the new paths of the recordings that moved with it."""
    if tables.has_moved():
        rows = tables.recordings("relative_path NOT NULL")
        update = "UPDATE recordings SET path = ?1, stale = stale + 1 WHERE id = ?2 AND path != ?1"
        tables.execute_many(update, ((os.fsencode(row.origin.path), row.id) for row in rows))
        tables.execute("UPDATE archive SET home = ?", [os.fsencode(tables.folder)])


def deleted(rows: Iterable[RecordingRow], removed_folders: Sequence[Path]) -> list[RecordingRow]:
    """Those whose files are gone from a folder that is there. An unplugged disk leaves no folder, or an empty one."""
    gone, unreachable = [], set()
    for row in rows:
        path = Path(row.origin.path)
        if row.origin.stamp and not os.path.lexists(path):
            if _is_in_use(path.parent) or any(map(path.is_relative_to, removed_folders)):
                gone.append(row)
            else:
                unreachable.add(path.parent)
    for folder in sorted(unreachable):
        log.warning(
            "Kept the results of %s, which is missing or empty: its disk may be unplugged. "
            "If it was deleted on purpose, give it as --prune-under.",
            folder,
        )
    return gone


def _is_in_use(folder: Path) -> bool:
    try:
        return os.access(folder, os.X_OK) and any(not entry.name.startswith(".") for entry in folder.iterdir())
    except OSError:
        return False


def _first(tables: ArchiveTables, condition: str, *values: object) -> RecordingRow | None:
    return next(iter(tables.recordings(f"{condition} ORDER BY stamp = '', id DESC", *values)), None)


def _place(recording: Recording) -> tuple[str, str]:
    source, part = recording.audio, ""
    if isinstance(source, Segment):
        part = json.dumps([source.start, source.end, source.channel])
        source = source.source
    if not isinstance(source, str | os.PathLike):
        raise UsageError("An archive holds files. For audio in memory, call `diarize`, or give `index` its vectors.")
    return os.path.abspath(source), part  # noqa: PTH100 - a link keeps its own name
