"""Who speaks now: the steps of a recording's diarization, on the last ten seconds of a stream."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from samevoice.audio.conversion import Converter
from samevoice.diarization.activity import WINDOW_SAMPLES, sample_at
from samevoice.diarization.counts import SpeakerCount
from samevoice.diarization.detectors import DetectorChoice, load_detector
from samevoice.diarization.recording import models_for
from samevoice.diarization.settings import FOLLOWING, SEGMENTING
from samevoice.diarization.turns import joined
from samevoice.embedding import EmbedderChoice
from samevoice.metrics.diarization import Turn
from samevoice.speakers.scorers import conversation_projection
from samevoice.support.arrays import SAMPLE_RATE, Floats
from samevoice.support.errors import UsageError
from samevoice.support.parallel import single_threaded_blas
from samevoice.support.storage import PathLike
from samevoice.voices import Library

_STEP_SAMPLES = round(FOLLOWING.step_seconds * SAMPLE_RATE)


class Stream:
    """Feed it sound as it comes, and get each turn within two seconds. One thread at a time may use it."""

    def __init__(
        self,
        model: EmbedderChoice = None,
        library: Library | PathLike | None = None,
        *,
        segmentation: DetectorChoice = None,
        max_speakers: int | None = None,
    ) -> None:
        from samevoice.diarization.tracking import Tracker  # SciPy would slow `search` down

        count = SpeakerCount.of(None, None, max_speakers)
        self._embedder, library = models_for(model, library)
        self._detector = load_detector(segmentation, self._embedder)
        self._tracker = Tracker(count.most, library, conversation_projection(self._embedder))
        self._converter = Converter()
        self._window: Floats = np.empty(0, np.float32)
        self._waiting: Floats = np.empty(0, np.float32)
        self._heard = 0  # samples, up to the window's end
        self._ends: dict[str, float] = {}  # of the turns that may still go on
        self._is_closed = False
        self.settled_seconds = 0.0
        """Up to here, all turns have been returned."""

    @property
    def seconds(self) -> float:
        """How much sound has been fed."""
        return (self._heard + len(self._waiting)) / SAMPLE_RATE

    def feed(self, samples: NDArray[Any], rate: int) -> list[Turn]:
        """The turns that these samples settle. They never change, and a long one comes in consecutive pieces."""
        if self._is_closed:
            raise UsageError("The stream is closed.")
        self._waiting = np.concatenate([self._waiting, self._converter.feed(samples, rate)])
        turns = []
        while len(self._waiting) >= _STEP_SAMPLES:
            turns += self._step(_STEP_SAMPLES, FOLLOWING.look_ahead_seconds)
        return turns

    def close(self) -> list[Turn]:
        """The last turns."""
        if self._is_closed:
            return []
        self._is_closed = True
        self._waiting = np.concatenate([self._waiting, self._converter.flush()])
        return self._step(len(self._waiting), 0)

    def _step(self, length: int, look_ahead: float) -> list[Turn]:
        self._window = np.concatenate([self._window, self._waiting[:length]])[-WINDOW_SAMPLES:]
        self._waiting, self._heard = self._waiting[length:], self._heard + length
        start, end = self.settled_seconds, self._heard / SAMPLE_RATE - look_ahead
        if end <= start:
            return []
        with single_threaded_blas():
            spans = self._speaking(start, end)
        turns = [turn for label, own in spans.items() for turn in self._pieces(label, own, start, end)]
        self._ends = {turn.speaker: turn.end for turn in turns}
        self.settled_seconds = end
        return sorted(turns)

    def _speaking(self, start: float, end: float) -> dict[str, list[list[float]]]:
        """Each label's spans of seconds that reach into the stretch to be settled."""
        from samevoice.diarization.evidence import embed_spans
        from samevoice.diarization.segments import find_segments

        segments = find_segments(self._detector(self._window))
        samples = sample_at(segments.spans)
        times = (self._heard - len(self._window) + samples) / SAMPLE_RATE
        due = np.flatnonzero((times[:, 1] > start) & (times[:, 0] < end + SEGMENTING.bridged_seconds))
        spans: dict[str, list[list[float]]] = {}
        rows, clips = embed_spans(self._window, samples[due], self._embedder)
        for place, row in enumerate(due[rows].tolist()):
            for label in self._tracker.labels(clips[[place]], row, times, segments):
                spans.setdefault(label, []).append(times[row].tolist())
        return spans

    def _pieces(self, label: str, spans: list[list[float]], start: float, end: float) -> list[Turn]:
        earlier = [[self._ends[label]] * 2] if label in self._ends else []
        pieces = (
            Turn(max(a, round(start, 3)), min(b, round(end, 3)), label) for a, b, _ in joined(earlier + spans, label)
        )
        return [piece for piece in pieces if piece.start < piece.end]
