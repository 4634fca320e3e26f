"""Vectors as an archive's input, or as a query."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samevoice.archive.changes import Arrival, stamp_of
from samevoice.archive.records import Origin
from samevoice.embedding import Embedder, Embeddings
from samevoice.embedding.speech import NO_SPEECH
from samevoice.formats.inputs import Inputs, Recording
from samevoice.support.errors import InputError, ModelError, UsageError
from samevoice.support.storage import PathLike

ClipSource = Inputs | Iterable[Recording] | Embeddings | NDArray[Any]
"""Audio, or vectors: also as .npy files."""


def given_vectors(source: ClipSource) -> list[tuple[Embeddings, Path | None]]:
    """Each set of vectors with its file, if the source is vectors; nothing if it is audio."""
    items = list(source) if isinstance(source, list | tuple) else [source]
    files = [Path(item) if isinstance(item, str | os.PathLike) else None for item in items]
    sets: list[tuple[Embeddings, Path | None]] = []
    for item, file in zip(items, files, strict=True):
        if file and file.suffix.lower() == ".npy":
            sets.append((Embeddings.read(file), file))
        elif isinstance(item, Embeddings) or (isinstance(item, np.ndarray) and not isinstance(source, tuple)):
            sets.append((item if isinstance(item, Embeddings) else Embeddings.of(item), None))
    if 0 < len(sets) < len(items):
        raise UsageError("Give either audio or .npy vectors as one input, not both.")
    return sets


def check_model(sets: Iterable[Embeddings], embedder: Embedder) -> None:
    for vectors in sets:
        if vectors.model_identity not in (None, embedder.identity):
            raise ModelError(f"The vectors were made by {vectors.model}, and the archive's model is {embedder.name}.")
        if vectors.vectors.shape[1] != embedder.dimensions:
            raise InputError(
                f"The vectors have {vectors.vectors.shape[1]} values, and those of {embedder.name} have "
                f"{embedder.dimensions}. Give the model that made them as --model."
            )


def with_speech(vectors: Embeddings) -> Embeddings:
    speechless = np.flatnonzero(~vectors.clips.quality.has_speech).tolist()
    return replace(vectors, problems=dict.fromkeys(speechless, NO_SPEECH) | vectors.problems)


def arrivals_of(vectors: Embeddings, rows: Sequence[int], file: Path | None, root: PathLike | None) -> list[Arrival]:
    """A row is known by its recording if that can be found, or else by its name, or by its number in its file."""
    folders = [os.path.abspath(each) for each in (root, ".", file and file.parent) if each]  # noqa: PTH100
    numbered, prefix = all(vectors.paths[row] == str(row) for row in rows), f"{file.absolute()}#" if file else None
    arrivals = []
    for row in rows:
        name, digest = vectors.paths[row], hashlib.sha256(vectors.vectors[row].tobytes()).hexdigest()[:32]
        if numbered:
            path = f"{prefix}{name}" if prefix else f"vector-{digest[:12]}"
            arrivals.append(Arrival(path, Origin(path, "", "", digest), f"{file.stem}-{name}" if file else None))
        else:
            found = next(filter(os.path.isfile, (os.path.normpath(Path(folder, name)) for folder in folders)), None)
            arrivals.append(
                Arrival(name, Origin(found or name, "", stamp_of(Path(found).stat()) if found else "", digest))
            )
    return arrivals
