"""The truth: which speaker each row of a result has."""

import os
import posixpath
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from samevoice.formats.tables import read_table
from samevoice.retrieval.collection import is_numbered
from samevoice.support.arrays import Ints
from samevoice.support.errors import InputError
from samevoice.support.progress import log
from samevoice.support.storage import PathLike

Labels = PathLike | Sequence[str]
"""A CSV with speaker_id and filepath, or a speaker's name for each row. An empty name is an unknown speaker."""


def speaker_names(labels: Labels, paths: Sequence[str]) -> list[str]:
    """The name for each path: joined by path, or by position where either side has no paths."""
    if not isinstance(labels, str | os.PathLike):
        return _by_position([str(name) for name in labels], paths, "The list of labels")
    table = read_table(labels, ["speaker_id"], ["filepath"])
    names, labelled = table["speaker_id"], table.get("filepath", [])
    labels_have_paths = not all(path.isdigit() for path in labelled)
    if not labelled or is_numbered(paths) == labels_have_paths:
        return _by_position(names, paths, labels)
    return _by_path(labels, labelled, names, paths)


def speaker_numbers(names: Sequence[str]) -> Ints:
    """From 0, and -1 for an unknown speaker."""
    numbers = {name: number for number, name in enumerate(sorted(set(names) - {""}))}
    if not numbers:
        raise InputError("None of the rows has a label: check the filepath and speaker_id columns of the labels.")
    if len({name.casefold() for name in numbers}) < len(numbers):
        log.warning("Some speaker_id values differ only in letter case: they count as different speakers.")
    if unknown := names.count(""):
        log.warning("%d of %d rows have no label: they are not scored, and match no other row.", unknown, len(names))
    return np.array([numbers.get(name, -1) for name in names])


def _by_position(names: list[str], paths: Sequence[str], source: PathLike) -> list[str]:
    if len(names) != len(paths):
        raise InputError(
            f"{source} has {len(names)} rows and there are {len(paths)} to label. "
            "Rows without paths are matched by position, so the counts must be equal."
        )
    return names


def _by_path(source: PathLike, labelled: list[str], names: list[str], paths: Sequence[str]) -> list[str]:
    known: dict[str, str] = {}
    for path, name in zip(labelled, names, strict=True):
        if name and known.setdefault(_plain(path), name) != name:
            raise InputError(f"{source} gives {path} two speakers, {known[_plain(path)]} and {name}: keep one.")
    keys = [_plain(path) for path in paths]
    if all(key in known for key in keys):
        return [known[key] for key in keys]
    folder, here = Path(source).absolute().parent.as_posix(), Path.cwd().as_posix()
    located = {_plain(posixpath.join(folder, key)): name for key, name in known.items()}
    found = [known.get(key) or located.get(_plain(posixpath.join(here, key)), "") for key in keys]
    return found if any(found) else [_by_ending(key, known) for key in keys]


def _by_ending(key: str, known: dict[str, str]) -> str:
    """For a result that was made in another place: the longest labelled path that this one ends with."""
    while key and key not in known:
        key = key.partition("/")[2]
    return known.get(key, "")


def _plain(path: str) -> str:
    return posixpath.normpath(unicodedata.normalize("NFC", path).replace("\\", "/"))
