"""Reading a transcript, and giving each of its words and cues a speaker."""

import html
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
from msgspec.structs import replace

from samevoice.metrics.diarization import Turn
from samevoice.support.errors import InputError
from samevoice.support.progress import log
from samevoice.support.storage import PathLike
from samevoice.support.text import read_text

_CLOCK = r"((?:\d{1,4}:)?\d{1,2}:\d{1,2}(?:[.,]\d{1,9})?)"
_TIMING = re.compile(rf"\s*{_CLOCK}\s*-->\s*{_CLOCK}(?:\s|$)")
_MARKUP = re.compile(r"</?(?:[biucv]|font|lang|ruby|rt)(?:[ .][^<>]*)?>|<[\d:.]{9,}>|\{\\an?\d\}", re.IGNORECASE)
_NOT_FINITE = re.compile(r'(?<=[^\\]": )(?:NaN|-?Infinity)')  # Python writes these for scores, though JSON has none
_Seconds = Annotated[float, msgspec.Meta(ge=0, le=1e7)]


class Word(msgspec.Struct, frozen=True):
    start: float
    end: float
    word: str
    speaker: str | None = None


class Cue(msgspec.Struct, frozen=True, omit_defaults=True):
    """`speaker` is None only before attribution, or if nobody speaks in the whole recording."""

    start: float
    end: float
    text: str
    speaker: str | None = None
    words: tuple[Word, ...] = ()


class _Offsets(msgspec.Struct):
    start: Annotated[int, msgspec.Meta(ge=0, le=10**10)] = msgspec.field(name="from")
    end: Annotated[int, msgspec.Meta(ge=0, le=10**10)] = msgspec.field(name="to")


class _Item(msgspec.Struct):
    """A segment or a word, as Whisper, WhisperX, whisper.cpp or the transformers pipeline writes it."""

    start: _Seconds | None = None
    end: _Seconds | None = None
    timestamp: tuple[_Seconds | None, _Seconds | None] | None = None
    offsets: _Offsets | None = None
    text: str = ""
    word: str = ""
    words: "list[_Item] | None" = None

    def times(self, otherwise: float) -> tuple[float, float]:
        """WhisperX gives no times for numerals: such a word stays with the one before it."""
        milliseconds = self.offsets and (self.offsets.start / 1000, self.offsets.end / 1000)
        start, end = milliseconds or self.timestamp or (self.start, self.end)
        start = otherwise if start is None else start
        return start, max(start, end or 0)


class _Document(msgspec.Struct):
    segments: list[_Item] | None = None
    transcription: list[_Item] | None = None
    chunks: list[_Item] | None = None
    words: list[_Item] | None = None


def read_transcript(path: PathLike) -> list[Cue]:
    """Whisper's JSON, SRT or VTT, told apart by content. Subtitles lose their markup."""
    text = read_text(path).strip()
    if text.startswith(("{", "[")):
        return _whisper_cues(text, path)
    cues = list(_subtitle_cues(text, path))
    if text and not cues and not text.startswith("WEBVTT"):
        raise InputError(f"{path} holds no timed text: a transcript is Whisper's JSON, SRT or VTT.")
    if not cues:
        log.warning("The transcript %s is empty.", path)
    return cues


def transcript_format(path: PathLike) -> str:
    """The output format that is nearest to the transcript's own."""
    return {".srt": "srt", ".vtt": "vtt"}.get(Path(path).suffix.lower(), "json")


def attributed(cues: Sequence[Cue], turns: Sequence[Turn]) -> list[Cue]:
    """Each word, and each cue without words, goes to whoever speaks most during it, or else nearest to it."""
    if not turns:
        return list(cues)
    speakers = _Speakers(turns)
    result = []
    for cue in cues:
        main = speakers.of(cue.start, cue.end)
        words = [replace(word, speaker=speakers.of(word.start, word.end, main)) for word in cue.words]
        runs = [tuple(run) for _, run in groupby(words, lambda word: word.speaker)]
        if len(runs) > 1:
            # Whisper's words bring their own spaces, and in some languages none.
            space = "" if "".join(word.word for word in words).strip() == cue.text else " "
            texts = [" ".join(space.join(word.word for word in run).split()) for run in runs]
            result += [
                Cue(run[0].start, run[-1].end, text, run[0].speaker, run) for run, text in zip(runs, texts, strict=True)
            ]
        else:
            result.append(replace(cue, speaker=words[0].speaker if words else main, words=tuple(words)))
    return result


