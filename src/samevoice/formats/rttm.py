"""RTTM and UEM."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path

from samevoice.formats.times import seconds_in
from samevoice.metrics.diarization import Span, Turn
from samevoice.support.errors import InputError
from samevoice.support.storage import PathLike
from samevoice.support.terminal import printable
from samevoice.support.text import numbered_lines

_OTHER_RTTM_TYPES = re.compile(
    r"SPKR-INFO|SEGMENT|NOSCORE|NO_RT_METADATA|LEXEME|NON-LEX|NON-SPEECH|FILLER|EDIT|IP|SU|CB|A/P"
)


def rttm_field(text: str) -> str:
    """The text as one field, since spaces part the fields."""
    return printable(re.sub(r"\s", "_", text))


def rttm_speakers(labels: Iterable[str]) -> dict[str, str]:
    """A field of its own for each label. Beside "Ann Lee", which is written Ann_Lee, "Ann_Lee" becomes Ann_Lee~2."""
    usual = {label: rttm_field(label) for label in sorted(set(labels), key=lambda label: (" " not in label, label))}
    fields, taken, reserved = {}, set(), set(usual.values())
    for label, field in usual.items():
        if field in taken:
            field = next(other for number in count(2) if (other := f"{field}~{number}") not in reserved)
            reserved.add(field)
        fields[label] = field
        taken.add(field)
    return fields


def rttm(name: str, turns: Sequence[Turn]) -> str:
    recording, speakers = rttm_field(name), rttm_speakers(speaker for _, _, speaker in turns)
    return "".join(
        f"SPEAKER {recording} 1 {start:.3f} {end - start:.3f} <NA> <NA> {speakers[speaker]} <NA> <NA>\n"
        for start, end, speaker in turns
    )


def read_rttm(path: PathLike) -> dict[str, list[Turn]]:
    """Each recording's turns. A file without any stands for a recording of its own name in which nobody speaks."""
    recordings: dict[str, list[Turn]] = {}
    strange = None
    for place, fields in _records(path):
        if fields[0].upper() == "SPEAKER":
            if not 8 <= len(fields) <= 10:
                raise InputError(f"{place}: a SPEAKER line has 10 fields, none with a space in it.")
            start, duration = _seconds(fields[3], place), _seconds(fields[4], place)
            recordings.setdefault(fields[1], []).append(Turn(start, start + duration, fields[7]))
        elif not _OTHER_RTTM_TYPES.fullmatch(fields[0].upper()):
            strange = strange or place
    if strange and not recordings:
        raise InputError(f"{strange}: this is not RTTM, whose lines start with SPEAKER.")
    return recordings or {rttm_field(Path(path).stem): []}


def read_uem(path: PathLike) -> dict[str, list[Span]]:
    """Each recording's spans to be scored."""
    recordings: dict[str, list[Span]] = {}
    for place, fields in _records(path):
        if len(fields) != 4 or (start := _seconds(fields[2], place)) > (end := _seconds(fields[3], place)):
            raise InputError(f"{place}: a UEM line has a recording, a channel, a start and a later end.")
        recordings.setdefault(fields[0], []).append((start, end))
    return recordings


def _records(path: PathLike) -> Iterator[tuple[str, list[str]]]:
    return ((place, line.split()) for place, line in numbered_lines(path) if not line.startswith((";", "#")))


def _seconds(text: str, place: str) -> float:
    if (seconds := seconds_in(text)) is None:
        raise InputError(f"{place}: {text} is not a number of seconds.")
    return seconds
