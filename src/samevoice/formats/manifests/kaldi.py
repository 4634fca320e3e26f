"""Kaldi's data folders: wav.scp, and perhaps segments and utt2spk."""

from collections.abc import Iterator
from pathlib import Path

from samevoice.formats.manifests.rows import ListedRow
from samevoice.formats.times import seconds_in
from samevoice.support.errors import InputError
from samevoice.support.storage import PathLike
from samevoice.support.text import numbered_lines

WAV_SCP, SEGMENTS, UTT2SPK = KALDI_FILES = ("wav.scp", "segments", "utt2spk")


def kaldi_rows(scp: Path, *, utterances: bool, needs_audio: bool) -> list[ListedRow]:
    """The utterances of `segments`, or else the recordings. The files beside an scp of another name are not its own."""
    segments, utt2spk = scp.with_name(SEGMENTS), scp.with_name(UTT2SPK)
    is_folder = scp.name == WAV_SCP
    speakers = dict(_pairs(utt2spk, "a speaker")) if is_folder and utt2spk.is_file() else {}
    if speakers and not needs_audio and not scp.exists():
        return [ListedRow("", name, speaker) for name, speaker in speakers.items()]
    files = list(_pairs(scp, "a path", refuse_commands=needs_audio))
    if is_folder and utterances and segments.is_file():
        return list(_segments(segments, dict(files), speakers))
    return [ListedRow(path, name, speakers.get(name)) for name, path in files]


def _pairs(path: PathLike, value: str, *, refuse_commands: bool = False) -> Iterator[tuple[str, str]]:
    for place, line in numbered_lines(path):
        fields = line.split(maxsplit=1)
        if len(fields) == 1:
            raise InputError(f"{place}: expected an utterance name and {value}.")
        if refuse_commands and line.endswith("|"):
            raise InputError(f"{place}: piped commands are never run. List the audio file itself.")
        yield fields[0], fields[1]


def _segments(path: Path, files: dict[str, str], speakers: dict[str, str]) -> Iterator[ListedRow]:
    for place, line in numbered_lines(path):
        fields = line.split()
        if not (len(fields) == 4 or (len(fields) == 5 and fields[4].isdecimal())):  # the fifth is a channel
            raise InputError(f"{place}: expected an utterance name, a recording, a start and an end.")
        name, recording = fields[:2]
        start, end = map(seconds_in, fields[2:4])
        if start is None or (end is None and fields[3].rstrip("0") not in ("-1", "-1.")):  # -1 is the recording's end
            raise InputError(f"{place}: the start and the end must be numbers of seconds.")
        if recording not in files:
            raise InputError(f"{place}: {WAV_SCP} has no recording called {recording}.")
        yield ListedRow(files[recording], name, speakers.get(name), start, end, int(fields[4]) if fields[4:] else None)
