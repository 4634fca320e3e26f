"""The truth: which speaker each row of a result has."""

import os
import posixpath
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from samevoice.formats.inputs import Inputs, Recording, read_labelled
from samevoice.formats.manifests.rows import SPAN_SUFFIX
from samevoice.retrieval.collection import is_numbered
from samevoice.support.arrays import Ints
from samevoice.support.errors import InputError
from samevoice.support.progress import log
from samevoice.support.storage import PathLike

Labels = Inputs | Sequence[str]
"""Any input that gives speakers, or a speaker's name for each row. An empty name is an unknown speaker."""


def speaker_names(labels: Labels, paths: Sequence[str]) -> list[str]:
    """The name for each row of a result: joined by id or path, or by position where either side has neither."""
    given: Any = labels
    is_file = isinstance(labels, str | os.PathLike)
    if not is_file and not hasattr(labels, "columns"):
        given = list(given)
        if not any(isinstance(each, Mapping | Recording) for each in given):
            return _by_position([str(name) for name in given], paths, "The list of labels")
    source = str(labels) if is_file else "The list of labels"
    labelled = read_labelled(given, needs_audio=False)
    own_paths = [each.name for each in labelled]
    are_numbers = all(path.isdigit() for path in own_paths)
    if is_numbered(paths) == are_numbers or (are_numbers and set(paths) <= set(own_paths)):
        found = _by_path(source, labelled, paths)
        if any(found) or any(each.file for each in labelled):
            return found
    return _by_position([each.speaker or "" for each in labelled], paths, source)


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


def _by_path(source: str, labelled: list[Recording], paths: Sequence[str]) -> list[str]:
    spoken = [(each, each.speaker) for each in labelled if each.speaker and each.name]
    known: dict[str, str] = {}
    for each, speaker in spoken:
        if (other := known.setdefault(_plain(each.name), speaker)) != speaker:
            raise InputError(f"{source} gives {each.name} two speakers, {other} and {speaker}: keep one.")
    keys = [_plain(path) for path in paths]
    if all(key in known for key in keys):
        return [known[key] for key in keys]
    known = {_plain(each.id): speaker for each, speaker in spoken if each.id} | known
    # A whole file has a speaker if all of its segments agree, and a segment has its file's.
    by_file: dict[str, str] = {}
    for each, speaker in spoken:
        if each.file and by_file.setdefault(file := _absolute(each.file), speaker) != speaker:
            by_file[file] = ""
    files = [SPAN_SUFFIX.sub("", key) for key in keys]
    found = [
        known.get(key) or known.get(file) or by_file.get(_absolute(file), "")
        for key, file in zip(keys, files, strict=True)
    ]
    return found if any(found) else [_by_ending(key, known) for key in keys]


def _by_ending(key: str, known: dict[str, str]) -> str:
    """For a result that was made in another place: the longest labelled path that this one ends with."""
    while key and key not in known:
        key = key.partition("/")[2]
    return known.get(key, "")


def _plain(path: str) -> str:
    return posixpath.normpath(unicodedata.normalize("NFC", path).replace("\\", "/"))


def _absolute(path: PathLike) -> str:
    return _plain(os.path.abspath(path))  # noqa: PTH100 - pathlib is slower, and lists are long
