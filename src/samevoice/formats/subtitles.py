"""Writing SRT and VTT."""

import html
import re
from collections.abc import Iterable

from samevoice.formats.transcripts import Cue


def srt(cues: Iterable[Cue]) -> str:
    blocks = []
    for number, cue in enumerate(cues, 1):
        text = ": ".join(_lines(part) for part in (cue.speaker, cue.text) if part)
        blocks.append(f"{number}\n{_times(cue, ',')}\n{text}\n\n")
    return "".join(blocks)


def vtt(cues: Iterable[Cue]) -> str:
    blocks = ["WEBVTT"]
    for cue in cues:
        speaker, text = (html.escape(_lines(part or ""), quote=False) for part in (cue.speaker, cue.text))
        blocks.append(f"{_times(cue, '.')}\n{f'<v {speaker}>' if speaker else ''}{text or speaker}")
    return "\n\n".join(blocks) + "\n"


def clock(seconds: float, decimal_mark: str = ".") -> str:
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{decimal_mark}{milliseconds:03}"


def _times(cue: Cue, decimal_mark: str) -> str:
    return f"{clock(cue.start, decimal_mark)} --> {clock(cue.end, decimal_mark)}"


def _lines(text: str) -> str:
    """A blank line would end the cue, and an arrow would start the next."""
    return "\n".join(line.strip() for line in re.sub("--+>", "->", text).splitlines() if line.strip())
