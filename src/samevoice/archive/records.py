"""The rows of an archive's index."""

import json
from dataclasses import dataclass
from typing import NamedTuple

from samevoice.archive.speech import Speech
from samevoice.audio.samples import Audio, Segment
from samevoice.diarization.channels import Channels
from samevoice.diarization.counts import SpeakerCount


class Origin(NamedTuple):
    """Where a recording's audio is, and what it held when it was last read."""

    path: str
    part: str
    """A segment's start, end and channel as JSON; empty for a whole file."""
    stamp: str
    """Size and times of change: while they stay the same, the file is not read again. Empty if there is no file."""
    sha256: str

    @property
    def segment(self) -> Segment:
        return Segment(self.path, *json.loads(self.part or "[]"))

    @property
    def audio(self) -> Audio:
        return self.segment if self.part else self.path


class Method(NamedTuple):
    """How a recording was diarized. With another, it is done again."""

    detector: str = ""
    """Its identity; empty for a clip of one voice."""
    channels: Channels = "auto"
    least: int = SpeakerCount().least
    most: int = SpeakerCount().most


@dataclass(frozen=True, slots=True)
class RecordingRow:
    id: int
    stem: str
    """Of its output files. It never changes."""
    origin: Origin
    method: Method
    has_own_count: bool = False
    """Whether its number of speakers was given for it alone."""
    formats: str = ""
    seconds: float = 0
    detector_name: str = ""


@dataclass(frozen=True, eq=False)
class Appearance:
    """One speaker that the machine found in a recording, or one stretch that a person assigned."""

    speech: Speech
    guess: int | None = None
    """Whose speech it was taken for; None until it is linked. Corrections later than `since` may say otherwise."""
    since: int = 0
    layer: int = 0
    """0, or the correction that assigned it. It covers the lower layers."""
    is_covered: bool = False
    """Then only its remainder, if it has one, is in use."""
    remainder_of: int | None = None
    clip: int = 0
    person: int | None = None
    """Whose it is after all corrections; None while it is not in use."""