class _Speakers:
    def __init__(self, turns: Sequence[Turn]) -> None:
        self._turns = sorted(turns)
        self._starts = np.array([turn.start for turn in self._turns])
        self._latest_ends = np.maximum.accumulate([turn.end for turn in self._turns])

    def of(self, start: float, end: float, usual: str | None = None) -> str:
        """Where two speak at once, `usual` is preferred."""
        ended = max(0, int(self._latest_ends.searchsorted(start)) - 1)
        first = int(self._latest_ends.searchsorted(self._latest_ends[ended]))
        nearby = self._turns[first : self._starts.searchsorted(end, "right") + 1]
        overlaps = [(min(end, turn.end) - max(start, turn.start), turn.speaker) for turn in nearby]
        during: dict[str, float] = {}
        for seconds, speaker in overlaps:
            if seconds >= 0:
                during[speaker] = during.get(speaker, 0) + seconds
        return max(during, key=lambda name: (round(during[name], 3), name == usual)) if during else max(overlaps)[1]


def _whisper_cues(text: str, path: PathLike) -> list[Cue]:
    try:
        document = msgspec.json.decode(_NOT_FINITE.sub("null", text), type=_Document | list[_Item], strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path} is not a transcript as Whisper writes it: {error}.") from error
    if isinstance(document, list):
        document = _Document(document)
    lists = [items for items in msgspec.structs.astuple(document) if items is not None]
    segments: list[_Item] = next(filter(None, lists), [])
    if not lists or (segments and not any(segment.times(0)[1] for segment in segments)):
        raise InputError(f"{path} has no segments with times, as Whisper's JSON has.")
    if document.words and segments is not document.words and not any(segment.words for segment in segments):
        _share_out(document.words, segments)
    cues: list[Cue] = []
    for segment in segments:
        start, end = segment.times(cues[-1].end if cues else 0)
        words: list[Word] = []
        for item in segment.words or ():
            words.append(Word(*item.times(words[-1].end if words else start), item.word or item.text))
        cues.append(Cue(start, end, (segment.text or segment.word).strip(), words=tuple(words)))
    return cues


def _share_out(words: list[_Item], segments: list[_Item]) -> None:
    """OpenAI's service lists the words apart from the segments."""
    starts = [segment.times(0)[0] for segment in segments]
    places = np.searchsorted(starts[1:], [sum(word.times(0)) / 2 for word in words], "right")
    for word, place in zip(words, places, strict=True):
        segments[place].words = [*(segments[place].words or ()), word]


def _subtitle_cues(text: str, path: PathLike) -> Iterator[Cue]:
    lines = text.split("\n")
    timed = [number for number, line in enumerate(lines) if "-->" in line and line.lstrip()[:1].isdigit()]
    is_vtt = text.startswith("WEBVTT")
    for number, following in zip(timed, [*timed[1:], len(lines)], strict=False):
        timing = _TIMING.match(lines[number])
        if not timing or (start := _seconds(timing[1])) > (end := _seconds(timing[2])):
            raise InputError(f"{path}, line {number + 1}: expected a start and a later end, as in 00:01:02,500.")
        body = [line.strip() for line in lines[number + 1 : following]]
        if following < len(lines) and body and (body[-1].isdigit() or body[-2:-1] == [""]):
            body.pop()  # the next cue's number or name
        said = "\n".join(body).strip()
        said = _MARKUP.sub("", said.partition("\n\n")[0] if is_vtt else said)
        yield Cue(start, end, html.unescape(said) if is_vtt else said)


def _seconds(clock: str) -> float:
    parts = reversed(clock.replace(",", ".").split(":"))
    return round(sum(float(part) * 60.0**power for power, part in enumerate(parts)), 3)
