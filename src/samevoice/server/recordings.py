"""An uploaded recording, diarized."""

from dataclasses import dataclass, replace
from pathlib import PureWindowsPath

import numpy as np
from fastapi import HTTPException

from samevoice.diarization import Diarization
from samevoice.speakers import tidy_name
from samevoice.support.arrays import SAMPLE_RATE, Floats
from samevoice.voices import Enrolment, Library

_PEAKS_PER_SECOND = 50
_MOST_PEAKS = 16_000


@dataclass(eq=False)
class Diarized:
    """All that is kept of a recording. Its audio is not."""

    diarization: Diarization
    peaks: list[float]

    @classmethod
    def of(cls, diarization: Diarization, file_name: str, samples: Floats) -> "Diarized":
        return cls(replace(diarization, name=PureWindowsPath(file_name).stem or diarization.name), _peaks(samples))

    def enroll(self, label: str, name: str, library: Library) -> Enrolment:
        """Enrol one speaker under a name, which then replaces their label."""
        speakers = {speaker.label: speaker for speaker in self.diarization.speakers}
        if not (speaker := speakers.pop(label, None)):
            raise HTTPException(404, f"Nobody in this recording has the label {label}.")
        if tidy_name(name) in speakers:
            raise HTTPException(409, f"Another speaker in this recording is {name} already.")
        source = f"{self.diarization.name}#{label}"
        enrolment = library.enroll_vectors(name, speaker.vector, speaker.measures, source=source)
        self.diarization = self.diarization.relabelled({label: enrolment.name})
        return enrolment


def _peaks(samples: Floats) -> list[float]:
    count = min(len(samples) * _PEAKS_PER_SECOND // SAMPLE_RATE + 1, _MOST_PEAKS)
    starts = np.linspace(0, len(samples), count, endpoint=False, dtype=int)
    peaks = np.maximum(np.maximum.reduceat(samples, starts), -np.minimum.reduceat(samples, starts)).astype(float)
    return list(map(float, (peaks / max(peaks.max(), 1e-3)).round(2)))
