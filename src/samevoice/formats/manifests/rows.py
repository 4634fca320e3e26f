"""What every kind of list comes down to: rows as it writes them, and then recordings."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from samevoice.audio.samples import Audio, Segment, Source
from samevoice.support.storage import PathLike

SPAN_SUFFIX = re.compile(r"@[\d.]+-[\d.]*(?::\d+)?\Z")
"""What follows the path in the name of a segment without an id, as in talk.wav@1.5-3."""


@dataclass(frozen=True, slots=True)
class Recording:
    """One row of input."""

    name: str
    """What outputs call it: its id in a manifest, or else its path as the user gave it, or else its row number."""
    audio: Audio
    speaker: str | None = None
    id: str | None = None
    """The list's own id. It differs from `name` only for a plain wav.scp, whose rows go by their paths."""

    @property
    def file(self) -> PathLike | None:
        """The file that holds it, or None for audio in memory."""
        source = self.audio.source if isinstance(self.audio, Segment) else self.audio
        return source if isinstance(source, str | os.PathLike) else None


class ListedRow(NamedTuple):
    path: str
    """As written. It is empty in a list of labels alone, and may be for audio in memory."""
    id: str | None = None
    speaker: str | None = None
    start: float = 0
    end: float | None = None
    channel: int | None = None
    in_memory: Source | None = None


def recordings_of(rows: Sequence[ListedRow], folders: Sequence[PathLike], *, by_id: bool = True) -> list[Recording]:
    """A relative path starts at the first of the folders in which it exists."""

    @cache
    def located(written: str) -> str:
        if len(folders) == 1:
            return locate(written, folders[0])
        places = [locate(written, folder) for folder in folders]
        return next(filter(os.path.exists, places), places[0])

    uses = Counter(row.path for row in rows)
    recordings = []
    for row in rows:
        name = row.path
        audio: Audio = row.in_memory or (row.path and located(row.path))
        if row.start or row.end is not None or row.channel is not None:
            audio = Segment(row.in_memory or located(row.path), row.start, row.end, row.channel)
            if name and (row.start or uses[name] > 1):
                name += span_suffix(audio)
        recordings.append(
            Recording((by_id and row.id) or name, audio, row.speaker and _one_spelling(row.speaker), row.id)
        )
    return recordings


def _one_spelling(speaker: str) -> str:
    """Split accents and odd spaces, which nobody can see, must not make two speakers of one."""
    return " ".join(unicodedata.normalize("NFC", speaker).split())


def span_suffix(segment: Segment) -> str:
    start, end = ("" if time is None else f"{time:f}".rstrip("0").rstrip(".") for time in (segment.start, segment.end))
    return f"@{start}-{end}" + ("" if segment.channel is None else f":{segment.channel}")


def locate(written: str, folder: PathLike) -> str:
    """Where a path written in a list points, allowing for Windows' backslashes and macOS's split accents."""
    literal = os.path.join(folder, written)  # noqa: PTH118 - pathlib is five times slower, and lists are long
    if written.isascii() and "\\" not in written:
        return literal
    forward = written.replace("\\", "/")
    spellings = (written, forward, unicodedata.normalize("NFC", forward), unicodedata.normalize("NFD", forward))
    return next((str(path) for text in spellings if os.path.exists(path := Path(folder, text))), literal)  # noqa: PTH110
