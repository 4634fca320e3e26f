"""One recording's speakers and turns."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from samevoice.formats.rttm import rttm
from samevoice.formats.subtitles import srt, vtt
from samevoice.formats.transcripts import Cue, attributed
from samevoice.metrics.diarization import Turn
from samevoice.scoring import Clips, Quality
from samevoice.support.arrays import Floats
from samevoice.support.errors import UsageError
from samevoice.support.versions import to_json

JSON_VERSION = 1
FORMATS = ("rttm", "json", "srt", "vtt")
DEFAULT_LABELS = re.compile(r"speaker-\d+")
_BRIDGED_SECONDS = 0.25


@dataclass(frozen=True, eq=False)
class Speaker:
    label: str
    seconds: float
    """Talk time, overlap included."""
    vector: Floats = field(repr=False)
    """A unit vector of all that they say alone; zero for someone who is only ever heard behind another."""
    quality: Quality = field(repr=False)
    """Of the same speech."""

    @property
    def measures(self) -> Quality:
        return self.quality


@dataclass(frozen=True, eq=False)
class Diarization:
    """Who speaks when in one recording."""

    name: str
    """The recording's name in RTTM."""
    seconds: float
    turns: list[Turn]
    """In order of their starts."""
    speakers: list[Speaker]
    """In order of their first turns."""
    detector: str
    """What found the speech: "segmentation", or the simpler "loudness"."""
    transcript: Sequence[Cue] | None = None
    turn_clips: Clips | None = field(default=None, repr=False)
    """A vector and a quality for each turn, from what is said alone in it: zero if all of it is overlapped."""

    @property
    def cues(self) -> list[Cue] | None:
        """The transcript with a speaker for each cue and word. A cue is split where its words' speaker changes."""
        return None if self.transcript is None else attributed(self.transcript, self.turns)

    def render(self, format: str) -> str:
        """The text of an rttm, json, srt or vtt file."""
        check_formats([format])
        if format == "rttm":
            return rttm(self.name, self.turns)
        if format == "json":
            return to_json(self.as_dict(), indent=1).decode()
        cues = self.cues or [Cue(start, end, "", speaker) for start, end, speaker in self.turns]
        return srt(cues) if format == "srt" else vtt(cues)

    def as_dict(self) -> dict[str, Any]:
        """The content of the JSON file."""
        return {
            "format_version": JSON_VERSION,
            "name": self.name,
            "seconds": self.seconds,
            "detector": self.detector,
            "speakers": [{"speaker": speaker.label, "seconds": speaker.seconds} for speaker in self.speakers],
            "turns": [turn._asdict() for turn in self.turns],
        } | ({} if self.transcript is None else {"cues": msgspec.to_builtins(self.cues)})

    def relabelled(self, labels: Mapping[str, str]) -> "Diarization":
        """The same with other labels for some speakers. Two speakers may not get one label."""
        turns = [turn._replace(speaker=labels.get(turn.speaker, turn.speaker)) for turn in self.turns]
        speakers = [replace(each, label=labels.get(each.label, each.label)) for each in self.speakers]
        return replace(self, turns=turns, speakers=speakers)


def check_formats(names: Iterable[str]) -> None:
    for name in names:
        if name not in FORMATS:
            raise UsageError(f"No format is called {name}. Choose from: {', '.join(FORMATS)}.")


def default_label(number: int) -> str:
    return f"speaker-{number}"


def joined(spans: Iterable[Sequence[float]], label: str) -> list[Turn]:
    """One speaker's turns, from their pieces in order."""
    turns: list[Turn] = []
    for start, end in spans:
        if turns and start - turns[-1].end <= _BRIDGED_SECONDS:
            start = turns.pop().start
        turns.append(Turn(round(start, 3), round(end, 3), label))
    return turns


def talk_seconds(turns: Iterable[Turn]) -> float:
    return round(sum(turn.end - turn.start for turn in turns), 3)
