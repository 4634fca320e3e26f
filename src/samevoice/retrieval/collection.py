"""What there is to rank: recordings that still need a model, or vectors that are already made."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack, cast

import numpy as np
from numpy.typing import NDArray

from samevoice.embedding import Embedder, EmbedderChoice, Embeddings, load
from samevoice.embedding.embedder import EmbedOptions, LoadOptions
from samevoice.embedding.results import companion_path
from samevoice.formats.inputs import Inputs, Recording, expand, files_read
from samevoice.retrieval.combining import Combination, combined, is_numbered
from samevoice.support.arrays import Floats
from samevoice.support.errors import UsageError
from samevoice.support.storage import PathLike

__all__ = ["Collection", "CollectionOptions", "Reader", "Source", "as_collection", "is_numbered", "usable_vectors"]

Vectors = Embeddings | NDArray[Any]
Source = Inputs | Vectors | Sequence[Vectors]
"""Audio inputs; or vectors as `Embeddings`, an array or a .npy file; or several sets of vectors."""


class CollectionOptions(EmbedOptions, total=False):
    """The keywords of `embed`, and what to do with several models or several sets of vectors."""

    weights: Sequence[float] | None
    combine: Combination | None


class Reader:
    """How sources become vectors. The model is loaded only if there is audio, and then once."""

    def __init__(
        self, model: EmbedderChoice = None, *, loading: LoadOptions | None = None, **options: Unpack[CollectionOptions]
    ) -> None:
        if unknown := options.keys() - CollectionOptions.__optional_keys__:
            raise TypeError(f"Unexpected keyword argument: {', '.join(sorted(unknown))}")
        self.weights, self.combine = options.pop("weights", None), options.pop("combine", None)
        self.options = cast(EmbedOptions, options)
        self._model, self._loading = model, loading or LoadOptions(weights=self.weights)

    @cached_property
    def embedder(self) -> Embedder:
        return self._model if isinstance(self._model, Embedder) else load(self._model, **self._loading)


class Collection:
    """A source whose rows are known at once, so that mistakes are caught before any audio is embedded."""

    def __init__(self, source: Source, reader: Reader) -> None:
        items: list[Any] = list(source) if isinstance(source, list | tuple) else [source]
        self._reader = reader
        self.recordings: list[Recording] = []
        self._ready: Embeddings | None = None
        if items and all(isinstance(item, Embeddings | np.ndarray) or _is_npy(item) for item in items):
            self._ready = combined([_as_embeddings(item) for item in items], reader.combine, reader.weights)
        elif any(map(_is_npy, items)):
            raise UsageError("Give either audio or .npy vectors as one input, not both.")
        else:
            self.recordings = expand(cast(Inputs, source), reader.options.get("root"))
        self.paths = self._ready.paths if self._ready else [recording.name for recording in self.recordings]
        self.files = [*files_read(items, self.recordings), *map(companion_path, filter(_is_npy, items))]
        """What an output must not replace."""

    def embeddings(self) -> Embeddings:
        return self._ready or self._reader.embedder.embed(self.recordings, **self._reader.options)


def as_collection(source: Source | Collection, reader: Reader) -> Collection:
    return source if isinstance(source, Collection) else Collection(source, reader)


def usable_vectors(embeddings: Embeddings) -> Floats:
    """Without a copy where every row is usable, since a collection may fill much of the memory."""
    return embeddings.vectors[embeddings.usable] if embeddings.problems else embeddings.vectors


def _is_npy(item: object) -> bool:
    return isinstance(item, str | os.PathLike) and Path(item).suffix.lower() == ".npy"


def _as_embeddings(item: Vectors | PathLike) -> Embeddings:
    if isinstance(item, Embeddings):
        return item
    return Embeddings.of(item) if isinstance(item, np.ndarray) else Embeddings.read(item)
