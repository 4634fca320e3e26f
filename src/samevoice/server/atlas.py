"""A collection, clustered, ranked and laid out for the page. Clients know its clips by row number alone."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import inf

import numpy as np
from fastapi import HTTPException
from pydantic import BaseModel, Field

from samevoice.audio.samples import Segment, as_segment
from samevoice.audio.segments import as_wav
from samevoice.embedding import Embedder
from samevoice.formats.inputs import Recording, locate
from samevoice.retrieval import cluster, retrieve
from samevoice.retrieval.collection import Collection, is_numbered
from samevoice.scoring import Clips, Rule
from samevoice.scoring.groups import group_sums
from samevoice.server.file_names import short_names
from samevoice.server.layout import lay_out
from samevoice.server.sound import PLAYED_SECONDS
from samevoice.server.uploads import about
from samevoice.speakers import Gallery
from samevoice.speakers.scorers import scorer_for
from samevoice.support.arrays import Floats, unit
from samevoice.support.errors import InputError
from samevoice.support.progress import log, progress
from samevoice.support.storage import PathLike
from samevoice.support.text import encodable

_NEIGHBOURS = 10


@dataclass(frozen=True)
class MappedClip:
    row: int
    filepath: str
    name: str
    """The file's name, with its folders as far as other clips share that."""
    cluster: int
    score: float
    """What its list is ordered by."""
    cosine: float
    """To the clip, cluster or query that was asked about."""


class CollectionMap(BaseModel):
    """The clips come cluster by cluster, largest first; within one, the most typical first."""

    sizes: list[int] = Field(description="Each cluster's number of clips.")
    discs: list[float] = Field(description="Each cluster's x, y and radius.")
    rows: list[int] = Field(description="Each clip's row in the collection.")
    points: list[float] = Field(description="Each clip's x and y.")
    skipped: dict[str, str] = Field(description="The cause, by path, for each input that could not be used.")
    unusable: list[str] = Field(description="The same for people to read, by the files' names.")
    has_audio: bool
    searchable: bool = Field(description="Whether the vectors come from the server's model.")


class Atlas:
    """Making one is the long work; after that it never changes, so threads may share it."""

    def __init__(self, collection: Collection, embedder: Embedder, root: PathLike | None) -> None:
        self.heard = heard = collection.embeddings()
        self.recordings = collection.recordings or _beside_vectors(heard.paths, root)
        self.names = [f"Row {row}" for row in heard.paths] if is_numbered(heard.paths) else short_names(heard.paths)
        self._usable = usable = np.flatnonzero(heard.usable)
        for path, cause in heard.skipped.items():
            log.warning("Skipped %s: %s", path, cause)
        if not len(usable):
            raise InputError("None of the collection's clips can be used; the server's log has the causes.")
        self.labels = cluster(heard, jobs=embedder.jobs).labels
        k = min(_NEIGHBOURS, len(usable) - 1)
        self._ranked = retrieve(heard, k=k, jobs=embedder.jobs) if k else None
        with progress("Drawing the map", None):
            clips, labels = heard.clips[usable] if heard.problems else heard.clips, self.labels[usable]
            self._centres, sizes = unit(group_sums(clips.vectors, labels)), np.bincount(labels)
            typicality = np.einsum("ij,ij->i", clips.vectors, self._centres[labels])
            order = usable[np.lexsort((-typicality, labels))]
            self.members = np.split(order, np.cumsum(sizes)[:-1])
            discs, points = lay_out(self._centres, sizes)
            self.gallery: Gallery | None = None
            if heard.model_identity == embedder.identity:
                self.gallery = Gallery.of(scorer_for(embedder).adapted(clips), clips, labels)
        self.map = CollectionMap(
            sizes=sizes.tolist(),
            discs=discs.astype(float).round(2).ravel().tolist(),
            rows=order.tolist(),
            points=points.astype(float).round(2).ravel().tolist(),
            skipped={encodable(path): cause for path, cause in heard.skipped.items()},
            unusable=[f"{self.names[row]}: {cause}" for row, cause in heard.problems.items()],
            has_audio=bool(self.recordings),
            searchable=self.gallery is not None,
        )

    def with_neighbours(self, row: int) -> list[MappedClip]:
        """The clip itself, and then its neighbours as `retrieve` ranks and scores them."""
        self._check_row(row)
        vector, ranked = self.heard.vectors[row], self._ranked
        others = self._clips(ranked.neighbours[row], ranked.scores[row], vector) if ranked else []
        return self._clips([row], [1], vector) + others

    def typical(self, number: int, most: int) -> list[MappedClip]:
        """A cluster's clips, the nearest to its centre first."""
        if not 0 <= number < len(self.members):
            raise HTTPException(404, f"The collection has no cluster {number}.")
        rows, centre = self.members[number][:most], self._centres[number]
        return self._clips(rows, self.heard.vectors[rows] @ centre, centre)

    def search(self, query: Clips, rule: Rule, most: int) -> list[MappedClip]:
        """The clips of the person in the query, best first; none if the rule finds that person absent."""
        if not self.gallery:
            raise InputError("The collection's vectors are not from the server's model, so they cannot be searched.")
        if not self.gallery.scorer.decides and rule.threshold is None:
            rule = Rule(threshold=-1)  # with nothing to decide by, the nearest are all that can be given
        found = self.gallery.search(query, rule, most)
        rows, scores = self._usable[[each.clip for each in found]], [each.score for each in found]
        return self._clips(rows, scores, self.gallery.voiceprint(query).vectors[0])

    def seconds(self, row: int) -> float | None:
        return None if self.heard.seconds is None else round(float(self.heard.seconds[row]), 3)

    def opening(self, row: int) -> Segment:
        """A clip's first PLAYED_SECONDS."""
        self._check_row(row)
        if not self.recordings:
            raise InputError("The collection is vectors whose audio is not at hand.")
        whole = as_segment(self.recordings[row].audio)
        return replace(whole, end=min(whole.end or inf, whole.start + PLAYED_SECONDS))

    def wav(self, row: int) -> bytes:
        """The opening in a form that every browser plays."""
        opening = self.opening(row)
        with about(self.names[row]):
            return as_wav(opening)

    def _check_row(self, row: int) -> None:
        if not 0 <= row < len(self.labels) or self.labels[row] < 0:
            raise HTTPException(404, f"The collection has no usable clip in row {row}.")

    def _clips(self, rows: Iterable[int], scores: Iterable[float], asked: Floats) -> list[MappedClip]:
        paths, labels, vectors = self.heard.paths, self.labels, self.heard.vectors
        return [
            MappedClip(
                int(row),
                encodable(paths[row]),
                self.names[row],
                int(labels[row]),
                float(score),
                float(vectors[row] @ asked),
            )
            for row, score in zip(rows, scores, strict=True)
        ]


def _beside_vectors(paths: list[str], root: PathLike | None) -> list[Recording]:
    """The files that a .npy's companion names, if they are there."""
    files = [] if is_numbered(paths) else [locate(path, root or "") for path in paths]
    return list(map(Recording, paths, files)) if any(map(os.path.isfile, files)) else []
