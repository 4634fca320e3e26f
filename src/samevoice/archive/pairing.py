"""Which transcript in a folder belongs to which recording."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from samevoice.archive.changes import Arrival
from samevoice.formats.transcripts import TRANSCRIPT_SUFFIXES, Cue, Transcript, read_transcript, transcript_format
from samevoice.support.errors import InputError, first_few
from samevoice.support.progress import log


class Script(NamedTuple):
    """A transcript as it was read."""

    cues: list[Cue]
    format: str

    @classmethod
    def of(cls, transcript: Transcript) -> "Script":
        return cls(read_transcript(transcript), transcript_format(transcript))


def read_paired(
    arrivals: Sequence[Arrival], folder: Path, is_result: Callable[[Path], bool], skipped: dict[str, str]
) -> dict[str, Script]:
    """By the input's name. Where none of a recording's can be read, their causes go into `skipped`."""
    scripts = {}
    for name, files in _paired(arrivals, folder, is_result).items():
        causes = {}
        for file in files:  # a JSON file beside a recording may be no transcript
            try:
                scripts[name] = Script.of(file)
                break
            except InputError as error:
                causes[str(file)] = str(error)
        else:
            skipped.update(causes)
    return scripts


def _paired(arrivals: Sequence[Arrival], folder: Path, is_result: Callable[[Path], bool]) -> dict[str, list[Path]]:
    """By the input's name, best first. tape.srt, tape.wav.json and tape.en.vtt all belong to tape.wav.

    Where recordings share a stem, the names of their folders decide. Formats go in the order of `TRANSCRIPT_SUFFIXES`.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder of transcripts. For one file, give --transcript.")
    recordings = defaultdict(list)
    for arrival in arrivals:
        recordings[_key(arrival.id or Path(arrival.origin.path).stem)].append(arrival)
    offers = defaultdict(list)
    for file in sorted(_transcripts(folder)):
        stems = [_key(file.stem), _key(Path(file.stem).stem)]
        if (stem := next((each for each in stems if each in recordings), None)) is None or is_result(file):
            continue
        nearness = {each.name: _nearness(Path(each.origin.path), file) for each in recordings[stem]}
        best, *others = sorted(nearness, key=nearness.__getitem__, reverse=True)
        if others and nearness[others[0]] == nearness[best]:
            log.warning("%s could belong to %s or %s, so it is not used.", file, best, others[0])
        else:
            offers[best].append(
                (nearness[best], -stems.index(stem), -TRANSCRIPT_SUFFIXES.index(file.suffix.lower()), file)
            )
    if without := [arrival.name for arrival in arrivals if arrival.name not in offers]:
        log.warning("%s has no transcript for %s.", folder, first_few(without))
    return {name: [offer[-1] for offer in sorted(own, reverse=True)] for name, own in offers.items()}


def _transcripts(folder: Path) -> Iterator[Path]:
    for file in folder.rglob("*"):
        if file.suffix.lower() in TRANSCRIPT_SUFFIXES and not file.name.startswith(".") and file.is_file():
            yield file


def _nearness(recording: Path, transcript: Path) -> tuple[int, bool]:
    """How many of the folders above both have the same names, and whether the transcript has the whole file name."""
    folders = [path.absolute().parent.parts[::-1] for path in (recording, transcript)]
    alike = [a == b for a, b in zip(*folders, strict=False)]
    return [*alike, False].index(False), _key(transcript.stem) == _key(recording.name)


def _key(stem: str) -> str:
    return unicodedata.normalize("NFC", stem).casefold()
