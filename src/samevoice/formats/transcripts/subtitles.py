"""Reading SRT and VTT."""

import html
import re
from collections.abc import Iterator
from itertools import pairwise

from msgspec.structs import replace

from samevoice.formats.times import seconds_in
from samevoice.formats.transcripts.cues import Cue
from samevoice.formats.transcripts.words import is_word_by_word, sentences
from samevoice.support.errors import InputError
from samevoice.support.storage import PathLike

_TIMING = re.compile(r"\s*(\d+:[\d:.,]+)\s*-->\s*(\d+:[\d:.,]+)(?:\s|$)")
_MARKUP = re.compile(r"</?(?:[biucv]|font|lang|ruby|rt)(?:[ .][^<>]*)?>|<[\d:.]{9,}>|\{\\[^{}]*\}", re.IGNORECASE)
_ROLL_SECONDS = 0.1  # a longer gap between two captions is a pause


def subtitle_cues(text: str, path: PathLike) -> list[Cue]:
    """The cues without their markup, and with each line once."""
    is_vtt = text.startswith("WEBVTT")
    marked_up = list(_blocks(text, path, is_vtt))
    cues = [replace(cue, text=_MARKUP.sub("", cue.text)) for cue in marked_up]
    cues = [replace(cue, text=html.unescape(cue.text)) for cue in cues] if is_vtt else cues
    trimmed = [replace(cue, text="\n".join(map(str.strip, cue.text.strip().split("\n")))) for cue in cues]
    if _are_rolling(trimmed, marked_up):
        return _unrolled(trimmed)
    return sentences(cues) if is_word_by_word(cues) else trimmed


def _blocks(text: str, path: PathLike, is_vtt: bool) -> Iterator[Cue]:
    """A text keeps the space before it, which tells whisper.cpp's words from the rest of a word."""
    lines = [line.rstrip() for line in text.replace("\ufeff", "").split("\n")]
    timed = [number for number, line in enumerate(lines) if "-->" in line and line.lstrip()[:1].isdigit()]
    for number, following in pairwise([*timed, len(lines)]):
        timing = _TIMING.match(lines[number])
        start, end = map(seconds_in, timing.groups() if timing else ("", ""))
        if start is None or end is None or start > end:
            raise InputError(f"{path}, line {number + 1}: expected a start and a later end, as in 00:01:02,500.")
        body = lines[number + 1 : following]
        if following < len(lines) and body and (body[-1].strip().isdigit() or body[-2:-1] == [""]):
            body.pop()  # the next cue's number or name
        said = "\n".join(body).strip("\n")
        yield Cue(start, end, said.partition("\n\n")[0] if is_vtt else said)


def _are_rolling(cues: list[Cue], marked_up: list[Cue]) -> bool:
    """Whether captions keep showing what came before. People repeat themselves too, but seldom, and cue for cue."""
    repeating = [place for place in range(1, len(cues)) if _new_text(cues[place - 1], cues[place]) != cues[place].text]
    changing = any(marked_up[place - 1].text.strip() != marked_up[place].text.strip() for place in repeating)
    return changing and 3 * len(repeating) >= len(cues) and (len(repeating) > 1 or "\n" in cues[repeating[0]].text)


def _unrolled(cues: list[Cue]) -> list[Cue]:
    fresh = cues[:1]
    for before, cue in pairwise(cues):
        if text := _new_text(before, cue):
            fresh.append(replace(cue, text=text))
        elif cue.text:
            fresh[-1] = replace(fresh[-1], end=max(fresh[-1].end, cue.end))
    return [cue for cue in fresh if cue.text]


def _new_text(before: Cue, cue: Cue) -> str:
    """The cue's text without the last lines of the one before, if it starts with them."""
    lines = before.text.split("\n")
    # What may follow them: a new line, or without a pause also more words or nothing.
    breaks = ("\n", " ", "") if cue.start - before.end <= _ROLL_SECONDS else ("\n",)
    for first in range(len(lines)):
        kept = "\n".join(lines[first:])
        if kept and cue.text.startswith(kept) and cue.text[len(kept) : len(kept) + 1] in breaks:
            return cue.text[len(kept) :].strip()
    return cue.text
