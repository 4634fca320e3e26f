"""The audio and video files in a folder."""

import os
from collections.abc import Iterator

from samevoice.audio.containers import MEDIA_SUFFIXES
from samevoice.support.errors import first_few
from samevoice.support.progress import log
from samevoice.support.storage import PathLike

# What usually lies beside recordings, and so goes unremarked.
_COMPANION_SUFFIXES = frozenset(
    ".csv .eaf .jpg .json .jsonl .lab .md .npy .pdf .png .rttm .sqlite .srt .textgrid .tsv .txt .uem .vtt .xml".split()  # noqa: SIM905
)


def media_files(folder: PathLike) -> list[str]:
    """The audio and video files under a folder, sorted, without hidden ones."""
    found, others = [], []
    for parent, name in _files(folder):
        if is_media(name):
            found.append(os.path.join(parent, name))  # noqa: PTH118 - pathlib is five times slower
        elif not name.startswith(".") and _suffix(name) not in _COMPANION_SUFFIXES:
            others.append(name)
    if others:
        log.info("Passed over in %s, as not named like audio or video: %s.", folder, first_few(sorted(others)))
    return sorted(found, key=lambda path: path.replace(os.sep, "\0"))


def is_media(name: str) -> bool:
    return not name.startswith(".") and _suffix(name) in MEDIA_SUFFIXES


def _files(folder: PathLike) -> Iterator[tuple[str, str]]:
    visited = set()
    for parent, folders, files in os.walk(folder, onerror=_raise, followlinks=True):
        real = os.path.realpath(parent)
        # A link back to a folder already seen would never end.
        folders[:] = [] if real in visited else sorted(name for name in folders if not name.startswith("."))
        if real not in visited:
            yield from ((parent, name) for name in files)
        visited.add(real)


def _suffix(name: str) -> str:
    return name[name.rfind(".") :].lower()


def _raise(error: OSError) -> None:
    raise error
