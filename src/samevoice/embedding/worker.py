"""Decoding and embedding, the same on a local thread and on a Ray node."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from samevoice.audio.samples import Audio, audible_seconds, check_usable, is_silent, read_blocks
from samevoice.embedding.speech import FILTERBANK, SpokenPart, find_speech
from samevoice.embedding.windows import crops, disagree, windows
from samevoice.models.resolve import AnyModel
from samevoice.runtime import Engine, Precision, open_engine
from samevoice.runtime.session import OnnxEngine
from samevoice.scoring import Quality
from samevoice.support.arrays import SAMPLE_RATE, Floats, unit
from samevoice.support.cancellation import check_cancelled
from samevoice.support.errors import AudioError
from samevoice.support.parallel import ordered_map

_HELD_SAMPLES = 25 * SAMPLE_RATE  # decoded ahead of the network by each thread, unless the engine wants a larger batch
_WINDOWS_PER_BATCH = (3, 32)  # the least and the most

NOT_FINITE = "the model gives no finite vector for it"


class Clip(NamedTuple):
    """What is learnt from one recording."""

    vector: Floats
    seconds: float
    several_voices: bool
    quality: Quality


Outcome = Clip | str
"""A recording's clip, or the cause that makes it unusable."""
EmbedBatch = Callable[[Sequence[Audio]], list[Outcome]]


@dataclass(frozen=True)
class Settings:
    """All that a worker needs, in a form that can be sent to another machine."""

    models: tuple[AnyModel, ...]
    weights: tuple[float, ...]
    precision: Precision
    device: str


@dataclass(frozen=True)
class Request:
    """What one call asks for beyond a plain vector."""

    crops: int = 1
    whole: bool = False


class _Measured(NamedTuple):
    """A clip or a window, ready for the networks."""

    samples: Floats
    speech: SpokenPart
    is_whole: bool

    @classmethod
    def of(cls, samples: Floats, request: Request) -> "_Measured":
        speech = find_speech(samples)
        return cls(samples, speech, request.whole or not speech.quality.has_speech)

    @property
    def kept(self) -> Floats:
        return self.samples if self.is_whole else self.speech.samples

    @property
    def weight(self) -> float:
        """As a window of a long file: its seconds of speech or, when taken whole, of sound."""
        return audible_seconds(self.samples) if self.is_whole else float(self.speech.quality.speech_seconds)


class Worker:
    """A loaded ensemble. However many threads call it, at most `jobs` are inside a network at once."""

    def __init__(self, settings: Settings, jobs: int) -> None:
        self.engines = [open_engine(model, settings.precision, settings.device) for model in settings.models]
        self.batch = max(engine.batch for engine in self.engines)
        self._weights = settings.weights
        self._jobs = jobs
        self._slots = threading.Semaphore(jobs)

    def embed_samples(self, clips: Sequence[Floats], crop_count: int = 1, features: Sequence[Floats] = ()) -> Floats:
        """A unit vector for each clip, taken whole. `features` are the clips' in FILTERBANK, if they are known."""
        with self._slots:
            return join([_run(engine, clips, crop_count, features) for engine in self.engines], self._weights)

    def embed_audio(self, recordings: Sequence[Audio], request: Request) -> list[Outcome]:
        """An EmbedBatch."""
        outcomes: dict[int, Outcome] = {}
        held: dict[int, _Measured] = {}
        for index, audio in enumerate(recordings):
            try:
                pieces = windows(read_blocks(audio))
                first, *second = islice(pieces, 2)
                if second:
                    outcomes[index] = self._embed_long(audio, chain([first], second, pieces), request)
                else:
                    check_usable(first)
                    held[index] = _Measured.of(first, request)
            except AudioError as error:
                outcomes[index] = str(error)
            is_full = len(held) >= self.batch and sum(len(clip.samples) for clip in held.values()) > _HELD_SAMPLES
            if is_full or index == len(recordings) - 1:
                vectors = self._embed_measured(list(held.values()), request)
                for (row, clip), vector in zip(held.items(), vectors, strict=True):
                    outcomes[row] = Clip(vector, len(clip.samples) / SAMPLE_RATE, False, clip.speech.quality)
                held.clear()
        return [_checked(outcomes[index]) for index in range(len(recordings))]

    def _embed_measured(self, clips: Sequence[_Measured], request: Request) -> list[Floats]:
        features = [clip.speech.features for clip in clips if clip.kept is clip.speech.samples]
        return list(self.embed_samples([clip.kept for clip in clips], request.crops, features)) if clips else []

    def _embed_long(self, audio: Audio, pieces: Iterator[Floats], request: Request) -> Clip:
        """The mean of the windows' vectors. Those without speech are left out, unless the file has none."""
        seconds = 0.0

        def audible() -> Iterator[Floats]:
            nonlocal seconds
            for window in pieces:
                check_cancelled()
                seconds += len(window) / SAMPLE_RATE
                if not is_silent(window):
                    yield window

        def embed(batch: list[Floats]) -> tuple[list[Quality], list[Floats], list[float]]:
            measured = [_Measured.of(window, request) for window in batch]
            wanted = [window for window in measured if request.whole or not window.is_whole]
            weights = [window.weight for window in wanted]
            vectors = self._embed_measured(wanted, request)
            return [window.speech.quality for window in measured], vectors, weights

        stream = audible()
        batches = iter(lambda: list(islice(stream, np.clip(self.batch, *_WINDOWS_PER_BATCH))), [])
        results = list(ordered_map(embed, batches, self._jobs))
        if not results:
            raise AudioError("silent")
        qualities, vectors, weights = (np.array([*chain(*column)], np.float32) for column in zip(*results, strict=True))
        quality = Quality.of(qualities).total()
        if not (request.whole or (len(vectors) and quality.has_speech)):
            return self._embed_long(audio, windows(read_blocks(audio)), replace(request, whole=True))
        several_voices = bool(np.isfinite(vectors).all()) and disagree(vectors)
        return Clip(unit(weights @ vectors), seconds, several_voices, quality)


def _run(engine: Engine, clips: Sequence[Floats], crop_count: int, features: Sequence[Floats]) -> Floats:
    has_features = crop_count == 1 and len(features) == len(clips)
    if isinstance(engine, OnnxEngine) and engine.front_end is FILTERBANK and has_features:
        return unit(np.stack([engine.network(each) for each in features]))
    pieces = [crops(clip, crop_count) for clip in clips]
    starts = np.cumsum([0, *map(len, pieces)])[:-1]
    return np.asarray(np.add.reduceat(unit(engine(list(chain.from_iterable(pieces)))), starts), np.float32)


def join(members: Sequence[Floats], weights: Sequence[float]) -> Floats:
    """One unit vector from several models' vectors, such that its cosines are the weighted mean of theirs."""
    return unit(np.hstack([unit(vectors) * weight**0.5 for vectors, weight in zip(members, weights, strict=True)]))


def _checked(outcome: Outcome) -> Outcome:
    if isinstance(outcome, Clip) and not np.linalg.norm(outcome.vector) > 0.5:
        return NOT_FINITE
    return outcome
