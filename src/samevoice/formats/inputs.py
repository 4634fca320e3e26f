"""What INPUT and labels mean: files, folders, lists and rows in memory, expanded to one recording per row."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from samevoice.audio.samples import Audio, Segment, checked, is_rereadable, opened
from samevoice.formats.folders import is_media, media_files
from samevoice.formats.manifests import (
    Manifest,
    Recording,
    files_beside,
    is_manifest,
    locate,
    read_manifest,
    read_records,
)
from samevoice.formats.manifests.rows import span_suffix
from samevoice.support.errors import InputError
from samevoice.support.storage import PathLike

__all__ = [
    "Inputs",
    "Manifest",
    "Recording",
    "expand",
    "files_read",
    "is_media",
    "locate",
    "media_files",
    "read_labelled",
]


class DataFrame(Protocol):
    """Of pandas, Polars or Arrow."""

    @property
    def columns(self) -> Any: ...


Inputs = Audio | DataFrame | Mapping[str, Any] | Iterable[Audio | Mapping[str, Any]]
"""One recording, a folder, a list, a data frame, or a row such as Hugging Face's; or several of those."""


def expand(
    inputs: Inputs | Iterable[Recording], root: PathLike | None = None, *, utterances: bool = True
) -> list[Recording]:
    """The recordings that the inputs name, in order. A list's relative paths start at `root` or at its folder.

    Without `utterances`, Kaldi's segments and lhotse's supervisions give their whole recordings.
    """
    recordings = _recordings(inputs, root, utterances=utterances, needs_audio=True)
    if not recordings:
        raise InputError(f"{_called(inputs, 'The input')} names no recordings.")
    return [each if each.name else replace(each, name=str(row)) for row, each in enumerate(recordings)]


def read_labelled(
    labels: Inputs | Iterable[Recording], root: PathLike | None = None, *, needs_audio: bool = True
) -> list[Recording]:
    """Like `expand`, where some of the recordings must have a speaker.

    Without `needs_audio`, the labels may have no paths, and even no ids: such a row's audio or name is empty.
    """
    if needs_audio:
        recordings = expand(labels, root)
    elif isinstance(labels, str | os.PathLike) and not Path(labels).is_dir():
        recordings = read_manifest(labels, root, needs_audio=False)
    else:
        recordings = _recordings(labels, root, utterances=True, needs_audio=False)
    if not any(recording.speaker for recording in recordings):
        column = (isinstance(labels, Manifest) and labels.speaker_column) or "speaker_id"
        raise InputError(
            f"{_called(labels, 'The list')} names no speakers: it has no '{column}' column, or that is empty. Name the "
            "column with --speaker-column, or give a folder for each speaker, Kaldi's utt2spk or lhotse's supervisions."
        )
    return recordings


def files_read(inputs: Inputs | Iterable[Recording], recordings: Iterable[Recording]) -> list[PathLike]:
    """Every path behind the inputs, lists included: what an output must not replace."""
    given = _paths(inputs if isinstance(inputs, list | tuple) else [inputs])
    beside = [file for path in given for file in files_beside(path)]
    return [*given, *beside, *dict.fromkeys(each.file for each in recordings if each.file is not None)]


def _recordings(inputs: Any, root: PathLike | None, *, utterances: bool, needs_audio: bool) -> list[Recording]:
    sources = list(_sources(inputs))
    # lhotse's recordings, given with their supervisions, are read through those.
    read_with_others = {file for path in _paths(sources) for file in files_beside(path) if "recordings" in file.name}
    recordings: list[Recording] = []
    contents: dict[int, bytes] = {}
    for are_rows, run in groupby(sources, lambda source: isinstance(source, Mapping)):
        if are_rows:
            recordings += read_records(run, root, needs_audio=needs_audio)
            continue
        for source in run:
            if isinstance(source, Recording):
                recordings.append(source)
            elif not isinstance(source, str | os.PathLike):
                recordings.append(_of_audio(checked(source), contents))
            elif is_manifest(source):
                if Path(source) not in read_with_others:
                    recordings += read_manifest(source, root, utterances=utterances, needs_audio=needs_audio)
            else:
                recordings += _of_path(os.fspath(source))
    return recordings


def _sources(inputs: Any) -> Iterator[Any]:
    """Each input apart, with a data frame as its rows."""
    is_array_with_rate = (
        isinstance(inputs, tuple) and len(inputs) == 2 and isinstance(inputs[1], int | float | np.number)
    )
    is_one = is_array_with_rate or isinstance(inputs, str | bytes | np.ndarray | Mapping) or hasattr(inputs, "read")
    for source in [inputs] if is_one or hasattr(inputs, "columns") or not isinstance(inputs, Iterable) else inputs:
        yield from _frame_rows(source) if hasattr(source, "columns") else [source]


def _frame_rows(frame: Any) -> Any:
    for method in ("to_dicts", "to_pylist"):  # Polars and Arrow
        if hasattr(frame, method):
            return getattr(frame, method)()
    return frame.to_dict("records")


def _of_path(given: str) -> list[Recording]:
    """A file, or a folder's files. The speaker is the first folder below it."""
    if not Path(given).is_dir():
        return [Recording(given, given)]
    if not (files := media_files(given)):
        raise InputError(f"{given} holds no audio or video files.")
    below = (file.removeprefix(given).lstrip(os.sep).partition(os.sep) for file in files)
    return [Recording(file, file, first if rest else None) for file, (first, _, rest) in zip(files, below, strict=True)]


def _of_audio(audio: Audio, contents: dict[int, bytes]) -> Recording:
    """Audio in memory has no name, so it goes by its row number. `contents` has the open files that were met before."""
    source = audio.source if isinstance(audio, Segment) else audio
    if isinstance(source, str | os.PathLike):
        return Recording(os.fspath(source) + (span_suffix(audio) if isinstance(audio, Segment) else ""), audio)
    if isinstance(source, bytes | tuple):
        return Recording("", audio)
    # Two threads must not share one file's position, so only its first use may read it in place.
    if id(source) not in contents and source is audio and is_rereadable(source):
        contents[id(source)] = b""
        return Recording("", source)
    if not contents.get(id(source)):
        with opened(source) as readable:
            contents[id(source)] = readable.read()
    content = contents[id(source)]
    return Recording("", replace(audio, source=content) if isinstance(audio, Segment) else content)


def _paths(sources: Iterable[object]) -> list[PathLike]:
    return [source for source in sources if isinstance(source, str | os.PathLike)]


def _called(inputs: object, otherwise: str) -> str:
    return os.fspath(inputs) if isinstance(inputs, str | os.PathLike) else otherwise
