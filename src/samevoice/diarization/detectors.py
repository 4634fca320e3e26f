"""Finding speech: with pyannote's segmentation-3.0, which also hears overlap and changes of voice, or by loudness."""

import hashlib
import threading
from functools import partial
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np

from samevoice.diarization.activity import (
    FRAME_SAMPLES,
    WINDOW_FRAMES,
    WINDOW_SAMPLES,
    Activity,
    Window,
    blend,
    decibels,
    frames,
)
from samevoice.diarization.settings import SEGMENTING
from samevoice.embedding import Embedder
from samevoice.embedding.speech import measure_speech
from samevoice.models.download import fetch
from samevoice.runtime import Precision
from samevoice.runtime.session import open_session
from samevoice.support.arrays import SAMPLE_RATE, Floats
from samevoice.support.cancellation import check_cancelled
from samevoice.support.derived import derived
from samevoice.support.errors import ModelError
from samevoice.support.parallel import ordered_map
from samevoice.support.progress import log
from samevoice.support.storage import PathLike

_HOP_FRAMES = frames(SEGMENTING.hop_seconds)
_BATCH = 4
_FAST_GRAPH_VERSION = 2  # raise it with any change to fast_graph.py, whose result is cached
_MAX_MODEL_BYTES = 100 << 20
# The network's classes: nobody, one of three voices, or two of them.
_VOICES = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32)


@runtime_checkable
class Detector(Protocol):
    """Safe to call from several threads at once."""

    name: str
    identity: str

    def __call__(self, samples: Floats) -> Activity: ...


DetectorChoice = Detector | PathLike | None
"""A loaded detector, a segmentation model's ONNX file, "none" for loudness alone, or None for the published model."""


def load_detector(choice: DetectorChoice, embedder: Embedder) -> Detector:
    """The built-in model works with nothing downloaded, so for it loudness stands in if the download fails."""
    if isinstance(choice, Detector):
        return choice
    if choice == "none":
        return Loudness()
    try:
        path = fetch("segmentation") if choice is None else Path(choice).expanduser()
    except (ModelError, OSError) as error:
        if embedder.name != "builtin":
            raise ModelError(
                f"{error} Or pass it as --segmentation FILE, or do without: --segmentation none."
            ) from error
        log.warning("Using a simpler speech detector, which misses overlap and quick changes of speaker. %s", error)
        return Loudness()
    unfit = f"{path} is not an ONNX file of pyannote's segmentation-3.0"
    if not path.is_file() or path.stat().st_size > _MAX_MODEL_BYTES:
        raise ModelError(f"{unfit}.")
    try:
        return Segmentation(path.read_bytes(), embedder.jobs, embedder.settings.precision)
    except ModelError as error:
        raise ModelError(f"{unfit}: {error}.") from error


class Segmentation:
    """segmentation-3.0 on overlapping ten-second windows."""

    name = "segmentation"

    def __init__(self, graph: bytes, jobs: int, precision: Precision) -> None:
        self._graph, self._precision = graph, precision
        self.identity = hashlib.sha256(graph).hexdigest()[:32]
        self._jobs = jobs
        self._slots = threading.Semaphore(jobs)
        try:
            if precision == "auto":
                graph = derived(f"segmentation {_FAST_GRAPH_VERSION} {self.identity}", partial(_fast, graph))
            self._session = open_session(graph)
            shape = self._classes(np.zeros((1, WINDOW_SAMPLES), np.float32)).shape
        except Exception as error:  # ONNX Runtime's errors have no other base in common
            raise ModelError("it cannot be run on ten seconds of sound") from error
        if shape != (1, WINDOW_FRAMES, len(_VOICES)):
            raise ModelError(f"its output has the shape {list(shape)}")

    def __reduce__(self) -> tuple[type["Segmentation"], tuple[bytes, int, Precision]]:
        """For a Ray worker, which has one core."""
        return Segmentation, (self._graph, 1, self._precision)

    def __call__(self, samples: Floats) -> Activity:
        last = max(0, len(samples) - WINDOW_SAMPLES) // FRAME_SAMPLES
        starts = np.linspace(0, last, -(-last // _HOP_FRAMES) + 1).astype(int).tolist()
        padded = np.pad(samples, (0, max(0, WINDOW_SAMPLES - len(samples))))

        def classify(batch: list[int]) -> Floats:
            with self._slots:
                check_cancelled()
                return self._classes(np.stack([padded[start * FRAME_SAMPLES :][:WINDOW_SAMPLES] for start in batch]))

        batches = [starts[first : first + _BATCH] for first in range(0, len(starts), _BATCH)]
        classes = np.concatenate(list(ordered_map(classify, batches, self._jobs)))
        levels = decibels(samples)
        speech = blend(starts, list(1 - classes[..., 0]), len(levels))
        overlap = blend(starts, list(classes[..., 4:].sum(axis=-1)), len(levels))
        return Activity(speech, overlap, levels, list(map(Window, starts, classes @ _VOICES)))

    def _classes(self, windows: Floats) -> Floats:
        chances: Floats = np.exp(self._session.run(None, {self._session.get_inputs()[0].name: windows[:, None]})[0])
        return chances


def _fast(graph: bytes) -> bytes:
    from samevoice.diarization.fast_graph import fast_graph

    return fast_graph(graph)


class Loudness:
    """Speech is what stands out from the background, within seconds that sound like speech."""

    name = identity = "loudness"

    def __call__(self, samples: Floats) -> Activity:
        from scipy import ndimage

        levels = decibels(np.diff(samples, prepend=samples[:1]) + 0.1 * samples)  # without hum and rumble
        smooth = ndimage.uniform_filter1d(levels, frames(0.05))
        floor, peak = ndimage.minimum_filter1d(smooth, frames(6)), ndimage.maximum_filter1d(smooth, frames(6))
        loud = smooth > np.maximum(floor + 8, peak - 35)
        for start in range(0, len(loud), frames(1)):
            check_cancelled()
            around = samples[max(0, start - frames(0.5)) * FRAME_SAMPLES :][: 2 * SAMPLE_RATE]
            loud[start : start + frames(1)] &= measure_speech(around).has_speech
        speech = ndimage.grey_closing(loud, frames(0.3)).astype(np.float32)
        return Activity(speech, np.zeros_like(speech), decibels(samples), [])
