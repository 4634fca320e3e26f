"""One recording's speakers and turns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from types import ModuleType
from typing import Any

import msgspec
import numpy as np

from samevoice.diarization.turns import talk_seconds, without_overlap
from samevoice.formats.outputs import MediaLink, output_format
from samevoice.formats.transcripts import Cue, Transcript, attributed, read_transcript
from samevoice.metrics.diarization import Turn
from samevoice.scoring import Clips, Quality
from samevoice.support.arrays import Floats, Ints, unit
from samevoice.support.errors import MissingExtraError

JSON_VERSION = 1


@dataclass(frozen=True, eq=False)
class Speaker:
    label: str
    seconds: float
    """Talk time, overlap included."""
    vector: Floats = field(repr=False)
    """A unit vector of all that they say alone; zero for someone who is only ever heard behind another."""
    quality: Quality = field(repr=False)
    """Of the same speech."""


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
        return None if self.transcript is None else attributed(self.transcript, self.turns, self.seconds)

    def with_transcript(self, transcript: Transcript) -> "Diarization":
        """The same with a transcript, from a file or from memory, whose speakers are then in `cues`."""
        return replace(self, transcript=read_transcript(transcript))

    def without_overlap(self) -> "Diarization":
        """The same with one speaker at a time: whoever began first keeps the floor."""
        turns = without_overlap(self.turns)
        own = {each.label: talk_seconds(turn for turn in turns if turn.speaker == each.label) for each in self.speakers}
        speakers = [replace(each, seconds=own[each.label]) for each in self.speakers if own[each.label]]
        return replace(self, turns=turns, speakers=speakers, turn_clips=None)

    def render(self, format: str, media: MediaLink | None = None) -> str:
        """The text of a file in one of the output formats, such as rttm, json or srt."""
        return output_format(format).render(self, media)

    def to_annotation(self) -> Any:
        """The turns as a `pyannote.core.Annotation`."""
        core = _installed("pyannote.core")
        records = ((core.Segment(start, end), track, label) for track, (start, end, label) in enumerate(self.turns))
        return core.Annotation.from_records(records, uri=self.name)

    def to_dataframe(self) -> Any:
        """The turns as a `pandas.DataFrame` of start, end and speaker, which whisperX takes."""
        frame = _installed("pandas").DataFrame(self.turns, columns=Turn._fields)
        return frame.astype({"start": float, "end": float})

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


def default_label(number: int) -> str:
    return f"speaker-{number}"


def pooled(clips: Clips, groups: Iterable[Ints]) -> Clips:
    """A row for each group of rows, which counts by its speech. An empty group's is zero."""
    parts = [clips[rows] for rows in groups]
    sums = np.reshape([part.quality.speech_seconds @ part.vectors for part in parts], (-1, clips.vectors.shape[1]))
    return Clips(unit(sums), Quality.stack(part.quality.total() for part in parts))


def _installed(module: str) -> ModuleType:
    """Whoever wants a library's type has the library, so it is no dependency of ours."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(f"This needs {module}: pip install {module}") from error
