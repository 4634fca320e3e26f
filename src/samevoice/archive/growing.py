"""The part of an archive's interface that adds recordings and removes them."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import BinaryIO, cast

import numpy as np

from samevoice.archive import adding, changes, indexing, outputs
from samevoice.archive.changes import Arrival
from samevoice.archive.folder import ArchiveFolder
from samevoice.archive.forgetting import attach_transcript, clear_recording, forget_the_absent
from samevoice.archive.linking import link
from samevoice.archive.naming import name_people
from samevoice.archive.pairing import paired
from samevoice.archive.records import RecordingRow
from samevoice.archive.speech import Speech
from samevoice.archive.stems import free_path, safe_stem
from samevoice.diarization.counts import SpeakerCount
from samevoice.diarization.detectors import Detector, DetectorChoice, load_detector
from samevoice.embedding import Embeddings
from samevoice.formats.inputs import Inputs, Recording, expand, files_read
from samevoice.formats.outputs import output_format
from samevoice.formats.transcripts import Cue, Transcript, read_transcript, transcript_format
from samevoice.speakers.model_record import ModelRecord
from samevoice.support.cancellation import check_cancelled
from samevoice.support.errors import InputError, UsageError
from samevoice.support.progress import log, progress
from samevoice.support.storage import PathLike, check_output, check_output_folder, file_sha256
from samevoice.voices import Library

KEPT_FOLDER = "recordings"
_LINKED_EVERY_SECONDS = 2 * 3600  # of audio: a long run shows results as it goes
_CLIPS_AT_ONCE = 10_000  # what a killed `index` has to do again


@dataclass(frozen=True)
class ArchiveUpdate:
    """What became of each input, by its name as given."""

    stems: dict[str, str] = field(default_factory=dict)
    """The name of its output files, and of its result in the archive."""
    diarized: list[str] = field(default_factory=list)
    """The new and changed ones, diarized or indexed; the others were there already."""
    skipped: dict[str, str] = field(default_factory=dict)
    """The cause for each one that could not be used."""
    left: list[Path] = field(default_factory=list)
    """Files that were not replaced, since samevoice did not write them or they have been edited."""


class GrowingArchive(ArchiveFolder):
    def add(
        self,
        inputs: Inputs,
        *,
        speakers: int | None = None,
        min_speakers: int | None = None,
        max_speakers: int | None = None,
        library: Library | PathLike | None = None,
        segmentation: DetectorChoice = None,
        channels: str | None = None,
        transcript: Transcript | None = None,
        transcripts: PathLike | None = None,
        formats: Sequence[str] = (),
        redo: bool = False,
        root: PathLike | None = None,
    ) -> ArchiveUpdate:
        """Diarize the inputs that are new or changed, or with `redo` all, and bring the folder's files up to date."""
        counts = (speakers, min_speakers, max_speakers)
        count = None if counts == (None,) * 3 else SpeakerCount.of(*counts)
        list(map(output_format, formats))
        check_output_folder(self.folder)
        recordings = expand(inputs, root, utterances=False)
        if transcript is not None and (len(recordings) > 1 or transcripts):
            raise UsageError(
                "A transcript belongs to one recording: give that one alone, or a folder as --transcripts."
            )
        check_output(self.folder / outputs.SPEAKERS_FILE, files_read(inputs, recordings))
        cues = None if transcript is None else read_transcript(transcript)
        voices = None if library is None else self._naming_library(library)
        detector = load_detector(segmentation, self.embedder)
        self.create()
        with self._running():
            arrivals, skipped = changes.examine(self._store, recordings)
            update = ArchiveUpdate(skipped=skipped)
            texts = self._transcripts(arrivals, Path(transcripts), skipped) if transcripts else {}
            if transcript is not None and cues is not None:
                texts = {arrival.name: (cues, transcript_format(transcript)) for arrival in arrivals}
            wishes, pending = adding.Wishes(detector.identity, count, channels, len(recordings) == 1), []
            with self._changing() as tables:
                for arrival, old in zip(
                    arrivals, changes.recognise(tables, [each.origin for each in arrivals]), strict=True
                ):
                    row = wishes.row(arrival, old, formats or texts.get(arrival.name, ())[1:])
                    if (
                        old
                        and isinstance(transcript, str | os.PathLike)
                        and outputs.was_written(tables, Path(transcript))
                    ):
                        for name in outputs.file_names(row.stem, row.formats):
                            check_output(self.folder / name, [transcript])
                    if redo or not old or (old.origin.sha256, old.method) != (row.origin.sha256, row.method):
                        pending.append((arrival, row))
                        continue
                    tables.save_recordings([row] if row != old else [])
                    if arrival.name in texts:
                        attach_transcript(tables, row.id, texts[arrival.name][0])
                    update.stems[arrival.name] = row.stem
            self._diarize(pending, detector, texts, voices, update)
            update.left.extend(self._linked(voices))
        return replace(
            update, stems={each.name: update.stems[each.name] for each in arrivals if each.name in update.stems}
        )

    def index(
        self,
        inputs: indexing.ClipSource,
        *,
        library: Library | PathLike | None = None,
        root: PathLike | None = None,
        cache: bool = False,
    ) -> ArchiveUpdate:
        """Add clips of one voice each, with no diarization: audio, `Embeddings`, an array or .npy files."""
        check_output_folder(self.folder)
        sets = indexing.given_vectors(inputs)
        recordings = [] if sets else expand(cast(Inputs, inputs), root)
        if sets and sets[0][0].model and not self._model and not self.has_model():
            self._model = sets[0][0].model.split(" + ")
        voices = None if library is None else self._naming_library(library)
        for vectors, _ in sets:
            indexing.check_model(vectors, self.embedder)
            if not vectors.model and not self._model and not self.has_model():
                log.info(
                    "The vectors name no model, so they are taken for %s's. If not, give --model.", self.embedder.name
                )
        self.create()
        with self._running():
            arrivals, skipped = changes.examine(self._store, recordings)
            update = ArchiveUpdate(skipped=skipped)
            for first in range(0, len(arrivals), _CLIPS_AT_ONCE):
                due = self._due_clips(arrivals[first : first + _CLIPS_AT_ONCE], update)
                if audio := [Recording(arrival.name, arrival.origin.audio) for arrival, _ in due]:
                    heard = self.embedder.embed_speech(audio, cache=cache)
                    self._put_clips([(*job, row) for row, job in enumerate(due)], heard, update)
            while sets:
                vectors, file = sets.pop(0)
                self._index_vectors(indexing.with_speech(vectors), file, root, update)
                del vectors  # linking reads them all again
            update.left.extend(self._linked(voices))
        return update

    def prune(self, under: Iterable[PathLike] = ()) -> list[str]:
        """Remove the recordings whose files are gone, with their outputs, and return their paths.

        A folder that is missing or empty may be on an unplugged disk. It is pruned only `under` these folders.
        """
        with self._store.transaction() as tables:
            known = tables.recordings("1 ORDER BY path")
        with self._running():
            gone = changes.deleted(known, [Path(os.path.abspath(folder)) for folder in under])  # noqa: PTH100
            self._reported(outputs.delete_files(self._store, gone))
            with self._changing() as tables:
                forget_the_absent(tables, [person for row in gone for person in clear_recording(tables, row.id)])
                tables.execute_many("DELETE FROM recordings WHERE id = ?", ([row.id] for row in gone))
                if gone:
                    tables.erase_derived()
            if gone:
                self.write_files()
                self._store.scrub()
        return [row.origin.path for row in gone]

    def keep(self, file: BinaryIO, name: str) -> Path:
        """Copy a recording, such as an upload, into the archive's own folder, where `add` can take it from."""
        given, folder = PureWindowsPath(name), self.folder / KEPT_FOLDER
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
            with (draft := Path(scratch, "draft")).open("wb") as copy:
                shutil.copyfileobj(file, copy)
            stem, suffix = safe_stem(given.stem).lstrip(".") or "recording", safe_stem(given.suffix[:8])
            digest = file_sha256(draft)
            with outputs.writing(self.folder):
                return draft.replace(free_path(folder, stem, suffix, digest))

    def discard(self, kept: Path) -> None:
        """Delete a file that `keep` gave, unless it has become one of the archive's recordings."""
        with self._changing() as tables:
            is_used = tables.recordings("path = ?", os.fsencode(os.path.abspath(kept)))  # noqa: PTH100
            if kept.parent == self.folder / KEPT_FOLDER and not is_used:
                kept.unlink(missing_ok=True)

    def _naming_library(self, given: Library | PathLike) -> Library:
        """A new archive that is given no model takes the library's."""
        model = self.embedder if self._model or self.has_model() else None
        library = given if isinstance(given, Library) else Library(given, model, **self._options)
        library.check()
        self._model = model or library.embedder
        library.check(self.embedder)
        return library

    def _transcripts(
        self, arrivals: Sequence[Arrival], folder: Path, skipped: dict[str, str]
    ) -> dict[str, tuple[list[Cue], str]]:
        """By the input's name: the cues, and the format that they came in."""
        with self._store.transaction() as tables:
            files = paired(
                arrivals, folder, lambda file: file.parent.samefile(self.folder) and outputs.was_written(tables, file)
            )
        texts = {}
        for name, candidates in files.items():
            causes = {}
            for file in candidates:  # a JSON file beside a recording may be no transcript
                try:
                    texts[name] = read_transcript(file), transcript_format(file)
                    break
                except InputError as error:
                    causes[str(file)] = str(error)
            else:
                skipped.update(causes)
        return texts

    def _diarize(
        self,
        pending: Sequence[tuple[Arrival, RecordingRow]],
        detector: Detector,
        texts: dict[str, tuple[list[Cue], str]],
        library: Library | None,
        update: ArchiveUpdate,
    ) -> None:
        unlinked_seconds = 0.0
        for (arrival, row), result in zip(pending, adding.analysed(pending, self.embedder, detector), strict=True):
            if isinstance(result, str):
                update.skipped[arrival.name] = result
                continue
            start = row.origin.segment.start
            row = replace(row, seconds=start + result.seconds, detector_name=result.detector)
            with self._changing() as tables:
                tables.remember(ModelRecord.of(self.embedder))
                row = adding.put(tables, arrival, row, list(Speech.of_speakers(result, start)))
                if arrival.name in texts:
                    attach_transcript(tables, row.id, texts[arrival.name][0])
            update.stems[arrival.name] = row.stem
            update.diarized.append(arrival.name)
            if (unlinked_seconds := unlinked_seconds + result.seconds) > _LINKED_EVERY_SECONDS:
                self._link()
                outputs.write_files(self._store)
                unlinked_seconds = 0

    def _index_vectors(
        self, vectors: Embeddings, file: Path | None, root: PathLike | None, update: ArchiveUpdate
    ) -> None:
        update.skipped.update(vectors.skipped)
        usable = np.flatnonzero(vectors.usable)
        with progress("Indexing", len(usable)) as advance:
            for first in range(0, len(usable), _CLIPS_AT_ONCE):
                check_cancelled()
                rows = usable[first : first + _CLIPS_AT_ONCE].tolist()
                arrivals = indexing.arrivals_of(vectors, rows, file, root)
                once = {arrival.origin.path: (arrival, row) for arrival, row in zip(arrivals, rows, strict=True)}
                due = self._due_clips([arrival for arrival, _ in once.values()], update)
                self._put_clips([(*job, once[job[0].origin.path][1]) for job in due], vectors, update)
                advance(len(rows))

    def _due_clips(
        self, arrivals: Sequence[Arrival], update: ArchiveUpdate
    ) -> list[tuple[Arrival, RecordingRow | None]]:
        with self._changing() as tables:
            known = list(zip(arrivals, changes.recognise(tables, [each.origin for each in arrivals]), strict=True))
        update.stems.update(
            {arrival.name: old.stem for arrival, old in known if old and not indexing.is_due(arrival, old)}
        )
        return [(arrival, old) for arrival, old in known if indexing.is_due(arrival, old)]

    def _put_clips(
        self, due: Sequence[tuple[Arrival, RecordingRow | None, int]], heard: Embeddings, update: ArchiveUpdate
    ) -> None:
        update.skipped.update({arrival.name: heard.problems[row] for arrival, _, row in due if row in heard.problems})
        if usable := [job for job in due if job[2] not in heard.problems]:
            with self._changing() as tables:
                tables.remember(ModelRecord.of(self.embedder))
                stems = indexing.put_clips(tables, usable, heard, whole=self.embedder.whole or heard.quality is None)
            update.stems.update(stems)
            update.diarized.extend(stems)

    def _link(self) -> None:
        with self._changing() as tables:
            link(self._store, tables, self._scorer, self.embedder.jobs)

    def _linked(self, library: Library | None) -> list[Path]:
        """The end of a run. Returns the files that were left alone."""
        self._link()
        if library:
            with self._changing() as tables:
                name_people(tables, library)
        with self._searching():
            pass  # a refit that is due is paid for now, so that searches stay quick
        return self.write_files(check_all=True)
