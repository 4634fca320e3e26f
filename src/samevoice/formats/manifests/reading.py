"""Which kind a list is, and where its paths start."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

from samevoice.audio.samples import Audio
from samevoice.formats.manifests.columns import record_rows, table_rows
from samevoice.formats.manifests.json_lines import json_records
from samevoice.formats.manifests.kaldi import KALDI_FILES, SEGMENTS, WAV_SCP, kaldi_rows
from samevoice.formats.manifests.lhotse import is_lhotse, lhotse_rows, recordings_beside
from samevoice.formats.manifests.rows import Recording, recordings_of
from samevoice.support.storage import PathLike

_JSON_SUFFIXES = (".json", ".jsonl")
_SUFFIXES = (".csv", ".tsv", ".txt", ".scp", *_JSON_SUFFIXES)


@dataclass(frozen=True)
class Manifest:
    """The path of a list with how to read it. It goes wherever the path would."""

    path: PathLike
    _: KW_ONLY
    path_column: str | None = None
    speaker_column: str | None = None
    root: PathLike | None = None
    """Where its relative paths start."""

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __str__(self) -> str:
        return os.fspath(self.path)


def is_manifest(given: PathLike) -> bool:
    """Whether the path is a list or a Kaldi data folder, rather than audio or a folder of it."""
    path = Path(given)
    if path.is_dir():
        return (path / WAV_SCP).is_file()
    return path.name in KALDI_FILES or _suffix(path) in _SUFFIXES


def read_manifest(
    given: PathLike, root: PathLike | None = None, *, utterances: bool = True, needs_audio: bool = True
) -> list[Recording]:
    """The list's recordings. No audio is opened. A file of no other kind is read as a table.

    Without `utterances`, Kaldi's segments and lhotse's supervisions give their whole recordings. Without
    `needs_audio`, a list of labels alone is read too.
    """
    manifest = given if isinstance(given, Manifest) else Manifest(given)
    path, root = Path(manifest), manifest.root or root
    columns = manifest.path_column, manifest.speaker_column
    # Kaldi, lhotse and NeMo write paths that start where they were run.
    folders: list[PathLike] = [root] if root else [path if path.is_dir() else path.parent, ""]
    if scp := _kaldi_scp(path):
        rows = kaldi_rows(scp, utterances=utterances, needs_audio=needs_audio)
        is_plain_scp = path == scp and not (scp.name == WAV_SCP and scp.with_name(SEGMENTS).is_file() and utterances)
        return recordings_of(rows, folders, by_id=not is_plain_scp)
    if _suffix(path) in _JSON_SUFFIXES:
        records = json_records(path)
        if records and is_lhotse(records[0][1]) and not manifest.path_column:
            return recordings_of(lhotse_rows(path, records, utterances=utterances), folders)
        return recordings_of(list(record_rows(records, *columns, needs_audio=needs_audio)), folders)
    rows, is_common_voice = table_rows(path, *columns, needs_audio=needs_audio)
    clips = Path(folders[0], "clips")
    return recordings_of(rows, [clips if is_common_voice and clips.is_dir() else folders[0]])


def read_records(
    records: Iterable[Mapping[Any, Any]], root: PathLike | None = None, *, needs_audio: bool = True
) -> list[Recording]:
    """The same for rows in memory. Their relative paths start at `root` or at the working folder."""
    placed = ((f"Row {number}", record) for number, record in enumerate(records))
    return recordings_of(list(record_rows(placed, needs_audio=needs_audio)), [root or ""])


def audio_by_id(scp: PathLike, root: PathLike | None = None) -> dict[str, Audio]:
    """What a trial list's names may stand for: the recordings of an scp, and the segments of its Kaldi folder."""
    file = _kaldi_scp(Path(scp)) or Path(scp)
    rows = [row for cut in (False, True) for row in kaldi_rows(file, utterances=cut, needs_audio=True)]
    return {each.name: each.audio for each in recordings_of(rows, [root] if root else [file.parent, ""])}


def files_beside(given: PathLike) -> list[Path]:
    """The other files that are read with this list."""
    path = Path(given)
    if scp := _kaldi_scp(path):
        return [scp.with_name(name) for name in KALDI_FILES]
    recordings = recordings_beside(path) if _suffix(path) in _JSON_SUFFIXES else None
    return [recordings] if recordings else []


def _kaldi_scp(path: Path) -> Path | None:
    if path.is_dir():
        return path / WAV_SCP
    if path.name in KALDI_FILES:
        return path.with_name(WAV_SCP)
    return path if _suffix(path) == ".scp" else None


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix
