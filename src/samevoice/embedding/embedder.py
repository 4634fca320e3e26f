"""A loaded model, and a collection's way through it: cache, workers, progress."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from typing import TypedDict, TypeVar, Unpack

import numpy as np

from samevoice.audio.samples import Audio
from samevoice.embedding.cache import VectorCache
from samevoice.embedding.results import Embeddings
from samevoice.embedding.speech import NO_SPEECH
from samevoice.embedding.worker import Clip, EmbedBatch, Request, Settings, Worker
from samevoice.formats.inputs import Inputs, Recording, expand
from samevoice.models.catalog import ENSEMBLES
from samevoice.models.resolve import ModelChoice, resolve
from samevoice.runtime import Precision
from samevoice.scoring import Quality
from samevoice.support.arrays import Floats
from samevoice.support.errors import AudioError, UsageError, first_few
from samevoice.support.parallel import core_count, ordered_map, single_threaded_blas
from samevoice.support.progress import log, progress
from samevoice.support.storage import PathLike

Item = TypeVar("Item")

_FILES_AHEAD = 64  # so that one long file does not leave the other threads idle


class LoadOptions(TypedDict, total=False):
    """The keywords of `load`."""

    precision: Precision
    device: str
    jobs: int | None
    front_end: str | None
    weights: Sequence[float] | None
    ray: str | None
    whole: bool


class EmbedOptions(TypedDict, total=False):
    """The keywords of `Embedder.embed`."""

    root: PathLike | None
    crops: int
    cache: bool
    whole: bool


class Embedder:
    """A model or an ensemble, ready to run. Make one with `load`; threads may share it."""

    def __init__(self, settings: Settings, jobs: int, ray: str | None = None, *, whole: bool = False) -> None:
        self.settings = settings
        self.models = settings.models
        self.jobs = jobs
        self.name = " + ".join(model.source for model in self.models)
        self.dimensions = sum(model.dimensions for model in self.models)
        self.identity = _identity(settings)
        """Equal for two embedders exactly when their vectors can be compared."""
        self.whole = whole or _is_published_ensemble(settings)
        """Whether every call takes every sample. Vectors with and without pauses can be compared."""
        self._worker = Worker(settings, jobs)
        self._ray = ray

    @property
    def batch(self) -> int:
        """How many clips a worker likes to be given at once."""
        return self._worker.batch

    def embed(
        self,
        inputs: Inputs | Iterable[Recording],
        *,
        root: PathLike | None = None,
        crops: int = 1,
        cache: bool = True,
        whole: bool = False,
    ) -> Embeddings:
        """A vector for each recording. One that cannot be used keeps its row, as NaN, with its cause.

        Pauses are left out, unless `whole` is given here or to `load`, or no speech is found.
        """
        if crops < 1:
            raise UsageError("The number of crops must be at least 1.")
        recordings = expand(inputs, root)
        vectors = np.full((len(recordings), self.dimensions), np.nan, np.float32)
        seconds = np.full(len(recordings), np.nan, np.float32)
        measures = np.zeros((len(recordings), 3), np.float32)
        problems, several_voices = {}, []
        with ExitStack() as stack:
            request = Request(crops, whole or self.whole, is_lone=len(recordings) == 1)
            outcomes = self._outcomes([each.audio for each in recordings], request, cache, stack)
            for row, outcome in enumerate(outcomes):
                if isinstance(outcome, str):
                    problems[row] = outcome
                    continue
                vectors[row], seconds[row] = outcome.vector, outcome.seconds
                measures[row] = outcome.quality
                if outcome.several_voices:
                    several_voices.append(row)
        paths = [recording.name for recording in recordings]
        _warn_of_several_voices([paths[row] for row in several_voices])
        return Embeddings(
            vectors, paths, problems, self.name, self.identity, seconds, Quality.of(measures), several_voices
        )

    def embed_speech(self, inputs: Inputs | Iterable[Recording], **options: Unpack[EmbedOptions]) -> Embeddings:
        """Like `embed`, for decisions: a recording without speech is unusable too."""
        heard = self.embed(inputs, **options)
        speechless = np.flatnonzero(~heard.clips.quality.has_speech).tolist()
        heard.vectors[speechless] = np.nan
        causes = {row: heard.problems.get(row, NO_SPEECH) for row in speechless}
        problems = {row: f"{NO_SPEECH} (silent)" if cause == "silent" else cause for row, cause in causes.items()}
        return replace(heard, problems=problems)

    def embed_samples(self, clips: Sequence[Floats]) -> Floats:
        """Unit vectors of 16 kHz clips of at least 0.25 s, each taken whole, unchecked and uncached."""
        batches = _batches(clips, self.batch, self.jobs)
        if len(batches) == 1:
            return self._worker.embed_samples(clips)
        with single_threaded_blas():
            vectors = list(ordered_map(self._worker.embed_samples, batches, self.jobs, _FILES_AHEAD))
        return np.concatenate([np.empty((0, self.dimensions), np.float32), *vectors])

    def _outcomes(self, audio: list[Audio], request: Request, cache: bool, stack: ExitStack) -> Iterable[Clip | str]:
        advance = stack.enter_context(progress("Embedding", len(audio)))
        stack.enter_context(single_threaded_blas())

        def locally(batch: Sequence[Audio]) -> list[Clip | str]:
            return self._worker.embed_audio(batch, request)

        embed_batch: EmbedBatch = locally
        size, threads = self.batch, self.jobs
        if self._ray:
            from samevoice.embedding.remote import RayWorkers

            remote = stack.enter_context(closing(RayWorkers(self._ray, self.settings, request)))
            embed_batch, size, threads = partial(remote.embed_audio, locally), max(size, remote.batch), remote.capacity
        if cache:
            engines = [engine.recipe for engine in self._worker.engines]
            recipe = f"{self.identity} {engines} {request.crops} {request.whole}"
            store = stack.enter_context(closing(VectorCache(recipe)))
            embed_batch = _through(store, embed_batch)
        for outcomes in ordered_map(embed_batch, _batches(audio, size, threads), threads, _FILES_AHEAD):
            advance(len(outcomes))
            yield from outcomes


EmbedderChoice = Embedder | ModelChoice
"""A loaded model, or whatever `load` takes."""


def load(
    model: ModelChoice = None,
    *,
    precision: Precision = "auto",
    device: str = "cpu",
    jobs: int | None = None,
    front_end: str | None = None,
    weights: Sequence[float] | None = None,
    ray: str | None = None,
    whole: bool = False,
) -> Embedder:
    """Load a model by name, file or folder (by default `campplus`), or a list of them as an ensemble."""
    if jobs is not None and jobs < 1:
        raise UsageError("The number of jobs must be at least 1.")
    models = resolve(model, front_end)
    settings = Settings(tuple(models), shares(weights, len(models)), precision, device)
    return Embedder(settings, jobs or core_count(), ray, whole=whole)


def as_embedder(model: EmbedderChoice) -> Embedder:
    return model if isinstance(model, Embedder) else load(model)


def embed(inputs: Inputs, model: EmbedderChoice = None, **options: Unpack[EmbedOptions]) -> Embeddings:
    """A vector for each recording."""
    return as_embedder(model).embed(inputs, **options)


def shares(weights: Sequence[float] | None, members: int) -> tuple[float, ...]:
    """An ensemble's weights, checked and scaled to add up to one."""
    weights = weights or [1.0] * members
    if len(weights) != members or not all(0 < weight < np.inf for weight in weights):
        raise UsageError(f"Give one positive weight for each of the {members} members of the ensemble.")
    return tuple(weight / sum(weights) for weight in weights)


