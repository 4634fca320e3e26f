"""A collection, clustered, ranked and laid out for the page. Clients know its clips by row number alone."""

import io
import os
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import soundfile
from fastapi import HTTPException
from pydantic import BaseModel, Field

from samevoice.audio.samples import read_blocks
from samevoice.embedding import Embedder
from samevoice.formats.inputs import Recording, locate
from samevoice.ranking.graph import group_sums, pair_dots
from samevoice.retrieval import cluster, retrieve
from samevoice.retrieval.collection import Collection, is_numbered
from samevoice.server.layout import lay_out
from samevoice.support.arrays import SAMPLE_RATE, Floats, Ints, unit
from samevoice.support.errors import AudioError, InputError
from samevoice.support.progress import log, progress
from samevoice.support.storage import PathLike
from samevoice.support.text import encodable

PLAYED_SECONDS = 120
_NEIGHBOURS = 10


@dataclass(frozen=True)
class Clip:
    row: int
    filepath: str
    cluster: int
    cosine: float
    """To the clip, cluster or query that was asked about."""


class Map(BaseModel):
    """The clips come cluster by cluster, largest first; within one, the most typical first."""

    sizes: list[int] = Field(description="Each cluster's number of clips.")
    discs: list[float] = Field(description="Each cluster's x, y and radius.")
    rows: list[int] = Field(description="Each clip's row in the collection.")
    points: list[float] = Field(description="Each clip's x and y.")
    skipped: dict[str, str] = Field(description="The cause, by path, for each input that could not be used.")
    has_audio: bool
    searchable: bool = Field(description="Whether the vectors come from the server's model.")


class Atlas:
    """Making one is the long work; after that it never changes, so threads may share it."""

    def __init__(self, collection: Collection, embedder: Embedder, root: PathLike | None) -> None:
        self._heard = heard = collection.embeddings()
        self._recordings = collection.recordings or _beside_vectors(heard.paths, root)
        usable = np.flatnonzero(heard.usable)
        for path, cause in heard.skipped.items():
            log.warning("Skipped %s: %s", path, cause)
        if not len(usable):
            raise InputError("None of the collection's clips can be used; the server's log has the causes.")
        self._labels = cluster(heard, jobs=embedder.jobs).labels
        k = min(_NEIGHBOURS, len(usable) - 1)
        self._neighbours = retrieve(heard, k=k, jobs=embedder.jobs).neighbours if k else None
        with progress("Drawing the map", None):
            labels = self._labels[usable]
            self._centres = unit(group_sums(heard.vectors[usable], labels))
            typicality = pair_dots(heard.vectors, usable, self._centres, labels)
            order, sizes = usable[np.lexsort((-typicality, labels))], np.bincount(labels)
            self._members = np.split(order, np.cumsum(sizes)[:-1])
            discs, points = lay_out(self._centres, sizes)
        self.map = Map(
            sizes=sizes.tolist(),
            discs=discs.astype(float).round(2).ravel().tolist(),
            rows=order.tolist(),
            points=points.astype(float).round(2).ravel().tolist(),
            skipped={encodable(path): cause for path, cause in heard.skipped.items()},
            has_audio=bool(self._recordings),
            searchable=heard.model_identity == embedder.identity,
        )

    def with_neighbours(self, row: int) -> list[Clip]:
        """The clip itself, and then its neighbours as `retrieve` ranks them."""
        self._check_row(row)
        others = [] if self._neighbours is None else self._neighbours[row].tolist()
        return self._clips([row, *others], self._heard.vectors[row])

    def typical(self, number: int, most: int) -> list[Clip]:
        """A cluster's clips, the nearest to its centre first."""
        if not 0 <= number < len(self._members):
            raise HTTPException(404, f"The collection has no cluster {number}.")
        return self._clips(self._members[number][:most].tolist(), self._centres[number])

    def nearest(self, vector: Floats, most: int) -> list[Clip]:
        """By cosine, since `retrieve` would adapt to the whole collection again for each query."""
        if not self.map.searchable:
            raise InputError("The collection's vectors are not from the server's model, so they cannot be searched.")
        cosines = self._heard.vectors @ vector
        best: Ints = np.argsort(-cosines)[: min(most, len(self.map.rows))]  # NaN sorts last
        return self._clips(best.tolist(), vector)

    def seconds(self, row: int) -> float | None:
        return None if self._heard.seconds is None else round(float(self._heard.seconds[row]), 3)

    def opening(self, row: int) -> Recording:
        """A clip's first PLAYED_SECONDS."""
        self._check_row(row)
        if not self._recordings:
            raise InputError("The collection is vectors whose audio is not at hand.")
        recording, samples = self._recordings[row], np.empty(0, np.float32)
        try:
            for block in read_blocks(recording.audio):
                if len(samples := np.concatenate([samples, block])) >= PLAYED_SECONDS * SAMPLE_RATE:
                    break
        except AudioError as error:
            raise AudioError(f"{encodable(recording.name)}: {error}.") from error
        return Recording(encodable(recording.name), (samples[: PLAYED_SECONDS * SAMPLE_RATE], SAMPLE_RATE))

    def wav(self, row: int) -> bytes:
        """The opening in a form that every browser plays."""
        audio, file = self.opening(row).audio, io.BytesIO()
        assert isinstance(audio, tuple)
        soundfile.write(file, *audio, format="WAV")
        return file.getvalue()

    def _check_row(self, row: int) -> None:
        if not 0 <= row < len(self._labels) or self._labels[row] < 0:
            raise HTTPException(404, f"The collection has no usable clip in row {row}.")

    def _clips(self, rows: Iterable[int], vector: Floats) -> list[Clip]:
        paths, vectors = self._heard.paths, self._heard.vectors
        return [
            Clip(row, encodable(paths[row]), int(self._labels[row]), round(float(vectors[row] @ vector), 4))
            for row in rows
        ]


def _beside_vectors(paths: list[str], root: PathLike | None) -> list[Recording]:
    """The files that a .npy's companion names, if they are there."""
    files = [] if is_numbered(paths) else [locate(path, root or "") for path in paths]
    return list(map(Recording, paths, files)) if any(map(os.path.isfile, files)) else []
