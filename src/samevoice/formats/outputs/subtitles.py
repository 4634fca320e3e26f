"""Writing SRT and VTT."""

import html
import re
from collections.abc import Iterable

from samevoice.formats.times import clock
from samevoice.formats.transcripts import Cue
from samevoice.support.terminal import printable

# What players take for markup in SRT: a tag, a code such as {\an8}, and \N, \n or \h.
_SRT_MARKUP = re.compile(r"<(?! \d)|[{}]|\\(?=[Nnh])")
_TO_FULL_WIDTH = 0xFEE0


def srt(cues: Iterable[Cue]) -> str:
    """SRT has no escapes, so a character that would start markup becomes its full-width twin."""
    blocks = []
    for number, cue in enumerate(cues, 1):
        text = ": ".join(filter(None, _speaker_and_text(cue)))
        inert = _SRT_MARKUP.sub(lambda mark: chr(ord(mark[0]) + _TO_FULL_WIDTH), text)
        blocks.append(f"{number}\n{_times(cue, ',')}\n{inert}\n\n")
    return "".join(blocks)


def vtt(cues: Iterable[Cue]) -> str:
    blocks = ["WEBVTT"]
    for cue in cues:
        speaker, text = (html.escape(part, quote=False) for part in _speaker_and_text(cue))
        blocks.append(f"{_times(cue, '.')}\n{f'<v {speaker}>' if speaker else ''}{text or speaker}")
    return "\n\n".join(blocks) + "\n"


def _times(cue: Cue, decimal_mark: str) -> str:
    return f"{clock(cue.start, decimal_mark)} --> {clock(cue.end, decimal_mark)}"


def _speaker_and_text(cue: Cue) -> list[str]:
    """A blank line would end the cue, and an arrow would start the next."""
    return [re.sub("--+>", "->", part) for part in (printable(cue.speaker or ""), "\n".join(cue.lines()))]
