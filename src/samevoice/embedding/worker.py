"""Decoding and embedding, the same on a local thread and on a Ray node."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from samevoice.audio.samples import Audio, audible_seconds, check_usable, is_silent, read_blocks
from samevoice.embedding.speech import measure_speech
from samevoice.embedding.windows import crops, disagree, windows
from samevoice.models.model import Model
from samevoice.runtime import Precision, open_engine
from samevoice.runtime.engine import SPARE_CORES
from samevoice.scoring import Quality
from samevoice.support.arrays import SAMPLE_RATE, Floats, unit
from samevoice.support.cancellation import check_cancelled
from samevoice.support.errors import AudioError
from samevoice.support.parallel import ordered_map

_WINDOWS_PER_BATCH = 32


class Clip(NamedTuple):
    """What is learnt from one recording."""

    vector: Floats
    seconds: float
    several_voices: bool
    quality: Quality


EmbedBatch = Callable[[Sequence[Audio]], list[Clip | str]]
"""Gives a clip for each recording, or the cause that makes it unusable."""


@dataclass(frozen=True)
class Settings:
    """All that a worker needs, in a form that can be sent to another machine."""

    models: tuple[Model, ...]
    weights: tuple[float, ...]
    precision: Precision
    device: str


@dataclass(frozen=True)
class Request:
    """What one call asks for beyond a plain vector."""

    crops: int = 1
    is_lone: bool = False  # the call has just one recording


class Worker:
    """A loaded ensemble. However many threads call it, at most `jobs` are inside a network at once."""

    def __init__(self, settings: Settings, jobs: int) -> None:
        self.engines = [open_engine(model, settings.precision, settings.device) for model in settings.models]
        self.batch = max(engine.batch for engine in self.engines)
        self._weights = settings.weights
        self._jobs = jobs
        self._slots = threading.Semaphore(jobs)
        self._callers: set[int] = set()

    def embed_samples(self, clips: Sequence[Floats], crop_count: int = 1, is_lone: bool = False) -> Floats:
        """A unit vector for each clip, taken whole."""
        pieces = [crops(clip, crop_count) for clip in clips]
        starts = np.cumsum([0, *map(len, pieces)])[:-1]
        with self._slot(is_lone):
            members = [unit(engine(list(chain.from_iterable(pieces)))) for engine in self.engines]
        return join([np.add.reduceat(vectors, starts) for vectors in members], self._weights)

    def embed_audio(self, recordings: Sequence[Audio], request: Request) -> list[Clip | str]:
        """An EmbedBatch."""
        outcomes: dict[int, Clip | str] = {}
        short: dict[int, Floats] = {}
        for index, audio in enumerate(recordings):
            try:
                pieces = windows(read_blocks(audio))
                first, *second = islice(pieces, 2)
                if second:
                    outcomes[index] = self._embed_long(chain([first], second, pieces), request)
                else:
                    check_usable(first)
                    short[index] = first
            except AudioError as error:
                outcomes[index] = str(error)
        vectors = self.embed_samples(list(short.values()), request.crops, request.is_lone) if short else ()
        for (index, samples), vector in zip(short.items(), vectors, strict=True):
            outcomes[index] = Clip(vector, len(samples) / SAMPLE_RATE, False, measure_speech(samples))
        return [_checked(outcomes[index]) for index in range(len(recordings))]

    @contextmanager
    def _slot(self, is_lone: bool) -> Iterator[None]:
        self._callers.add(threading.get_ident())
        spare = SPARE_CORES.set(self._jobs - 1 if is_lone and len(self._callers) == 1 else 0)
        try:
            with self._slots:
                yield
        finally:
            SPARE_CORES.reset(spare)
            self._callers.discard(threading.get_ident())

    def _embed_long(self, pieces: Iterator[Floats], request: Request) -> Clip:
        seconds = 0.0

        def audible() -> Iterator[Floats]:
            nonlocal seconds
            for window in pieces:
                check_cancelled()
                seconds += len(window) / SAMPLE_RATE
                if not is_silent(window):
                    yield window

        def embed(batch: list[Floats]) -> list[tuple[Floats, float, Quality]]:
            vectors = self.embed_samples(batch, request.crops)
            return list(zip(vectors, map(audible_seconds, batch), map(measure_speech, batch), strict=True))

        heard = audible()
        batches = iter(lambda: list(islice(heard, min(self.batch, _WINDOWS_PER_BATCH))), [])
        results = list(chain.from_iterable(ordered_map(embed, batches, self._jobs)))
        if not results:
            raise AudioError("silent")
        vectors, weights, measures = (np.array(column, np.float32) for column in zip(*results, strict=True))
        several_voices = bool(np.isfinite(vectors).all()) and disagree(vectors)
        return Clip(unit(weights @ vectors), seconds, several_voices, Quality.of(measures).total())


def join(members: Sequence[Floats], weights: Sequence[float]) -> Floats:
    """One unit vector from several models' vectors, such that its cosines are the weighted mean of theirs."""
    return unit(np.hstack([unit(vectors) * weight**0.5 for vectors, weight in zip(members, weights, strict=True)]))


def _checked(outcome: Clip | str) -> Clip | str:
    if isinstance(outcome, Clip) and not np.linalg.norm(outcome.vector) > 0.5:
        return "the model gives no finite vector for it"
    return outcome
