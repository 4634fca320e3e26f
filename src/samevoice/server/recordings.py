"""An uploaded recording, diarized; and any recording as the page shows it."""

from dataclasses import dataclass, field

import numpy as np
from fastapi import HTTPException
from pydantic import BaseModel, Field

from samevoice.diarization import Diarization
from samevoice.scoring import Clips, Quality
from samevoice.server.naming import UndoableEnrolment, give_name, holdings, source_of_vector
from samevoice.server.uploads import HeldUpload
from samevoice.speakers import tidy_name
from samevoice.voices import Library


class Lane(BaseModel):
    id: str = Field(description="Such as speaker-2. It stays when they are named.")
    label: str = Field(description="Their name, or else their id.")
    guessed: bool = Field(default=False, description="Whether the name is only the library's guess.")
    seconds: float


class TimedSpeaker(BaseModel):
    start: float
    end: float
    speaker: str | None


class TimedText(TimedSpeaker):
    text: str


class Lanes(BaseModel):
    """A recording's speakers, turns and transcript. Turns and cues give their speakers' ids."""

    name: str
    file: str
    seconds: float
    detector: str
    missing: bool = Field(description="Whether the server lacks the audio.")
    speakers: list[Lane]
    turns: list[TimedSpeaker]
    cues: list[TimedText] | None

    @classmethod
    def of(cls, result: Diarization, speakers: list[Lane], file: str, *, missing: bool) -> "Lanes":
        """`result` has the speakers' labels."""
        by_id = result.relabelled({lane.label: lane.id for lane in speakers})
        content = {"cues": None} | by_id.as_dict() | {"speakers": speakers, "file": file, "missing": missing}
        return cls.model_validate(content)


@dataclass(eq=False)
class Diarized:
    """All that is kept of an upload. Its names are looked up anew each time, so they follow the library."""

    anonymous: Diarization
    library: Library
    identify: bool
    peaks: list[float]
    upload: HeldUpload | None = None
    _enrolled: set[str] = field(default_factory=set, init=False)
    """Without `identify`, only the sources that were enrolled from this very result get names."""

    def speakers(self) -> list[Lane]:
        lanes = [Lane(id=each.label, label=each.label, seconds=each.seconds) for each in self.anonymous.speakers]
        if not (lanes and (self.identify or self._enrolled)):
            return lanes
        holders = {each.source: each.name for each in holdings(self.library)}
        given = [holders.get(each) if self.identify or each in self._enrolled else None for each in self._sources()]
        guesses = self.library.names_for(self._clips()) if self.identify and holders else [None] * len(lanes)
        for row, (lane, name, guess) in enumerate(zip(lanes, given, guesses, strict=True)):
            if name and name not in given[:row]:  # two speakers' names may have been merged since
                lane.label = name
            elif guess and guess not in given:
                lane.label, lane.guessed = guess, True
        return lanes

    def named(self, speakers: list[Lane] | None = None) -> Diarization:
        return self.anonymous.relabelled({lane.id: lane.label for lane in speakers or self.speakers()})

    def enroll(self, label: str, name: str) -> UndoableEnrolment:
        """Enrol one speaker under a name, which then replaces their label."""
        speakers = self.speakers()
        row = next((row for row, lane in enumerate(speakers) if label in (lane.id, lane.label)), None)
        if row is None:
            raise HTTPException(404, f"Nobody in this recording has the label {label}.")
        if any(lane.label == tidy_name(name) and not lane.guessed for lane in speakers if lane is not speakers[row]):
            raise HTTPException(409, f"Another speaker in this recording is {name} already.")
        self._enrolled.add(source := self._sources()[row])
        return give_name(self.library, name, self._clips()[[row]], [source], [source])

    def _sources(self) -> list[str]:
        return [source_of_vector(self.anonymous.name, each.vector) for each in self.anonymous.speakers]

    def _clips(self) -> Clips:
        speakers = self.anonymous.speakers
        return Clips(np.stack([each.vector for each in speakers]), Quality.stack(each.quality for each in speakers))
