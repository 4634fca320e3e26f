"""Scoring RTTM files against true ones."""

import math
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from samevoice.formats.rttm import read_rttm, read_uem
from samevoice.metrics.diarization import DiarizationErrors, diarization_errors
from samevoice.support.errors import InputError, UsageError, first_few
from samevoice.support.progress import log
from samevoice.support.storage import PathLike

Item = TypeVar("Item")


@dataclass(frozen=True)
class DiarizationScores:
    recordings: dict[str, DiarizationErrors]
    found_speakers: dict[str, int]

    @property
    def total(self) -> DiarizationErrors:
        return sum(self.recordings.values(), DiarizationErrors())


def evaluate_diarization(
    result: PathLike, truth: PathLike, *, collar: float = 0.0, uem: PathLike | None = None
) -> DiarizationScores:
    """Score each recording of the truth. Each path is a file or a folder of files; `collar` is seconds on each side."""
    if not 0 <= collar < math.inf:
        raise UsageError("The collar is a number of seconds from 0 up.")
    found, true = _read_all(result, ".rttm", read_rttm), _read_all(truth, ".rttm", read_rttm)
    if len(found) == len(true) == 1:
        found = dict(zip(true, found.values(), strict=True))
    if Path(result).is_file() and Path(truth).is_dir():
        true = {name: turns for name, turns in true.items() if name in found} or true
    scored = None if uem is None else _read_all(uem, ".uem", read_uem)
    if scored is not None and not (true := {name: turns for name, turns in true.items() if name in scored}):
        raise InputError(f"{uem} names none of the recordings of {truth}.")
    missing = [name for name in true if name not in found]
    if len(missing) == len(true) and any(found.values()):
        raise InputError(f"{result} has none of the recordings of {truth}: {next(iter(found))} is not {missing[0]}.")
    if missing:
        log.warning("All speech counts as missed where there is no result: %s.", first_few(missing))
    if unscored := [name for name, turns in found.items() if turns and name not in true]:
        log.warning("Not scored, for want of %s: %s.", "truth" if uem is None else "truth or UEM", first_few(unscored))
    return DiarizationScores(
        {
            name: diarization_errors(turns, found.get(name, []), collar, scored[name] if scored else None)
            for name, turns in true.items()
        },
        {name: len({turn.speaker for turn in found.get(name, [])}) for name in true},
    )


def _read_all(path: PathLike, suffix: str, read: Callable[[Path], dict[str, list[Item]]]) -> dict[str, list[Item]]:
    files = [Path(path)]
    if Path(path).is_dir():
        files = sorted(file for file in Path(path).iterdir() if file.suffix.lower() == suffix and file.name[0] != ".")
    if not files:
        raise InputError(f"{path} holds no {suffix} files.")
    recordings: dict[str, list[Item]] = {}
    for file in files:
        for name, items in read(file).items():
            recordings.setdefault(unicodedata.normalize("NFC", name), []).extend(items)
    return recordings
