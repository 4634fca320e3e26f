"""What there is to rank: recordings that still need a model, or vectors that are already made."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from samevoice.embedding import Embedder, EmbedderChoice, Embeddings, load
from samevoice.embedding.embedder import shares
from samevoice.embedding.results import companion_path
from samevoice.embedding.worker import join
from samevoice.formats.inputs import Inputs, Recording, expand, files_read
from samevoice.support.arrays import Floats
from samevoice.support.errors import InputError, UsageError
from samevoice.support.storage import PathLike

Vectors = Embeddings | NDArray[Any]
Source = Inputs | Vectors | Sequence[Vectors]
"""Audio inputs; or vectors as `Embeddings`, an array or a .npy file; or several sets of vectors: an ensemble."""


@dataclass(eq=False)
class Reader:
    """How sources become vectors. The model is loaded only if there is audio, and then once."""

    model: EmbedderChoice | Callable[[], Embedder] = None
    weights: Sequence[float] | None = None
    root: PathLike | None = None
    crops: int = 1
    cache: bool = True

    @cached_property
    def embedder(self) -> Embedder:
        if callable(self.model):
            return self.model()
        return self.model if isinstance(self.model, Embedder) else load(self.model, weights=self.weights)


class Collection:
    """A source whose rows are known at once, so that mistakes are caught before any audio is embedded."""

    def __init__(self, source: Source, reader: Reader) -> None:
        items: list[Any] = list(source) if isinstance(source, list | tuple) else [source]
        self._reader = reader
        self.recordings: list[Recording] = []
        self._ready: Embeddings | None = None
        if items and all(isinstance(item, Embeddings | np.ndarray) or _is_npy(item) for item in items):
            self._ready = _joined([_as_embeddings(item) for item in items], reader.weights)
        elif any(map(_is_npy, items)):
            raise UsageError("Give either audio or .npy vectors as one input, not both.")
        else:
            self.recordings = expand(cast(Inputs, source), reader.root)
        self.paths = self._ready.paths if self._ready else [recording.name for recording in self.recordings]
        self.files = [*files_read(items, self.recordings), *map(companion_path, filter(_is_npy, items))]
        """What an output must not replace."""

    def embeddings(self) -> Embeddings:
        reader = self._reader
        return self._ready or reader.embedder.embed(self.recordings, crops=reader.crops, cache=reader.cache)


def as_collection(source: Source | Collection, reader: Reader) -> Collection:
    return source if isinstance(source, Collection) else Collection(source, reader)


def usable_vectors(embeddings: Embeddings) -> Floats:
    """Without a copy where every row is usable, since a collection may fill much of the memory."""
    return embeddings.vectors[embeddings.usable] if embeddings.problems else embeddings.vectors


def is_numbered(paths: Sequence[str]) -> bool:
    """Whether rows go by their numbers for want of paths."""
    return all(path == str(row) for row, path in enumerate(paths))


def _is_npy(item: object) -> bool:
    return isinstance(item, str | os.PathLike) and Path(item).suffix.lower() == ".npy"


def _as_embeddings(item: Vectors | PathLike) -> Embeddings:
    if isinstance(item, Embeddings):
        return item
    return Embeddings.of(item) if isinstance(item, np.ndarray) else Embeddings.read(item)


def _joined(members: list[Embeddings], weights: Sequence[float] | None) -> Embeddings:
    if len(members) == 1:
        return members[0]
    counts = [len(member.paths) for member in members]
    named = [member.paths for member in members if not is_numbered(member.paths)]
    if len(set(counts)) > 1 or any(paths != named[0] for paths in named):
        raise InputError(
            "Several sets of vectors are an ensemble, so they must hold the same recordings in the same order. "
            f"These differ; they have {', '.join(map(str, counts))} rows."
        )
    vectors = join([member.vectors for member in members], shares(weights, len(members)))
    problems = {row: cause for member in members for row, cause in member.problems.items()}
    return Embeddings(vectors, named[0] if named else members[0].paths, dict(sorted(problems.items())))
