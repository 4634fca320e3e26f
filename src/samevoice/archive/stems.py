"""The names of a recording's output files."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import chain, count
from pathlib import Path

from samevoice.formats.rttm import rttm_field
from samevoice.support.storage import file_sha256
from samevoice.support.terminal import printable

_LONGEST_STEM_BYTES = 220


class Stems:
    """Hands out stems that differ even in RTTM, and where a file system ignores case."""

    def __init__(self, is_taken: Callable[[str], bool]) -> None:
        self._is_taken = is_taken
        self._given: set[str] = set()
        self._numbers: dict[str, Iterator[int]] = defaultdict(lambda: count(2))

    def take(self, path: str, name: str | None = None) -> str:
        """The name or the file's stem if it is free, or else with its folder's name before it, or a number after it."""
        folder, file = os.path.split(path)
        own = name or os.path.splitext(file)[0]  # noqa: PTH122 - pathlib is slow, and clips are many
        candidates = chain(
            map(safe_stem, [own, f"{os.path.basename(folder)}-{own}"][: 2 if folder else 1]),  # noqa: PTH119
            (f"{safe_stem(own)}-{next(self._numbers[own])}" for _ in count()),
        )
        stem = next(
            each for each in candidates if (key := stem_key(each)) not in self._given and not self._is_taken(key)
        )
        self._given.add(stem_key(stem))
        return stem


def safe_stem(text: str) -> str:
    """The text as part of a file's name, which stays inside its folder on any system."""
    unsafe = r'[/\\:*?"<>|]' if os.name == "nt" else r"[/\\]"
    return re.sub(unsafe, "_", printable(text)).encode()[:_LONGEST_STEM_BYTES].decode(errors="ignore")


def stem_key(stem: str) -> str:
    # The txt file of "a.labels" would be the Audacity file of "a".
    return unicodedata.normalize("NFC", rttm_field(stem)).casefold().removesuffix(".labels")


def free_path(folder: Path, stem: str, suffix: str, sha256: str) -> Path:
    """Where a file with that digest can be written with no loss: a number follows the stem if another is there."""
    paths = (folder / f"{stem}{f'-{number}' if number > 1 else ''}{suffix}" for number in count(1))
    return next(path for path in paths if not os.path.lexists(path) or (path.is_file() and file_sha256(path) == sha256))
