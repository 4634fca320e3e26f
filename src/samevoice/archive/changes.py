"""What a run has to do: which of its inputs the index already holds, which have moved, and which have changed."""

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from samevoice.archive.index import Entry
from samevoice.archive.outputs import Stems
from samevoice.audio.samples import opened
from samevoice.diarization.results import FORMATS
from samevoice.formats.inputs import Recording
from samevoice.support.cancellation import check_cancelled
from samevoice.support.errors import AudioError, UsageError
from samevoice.support.progress import progress
from samevoice.support.storage import file_sha256


@dataclass
class Changes:
    """Each is keyed by the input's name as it was given, and a repeated input is there once."""

    entries: dict[str, Entry] = field(default_factory=dict)
    """Every readable input's entry, as it will be after the run."""
    to_diarize: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)


def find_changes(recordings: list[Recording], known: list[Entry], settings: str, formats: Iterable[str]) -> Changes:
    changes, stems = Changes(), Stems(entry.stem for entry in known)
    by_path = {entry.path: entry for entry in known}
    by_content = defaultdict(list)
    for entry in known:
        by_content[entry.sha256].append(entry)
    with progress("Looking for changes", len(recordings)) as advance:
        for path, name in _distinct_paths(recordings).items():
            check_cancelled()
            advance(1)
            old = by_path.get(path)
            try:
                with opened(path) as file:
                    status = os.fstat(file.fileno())
                    stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
                    sha256 = old.sha256 if old and old.stamp == stamp else file_sha256(path)
            except AudioError as error:
                changes.skipped[name] = str(error)
                continue
            old = old or _take_moved(by_content[sha256], path)
            wanted = {"rttm", *formats, *(old.formats.split() if old else ())}
            stem = old.stem if old else stems.take(Path(path))
            entry = Entry(stem, path, stamp, sha256, settings, " ".join(each for each in FORMATS if each in wanted))
            if old and (old.sha256, old.settings) == (sha256, settings):
                entry = replace(entry, stale=old.stale or old.formats != entry.formats)
            else:
                changes.to_diarize.append(name)
            changes.entries[name] = entry
    return changes


def _distinct_paths(recordings: list[Recording]) -> dict[str, str]:
    names: dict[str, str] = {}
    taken = set()
    for recording in recordings:
        if not isinstance(recording.audio, str | os.PathLike):
            raise UsageError("An archive holds files. For audio in memory, call `diarize`.")
        path = os.path.abspath(recording.audio)  # noqa: PTH100 - a link keeps its own name
        # Two lists may give one name to different files.
        taken.add(names.setdefault(path, path if recording.name in taken else recording.name))
    return names


def _take_moved(same_content: list[Entry], path: str) -> Entry | None:
    """The entry of a file with this name and content that is no longer where it was."""
    for entry in same_content:
        if Path(entry.path).name == Path(path).name and not Path(entry.path).exists():
            same_content.remove(entry)
            return entry
    return None
