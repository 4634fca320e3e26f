"""Timed text. Archives store these as JSON, so a new field needs a default."""

import msgspec

from samevoice.support.terminal import printable

_DIRECTION_MARKS = "\u202a\u202b\u202c\u2066\u2067\u2068\u2069"  # Arabic and Hebrew subtitles need them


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
    open_ended: bool = False
    """The transcript gave it no end, so attribution lets it run to the end of the recording."""

    def lines(self) -> list[str]:
        """The text as it is written to a file: without blank lines or control characters."""
        stripped = (line.strip().replace("\t", " ") for line in self.text.splitlines())
        return [printable(line, keep=_DIRECTION_MARKS) for line in stripped if line]
