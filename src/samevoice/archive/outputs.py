"""The files of an archive's folder, which are all made from its index."""

import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

from samevoice.archive.index import Entry, Index
from samevoice.formats.rttm import rttm_field
from samevoice.formats.tables import path_cell, text_cell, write_table
from samevoice.support.storage import replacing
from samevoice.support.text import encodable

SPEAKERS_FILE = "speakers.csv"
_LONGEST_STEM_BYTES = 230


class Stems:
    """Hands out names for output files that differ even in RTTM, and where a file system ignores case."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = set(map(_key, taken))

    def take(self, recording: Path) -> str:
        """The file's stem if it is free, or else with its folder's name before it, or else with a number after it."""
        own, longer = (
            encodable(stem).replace("\\", "_").encode()[:_LONGEST_STEM_BYTES].decode(errors="ignore")
            for stem in (recording.stem, f"{recording.parent.name}-{recording.stem}")
        )
        candidates = chain([own, longer], (f"{own}-{number}" for number in count(2)))
        stem = next(candidate for candidate in candidates if _key(candidate) not in self._taken)
        self._taken.add(_key(stem))
        return stem


def output_paths(folder: Path, entry: Entry) -> dict[str, Path]:
    return {format: folder / f"{entry.stem}.{format}" for format in entry.formats.split()}


def write_recording(folder: Path, index: Index, entry: Entry) -> None:
    result = index.result(entry.stem)
    for format, path in output_paths(folder, entry).items():
        with replacing(path) as draft:
            draft.write_bytes(result.render(format).encode())
    index.update([replace(entry, stale=False)])


def write_speakers(folder: Path, index: Index) -> None:
    labels = index.labels()
    rows = [(text_cell(labels[person]), path_cell(path), f"{talk:.2f}") for person, path, talk in index.appearances()]
    write_table(folder / SPEAKERS_FILE, ["speaker", "file", "seconds"], rows)


def _key(stem: str) -> str:
    return unicodedata.normalize("NFC", rttm_field(stem)).casefold()
