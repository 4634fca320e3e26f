"""The user's recordings of noise, music, speech and rooms, sorted by the names of their folders."""

import re
from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import Literal

from samevoice.formats.inputs import media_files
from samevoice.support.errors import InputError
from samevoice.support.storage import PathLike

Kind = Literal["noise", "music", "babble", "room"]

_WORDS: dict[str, Kind] = {
    **dict.fromkeys(("noise", "noises"), "noise"),
    **dict.fromkeys(("music",), "music"),
    **dict.fromkeys(("speech", "babble"), "babble"),
    **dict.fromkeys(("rir", "rirs", "room", "rooms", "reverb", "impulse", "ir", "irs"), "room"),
}


def find_sounds(folders: Iterable[PathLike]) -> dict[Kind, list[str]]:
    """The files of each kind. MUSAN's and the RIR corpus's layouts are understood; any other file is noise."""
    sounds: dict[Kind, list[str]] = {kind: [] for kind in _WORDS.values()}
    for folder in folders:
        if not Path(folder).is_dir() or not (files := media_files(Path(folder).absolute())):
            raise InputError(f"{folder} is not a folder with audio files, so there is nothing in it to augment with.")
        depth = len(Path(folder).absolute().parts) - 1
        for file in files:
            sounds[_kind(PurePath(file).parts[depth:])].append(file)
    return sounds


def _kind(names: tuple[str, ...]) -> Kind:
    """The nearest folder that names one kind decides. Under one that names two, the file's own name does."""
    *folders, file = names
    for folder in reversed(folders):
        if len(kinds := _kinds_named(folder)) == 1:
            return kinds.pop()
        if kinds:
            return "noise" if "noise" in _kinds_named(file) else "room"
    return "noise"


def _kinds_named(name: str) -> set[Kind]:
    return {_WORDS[word] for word in re.findall("[a-z]+", name.lower()) if word in _WORDS}
