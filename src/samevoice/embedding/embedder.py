"""A loaded model, and the functions that load and run one."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from typing import TypedDict, Unpack

import numpy as np

from samevoice.embedding.cache import VectorCache
from samevoice.embedding.dispatch import Dispatcher
from samevoice.embedding.results import Embeddings
from samevoice.embedding.speech import NO_SPEECH
from samevoice.embedding.worker import EmbedBatch, Outcome, Request, Settings, Worker
from samevoice.formats.inputs import Inputs, Recording, expand
from samevoice.models.catalog import ENSEMBLES
from samevoice.models.resolve import ModelChoice, resolve
from samevoice.runtime import Precision
from samevoice.scoring import Quality
from samevoice.support.arrays import SAMPLE_RATE, Floats
from samevoice.support.errors import UsageError, first_few
from samevoice.support.parallel import BATCHES_AHEAD, batches, core_count, ordered_map, single_threaded_blas
from samevoice.support.progress import log, progress
from samevoice.support.storage import PathLike

_LEAST_BATCH = 7  # doing each step for several clips keeps the processor's caches warm, and threads switch less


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
        self.ray = ray
        self.name = " + ".join(model.source for model in self.models)
        self.dimensions = sum(model.dimensions for model in self.models)
        self.identity = _identity(settings)
        """Equal for two embedders exactly when their vectors can be compared."""
        self.whole = whole or _is_published_ensemble(settings)
        """Whether every call takes every sample. Vectors with and without pauses can be compared."""
        self._worker = Worker(settings, jobs)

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
        quality = np.zeros((len(recordings), 3), np.float32)
        problems, several_voices = {}, []
        request = Request(crops, whole or self.whole)
        with self._dispatcher(request, len(recordings), cache=cache) as dispatcher:
            for row, outcome in dispatcher.outcomes([recording.audio for recording in recordings]):
                if isinstance(outcome, str):
                    problems[row] = outcome
                    continue
                vectors[row], seconds[row], quality[row] = outcome.vector, outcome.seconds, outcome.quality
                if outcome.several_voices:
                    several_voices.append(row)
        paths = [recording.name for recording in recordings]
        ids = {row: recording.id for row, recording in enumerate(recordings) if recording.id is not None}
        problems, several_voices = dict(sorted(problems.items())), sorted(several_voices)
        _warn_of_several_voices([paths[row] for row in several_voices])
        return Embeddings(
            vectors, paths, problems, self.name, self.identity, seconds, Quality.of(quality), several_voices, ids
        )

    def embed_speech(self, inputs: Inputs | Iterable[Recording], **options: Unpack[EmbedOptions]) -> Embeddings:
        """Like `embed`, for decisions: a recording without speech is unusable too."""
        embeddings = self.embed(inputs, **options)
        speechless = np.flatnonzero(~embeddings.clips.quality.has_speech).tolist()
        embeddings.vectors[speechless] = np.nan
        causes = {row: embeddings.problems.get(row, NO_SPEECH) for row in speechless}
        problems = {row: f"{NO_SPEECH} (silent)" if cause == "silent" else cause for row, cause in causes.items()}
        return replace(embeddings, problems=problems)

    def embed_samples(self, clips: Sequence[Floats]) -> Floats:
        """Unit vectors of 16 kHz clips of at least 0.25 s, each taken whole, unchecked and uncached."""
        parts = list(batches(clips, self.batch, self.jobs))
        if len(parts) == 1:
            return self._worker.embed_samples(clips)
        with single_threaded_blas():
            vectors = list(ordered_map(self._worker.embed_samples, parts, self.jobs, BATCHES_AHEAD))
        return np.concatenate([np.empty((0, self.dimensions), np.float32), *vectors])

    def embed_clips(self, clips: Sequence[Floats]) -> list[Outcome]:
        """Like `embed` for short 16 kHz clips, as a step of other work: here, uncached and with no progress."""
        work = partial(self._worker.embed_audio, request=Request(whole=self.whole))
        parts = list(batches([(clip, SAMPLE_RATE) for clip in clips], max(self.batch, _LEAST_BATCH), self.jobs))
        with single_threaded_blas():
            return [outcome for some in ordered_map(work, parts, self.jobs, BATCHES_AHEAD) for outcome in some]

    @contextmanager
    def _dispatcher(self, request: Request, total: int, *, cache: bool) -> Iterator[Dispatcher]:
        with progress("Embedding", total) as advance, single_threaded_blas(), ExitStack() as stack:
            embed_batch: EmbedBatch = partial(self._worker.embed_audio, request=request)
            batch, threads, store = max(self.batch, _LEAST_BATCH), self.jobs, None
            if self.ray:
                from samevoice.embedding import remote

                cluster = stack.enter_context(remote.joined(self.ray, self.settings.device))
                embed_batch = remote.embedding_on(cluster, self.settings, request, locally=embed_batch)
                batch, threads = max(batch, remote.CLIPS_PER_TASK), cluster.capacity
            engines = [engine.recipe for engine in self._worker.engines]
            if cache and all(engines):
                recipe = f"{self.identity} {engines} {request.crops} {request.whole}"
                store = stack.enter_context(closing(VectorCache(recipe)))
            yield Dispatcher(embed_batch, batch, threads, store, advance)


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


def _warn_of_several_voices(paths: list[str]) -> None:
    if paths:
        log.warning(
            "Taken as one voice, though it sounds like several: %s. "
            "`samevoice diarize` tells the voices apart, and `samevoice search` then finds one of them.",
            first_few(paths),
        )