def _identity(settings: Settings) -> str:
    if len(settings.models) == 1:
        return settings.models[0].identity
    members = [
        f"{model.identity}*{weight:.6f}" for model, weight in zip(settings.models, settings.weights, strict=True)
    ]
    return hashlib.sha256(" ".join(members).encode()).hexdigest()[:32]


def _is_published_ensemble(settings: Settings) -> bool:
    """Such an ensemble is run as it was published."""
    sources = tuple(model.source for model in settings.models)
    return any(ensemble.members == sources for ensemble in ENSEMBLES.values())


def _batches(items: Sequence[Item], size: int, threads: int) -> list[Sequence[Item]]:
    """Batches that shrink towards the end, so that the threads finish together."""
    batches, start = [], 0
    while start < len(items):
        share = (len(items) - start) // (2 * threads)
        batches.append(items[start : start + min(size, max(share, size // 4, 1))])
        start += len(batches[-1])
    return batches


def _through(cache: VectorCache, embed_batch: EmbedBatch) -> EmbedBatch:
    def embed_uncached(batch: Sequence[Audio]) -> list[Clip | str]:
        outcomes: dict[int, Clip | str] = {}
        missing: dict[int, bytes] = {}
        for index, audio in enumerate(batch):
            try:
                if clip := cache.get(key := cache.key(audio)):
                    outcomes[index] = clip
                else:
                    missing[index] = key
            except AudioError as error:
                outcomes[index] = str(error)
        fresh = embed_batch([batch[index] for index in missing]) if missing else []
        for (index, key), outcome in zip(missing.items(), fresh, strict=True):
            outcomes[index] = outcome
            if isinstance(outcome, Clip):
                cache.put(key, outcome)
        return [outcomes[index] for index in range(len(batch))]

    return embed_uncached


def _warn_of_several_voices(paths: list[str]) -> None:
    if paths:
        log.warning(
            "Taken as one voice, though it sounds like several: %s. "
            "`samevoice diarize` tells the voices apart, and `samevoice search` then finds one of them.",
            first_few(paths),
        )
