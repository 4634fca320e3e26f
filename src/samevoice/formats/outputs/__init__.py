"""The formats that a diarization is written in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from samevoice.formats.outputs.elan import MediaLink, eaf
from samevoice.formats.outputs.plain import audacity_labels, paragraphs
from samevoice.formats.outputs.subtitles import srt, vtt
from samevoice.formats.rttm import rttm
from samevoice.formats.transcripts import Cue
from samevoice.metrics.diarization import Turn
from samevoice.support.errors import UsageError
from samevoice.support.versions import to_json

__all__ = ["OUTPUT_FORMATS", "MediaLink", "OutputFormat", "output_format"]


class Renderable(Protocol):
    """What the writers need of a `Diarization`."""

    @property
    def name(self) -> str: ...
    @property
    def turns(self) -> Sequence[Turn]: ...
    @property
    def cues(self) -> Sequence[Cue] | None: ...
    def as_dict(self) -> dict[str, Any]: ...


@dataclass(frozen=True)
class OutputFormat:
    suffix: str
    """What follows the stem in the file's name."""
    media_type: str
    _write: Callable[[Renderable, MediaLink | None], str]

    def render(self, result: Renderable, media: MediaLink | None = None) -> str:
        """The file's text. A format that can link to the recording does so if it is given `media`."""
        return self._write(result, media)


def _cues(result: Renderable) -> Sequence[Cue]:
    """The transcript, or else a cue without text for each turn."""
    return result.cues or [Cue(start, end, "", speaker) for start, end, speaker in result.turns]


OUTPUT_FORMATS = {
    "rttm": OutputFormat(".rttm", "text/plain", lambda result, _: rttm(result.name, result.turns)),
    "json": OutputFormat(".json", "application/json", lambda result, _: to_json(result.as_dict(), indent=1).decode()),
    "srt": OutputFormat(".srt", "text/plain", lambda result, _: srt(_cues(result))),
    "vtt": OutputFormat(".vtt", "text/vtt", lambda result, _: vtt(_cues(result))),
    "txt": OutputFormat(".txt", "text/plain", lambda result, _: paragraphs(_cues(result))),
    "audacity": OutputFormat(".labels.txt", "text/plain", lambda result, _: audacity_labels(_cues(result))),
    "eaf": OutputFormat(".eaf", "application/xml", lambda result, media: eaf(_cues(result), media)),
}


def output_format(name: str) -> OutputFormat:
    if name not in OUTPUT_FORMATS:
        raise UsageError(f"No format is called {name}. Choose from: {', '.join(OUTPUT_FORMATS)}.")
    return OUTPUT_FORMATS[name]
