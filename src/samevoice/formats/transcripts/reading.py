"""Any transcript as cues."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from samevoice.formats.transcripts.cues import Cue
from samevoice.formats.transcripts.subtitles import subtitle_cues
from samevoice.formats.transcripts.whisper import parse_json, whisper_cues
from samevoice.formats.transcripts.words import whole_characters
from samevoice.support.errors import InputError
from samevoice.support.progress import log
from samevoice.support.storage import PathLike
from samevoice.support.text import read_text

Transcript = PathLike | Mapping[str, Any] | Iterable[Any]
"""A file; or in memory Whisper's or WhisperX's result, its segments as dicts or objects, or `Cue`s."""

TRANSCRIPT_SUFFIXES = (".json", ".srt", ".vtt")


def read_transcript(transcript: Transcript) -> list[Cue]:
    """A file is Whisper's JSON, SRT or VTT, told apart by content. Subtitles lose their markup."""
    if isinstance(transcript, Mapping) or not isinstance(transcript, Iterable | os.PathLike):
        return whisper_cues(transcript, "The transcript")
    if not isinstance(transcript, str | os.PathLike):
        segments: list[Any] = list(transcript)
        return segments if all(isinstance(each, Cue) for each in segments) else whisper_cues(segments, "The transcript")
    cues = _read_file(transcript)
    if not cues:
        log.warning("The transcript %s is empty.", transcript)
    if broken := sum(cue.text.count("\ufffd") for cue in cues):
        log.warning("Broken characters in %s: %d. If those are its accents, save it as UTF-8.", transcript, broken)
    return cues


def transcript_format(transcript: Transcript) -> str:
    """The output format that is nearest to the transcript's own."""
    suffix = Path(transcript).suffix.lower() if isinstance(transcript, str | os.PathLike) else ""
    return suffix[1:] if suffix in TRANSCRIPT_SUFFIXES else "json"


def _read_file(path: PathLike) -> list[Cue]:
    text = read_text(path, "surrogateescape").strip()
    if text.startswith(("{", "[")):
        return whisper_cues(parse_json(text, path), path)
    if text.startswith("WEBVTT"):
        return subtitle_cues(whole_characters(text), path)
    # Unlike JSON and VTT, SRT has no encoding of its own.
    cues = subtitle_cues(read_text(path), path)
    if text and not cues:
        raise InputError(f"{path} holds no timed text: a transcript is Whisper's JSON, SRT or VTT.")
    return cues
