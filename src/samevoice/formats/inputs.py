"""What INPUT means: files, folders and lists, expanded to one recording per row."""

import os
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, cast

import numpy as np

from samevoice.audio.samples import Audio, is_rereadable, opened
from samevoice.formats.tables import read_table
from samevoice.support.errors import InputError, UsageError
from samevoice.support.storage import PathLike
from samevoice.support.text import read_text

Inputs = Audio | Iterable[Audio]
"""One recording, a folder, a CSV or a wav.scp; or several of those."""

MEDIA_SUFFIXES = frozenset(
    """.3gp .aac .ac3 .aif .aifc .aiff .amr .ape .au .avi .caf .flac .flv .m2ts .m4a .m4b .m4v .mka .mkv .mov .mp2
    .mp3 .mp4 .mpeg .mpg .mts .mxf .oga .ogg .ogv .opus .sph .w64 .wav .wave .weba .webm .wma .wmv .wv""".split()  # noqa: SIM905
)
TABLE_SUFFIXES = (".csv", ".tsv", ".txt")


@dataclass(frozen=True, slots=True)
class Recording:
    """One row of input: its path as the user gave it (or its row number), and the audio itself."""

    name: str
    audio: Audio


def expand(inputs: Inputs | Iterable[Recording], root: PathLike | None = None) -> list[Recording]:
    """The recordings that the inputs name, in order. A list's relative paths start at `root` or at its folder."""
    recordings: list[Recording] = []
    files_seen: set[int] = set()
    for source in _as_list(inputs):
        if isinstance(source, Recording):
            recordings.append(source)
        elif isinstance(source, str | os.PathLike):
            recordings.extend(_expand_path(os.fspath(source), root))
        elif isinstance(source, bytes | tuple):
            recordings.append(Recording(str(len(recordings)), source))
        elif hasattr(source, "read"):
            # Two threads must not share one file's position.
            in_place = is_rereadable(source) and id(source) not in files_seen
            files_seen.add(id(source))
            recordings.append(Recording(str(len(recordings)), source if in_place else _content(source)))
        else:
            raise UsageError("Audio is a path, bytes, a binary file, or an array with its rate: (samples, 16000).")
    if not recordings:
        raise InputError("The input names no recordings.")
    return recordings


def files_read(inputs: Inputs, recordings: Iterable[Recording]) -> list[PathLike]:
    """Every path behind the inputs, lists included: what an output must not replace."""
    sources = [*_as_list(inputs), *(recording.audio for recording in recordings)]
    return [source for source in sources if isinstance(source, str | os.PathLike)]


def locate(written: str, folder: PathLike) -> str:
    """Where a path written in a list points, allowing for Windows' backslashes and macOS's split accents."""
    literal = os.path.join(folder, written)  # noqa: PTH118 - pathlib is five times slower, and lists are long
    if written.isascii() and "\\" not in written:
        return literal
    forward = written.replace("\\", "/")
    spellings = (written, forward, unicodedata.normalize("NFC", forward), unicodedata.normalize("NFD", forward))
    return next((str(path) for text in spellings if os.path.exists(path := Path(folder, text))), literal)  # noqa: PTH110


def media_files(folder: PathLike) -> list[str]:
    """The audio and video files under a folder, sorted, without hidden ones."""
    found, visited = [], set()
    for parent, folders, files in os.walk(folder, onerror=_raise, followlinks=True):
        real = os.path.realpath(parent)
        # A link back to a folder already seen would never end.
        folders[:] = [] if real in visited else sorted(name for name in folders if not name.startswith("."))
        if real not in visited:
            found += [os.path.join(parent, name) for name in files if is_media(name)]  # noqa: PTH118
        visited.add(real)
    return sorted(found, key=lambda path: path.replace(os.sep, "\0"))


def _content(file: BinaryIO) -> bytes:
    with opened(file) as readable:
        return readable.read()


def _raise(error: OSError) -> None:
    raise error


def is_media(name: str) -> bool:
    return not name.startswith(".") and name[name.rfind(".") :].lower() in MEDIA_SUFFIXES


def _as_list(inputs: Inputs | Iterable[Recording]) -> list[Audio | Recording]:
    array_with_rate = isinstance(inputs, tuple) and len(inputs) == 2 and isinstance(inputs[1], int | np.integer)
    if array_with_rate or isinstance(inputs, str | bytes | os.PathLike | np.ndarray) or hasattr(inputs, "read"):
        return [cast(Audio, inputs)]
    return list(cast(Iterable[Audio], inputs))


def _expand_path(given: str, root: PathLike | None) -> list[Recording]:
    path = Path(given)
    if path.is_dir():
        if not (files := media_files(given)):
            raise InputError(f"{given} holds no audio or video files.")
        return [Recording(file, file) for file in files]
    if path.suffix.lower() in TABLE_SUFFIXES:
        names = read_table(path, ["filepath"])["filepath"]
    elif path.suffix.lower() == ".scp":
        names = [file for _, file in read_scp(path)]
    else:
        return [Recording(given, given)]
    return [Recording(name, locate(name, root or path.parent)) for name in names]


def read_scp(path: PathLike) -> Iterator[tuple[str, str]]:
    """Each utterance's name and path, as written in a Kaldi wav.scp."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        fields = line.strip().split(maxsplit=1)
        if len(fields) == 1:
            raise InputError(f"{path}, line {number}: expected an utterance name and a path.")
        if fields and fields[1].endswith("|"):
            raise InputError(f"{path}, line {number}: piped commands are never run. List the audio file itself.")
        if fields:
            yield fields[0], fields[1]
