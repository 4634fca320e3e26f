"""The part of an archive's interface that adds clips of one voice each, or their vectors."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import numpy as np

from samevoice.archive import changes, vectors
from samevoice.archive.changes import Arrival
from samevoice.archive.folder import ArchiveFolder, ArchiveUpdate
from samevoice.archive.storing import NewClip, put_clips
from samevoice.embedding import Embeddings
from samevoice.formats.inputs import Inputs, Recording, expand
from samevoice.speakers.model_record import ModelRecord
from samevoice.support.cancellation import check_cancelled
from samevoice.support.progress import log, progress
from samevoice.support.storage import PathLike, check_output_folder
from samevoice.voices import Library

_CLIPS_AT_ONCE = 10_000  # the most that a killed run has to do again


class Indexing(ArchiveFolder):
    def index(
        self,
        inputs: vectors.ClipSource,
        *,
        library: Library | PathLike | None = None,
        root: PathLike | None = None,
        cache: bool = False,
    ) -> ArchiveUpdate:
        """Add clips of one voice each, with no diarization: audio, `Embeddings`, an array or .npy files."""
        check_output_folder(self.folder)
        sets = vectors.given_vectors(inputs)
        recordings = [] if sets else expand(cast(Inputs, inputs), root)
        if sets and not (self._model or library or self.has_model()):
            self._model = sets[0][0].model.split(" + ") if sets[0][0].model else None
            if not self._model:
                log.info("The vectors name no model, so they are taken for the default's. If not, give --model.")
        voices = self._naming_library(library)
        vectors.check_model((each for each, _ in sets), self.embedder)
        self.create()
        with self._running():
            arrivals, skipped = changes.examine(self._store, recordings)
            update = ArchiveUpdate(skipped=skipped)
            for first in range(0, len(arrivals), _CLIPS_AT_ONCE):
                self._index_audio(arrivals[first : first + _CLIPS_AT_ONCE], cache, update)
            while sets:  # each is let go of, since linking reads all vectors again
                self._index_vectors(*sets.pop(0), root, update)
            update.left.extend(self._end_run(voices))
        return update

    def _index_audio(self, arrivals: Sequence[Arrival], cache: bool, update: ArchiveUpdate) -> None:
        if due := self._due(arrivals, range(len(arrivals)), update):
            audio = [Recording(each.arrival.name, each.arrival.origin.audio) for each in due]
            whole = self.embedder.whole or self._store.holds_whole_clips()
            heard = self.embedder.embed_speech(audio, cache=cache, whole=whole)
            update.skipped.update(heard.skipped)
            usable = [each._replace(row=row) for row, each in enumerate(due) if row not in heard.problems]
            self._put(usable, heard, whole, update)

    def _index_vectors(
        self, given: Embeddings, file: Path | None, root: PathLike | None, update: ArchiveUpdate
    ) -> None:
        given = vectors.with_speech(given)
        update.skipped.update(given.skipped)
        usable = np.flatnonzero(given.usable)
        whole = self.embedder.whole or (given.model is not None and given.quality is None)  # as version 1 saved them
        with progress("Indexing", len(usable)) as advance:
            for first in range(0, len(usable), _CLIPS_AT_ONCE):
                check_cancelled()
                rows = usable[first : first + _CLIPS_AT_ONCE].tolist()
                self._put(self._due(vectors.arrivals_of(given, rows, file, root), rows, update), given, whole, update)
                advance(len(rows))

    def _due(self, arrivals: Sequence[Arrival], rows: Sequence[int], update: ArchiveUpdate) -> list[NewClip]:
        """The new and changed ones, each once. A recording that has been diarized is never reduced to one voice."""
        distinct = {each.origin[:2]: (each, row) for each, row in zip(arrivals, rows, strict=True)}.values()
        with self._changing() as tables:
            known = changes.recognise(tables, [arrival.origin for arrival, _ in distinct])
        due = []
        for (arrival, row), old in zip(distinct, known, strict=True):
            if old and (old.method.detector or old.origin.sha256 == arrival.origin.sha256):
                update.stems[arrival.name] = old.stem
            else:
                due.append(NewClip(arrival, old, row))
        return due

    def _put(self, clips: Sequence[NewClip], heard: Embeddings, whole: bool, update: ArchiveUpdate) -> None:
        if clips:
            with self._changing() as tables:
                tables.remember(ModelRecord.of(self.embedder))
                stems = put_clips(tables, clips, heard, whole=whole)
            update.stems.update(stems)
            update.diarized.extend(stems)
