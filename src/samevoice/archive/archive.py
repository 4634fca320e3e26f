"""A folder of results that lasts, in which one person has one label throughout."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from samevoice.archive.changes import Changes, find_changes
from samevoice.archive.index import Entry, Index, has_index, open_index
from samevoice.archive.outputs import SPEAKERS_FILE, output_paths, write_recording, write_speakers
from samevoice.archive.people import People
from samevoice.audio.samples import stated_seconds
from samevoice.diarization.counts import SpeakerCount
from samevoice.diarization.detectors import Detector, DetectorChoice, load_detector
from samevoice.diarization.recording import analyse
from samevoice.diarization.results import Diarization, check_formats, default_label
from samevoice.embedding import Embedder, EmbedderChoice
from samevoice.formats.inputs import Inputs, expand, files_read
from samevoice.formats.transcripts import Cue, read_transcript, transcript_format
from samevoice.scoring import Clips, Quality
from samevoice.speakers.model_record import ModelRecord, embedder_for
from samevoice.support.errors import AudioError, InputError, UsageError
from samevoice.support.parallel import ordered_map
from samevoice.support.progress import log, progress
from samevoice.support.storage import PathLike, check_output
from samevoice.voices import Enrolment, Library

_FILES_AT_ONCE = 4
_VOICES_ENROLLED = 20


@dataclass(frozen=True)
class ArchiveUpdate:
    """What became of each input, by its name as given."""

    stems: dict[str, str]
    """The name of its output files, and of its result in the archive."""
    diarized: list[str]
    """The new and changed ones; the others were there already."""
    skipped: dict[str, str]
    """The cause for each one that could not be used."""


class Archive:
    """The output folder of `diarize`.

    The model is the one that made its index, unless one is given. `options` are those of `load`.
    """

    def __init__(self, folder: PathLike, model: EmbedderChoice = None, **options: Any) -> None:
        self.folder = Path(folder)
        self._model, self._options = model, options

    @property
    def embedder(self) -> Embedder:
        """Raises ModelError if the index comes from other weights."""
        self._model = embedder_for(self.folder, self._stored_model(), self._model, **self._options)
        return self._model

    def add(
        self,
        inputs: Inputs,
        *,
        speakers: int | None = None,
        min_speakers: int | None = None,
        max_speakers: int | None = None,
        library: Library | PathLike | None = None,
        segmentation: DetectorChoice = None,
        transcript: PathLike | None = None,
        formats: Sequence[str] = (),
        root: PathLike | None = None,
    ) -> ArchiveUpdate:
        """Diarize the inputs that are new or changed, and bring the folder's files up to date."""
        count = SpeakerCount.of(speakers, min_speakers, max_speakers)
        check_formats(formats)
        recordings = expand(inputs, root)
        read, cues = files_read(inputs, recordings), None
        if transcript is not None:
            if len(recordings) > 1:
                raise UsageError("A transcript belongs to one recording: give that one alone.")
            cues, formats = read_transcript(transcript), formats or [transcript_format(transcript)]
            read.append(transcript)
        check_output(self.folder / SPEAKERS_FILE, read)
        voices = None if library is None else self._naming_library(library)
        detector = load_detector(segmentation, self.embedder)
        with self._locked(create=True) as index:
            index.remember(ModelRecord.of(self.embedder))
            changes = find_changes(
                recordings, index.entries(), f"{detector.identity} {count.least} {count.most}", formats
            )
            if transcript is not None:
                for entry in changes.entries.values():
                    for path in output_paths(self.folder, entry).values():
                        check_output(path, [transcript])
            self._update(index, changes, detector, count, cues)
            if voices:
                _name_people(index, voices)
            self._write_outputs(index)
        stems = {name: entry.stem for name, entry in changes.entries.items() if name not in changes.skipped}
        return ArchiveUpdate(stems, [name for name in changes.to_diarize if name in stems], changes.skipped)

    def results(self, stems: Iterable[str] | None = None) -> Iterator[Diarization]:
        """The results under those names, or all of them."""
        with open_index(self.folder) as index:
            yield from map(index.result, [entry.stem for entry in index.entries()] if stems is None else stems)

    def enroll(self, label: str, name: str, library: Library | PathLike | None = None) -> Enrolment:
        """Enrol one of the archive's speakers under a name, which then replaces the label in the folder's files."""
        with self._locked() as index:
            people = [person for person, own in index.labels().items() if label in (own, default_label(person))]
            if not people:
                raise InputError(f"Nobody has the label {label}: {self.folder / SPEAKERS_FILE} has the labels.")
            voices = index.voices()
            rows = [row for row in (-voices.seconds).argsort() if voices.people[row] in people]
            if not (rows := [row for row in rows if voices.vectors[row].any()][:_VOICES_ENROLLED]):
                raise AudioError(f"{label} is never heard alone, so there is no voice to enrol.")
            library = library if isinstance(library, Library) else Library(library, self.embedder)
            ModelRecord.of(library.embedder).check(ModelRecord.of(self.embedder), library.path)
            source = f"{self.folder.absolute()}#{label}"
            enrolment = library.enroll_vectors(name, voices.vectors[rows], voices.measures[rows], source=source)
            index.rename(dict.fromkeys(people, enrolment.name))
            self._write_outputs(index)
        return enrolment

    def prune(self) -> list[str]:
        """Remove the recordings whose files are gone, with their outputs, and return their paths."""
        with self._locked() as index:
            gone = [entry for entry in index.entries() if not Path(entry.path).exists()]
            for entry in gone:
                for path in output_paths(self.folder, entry).values():
                    path.unlink(missing_ok=True)
                index.remove(entry.stem)
            self._write_outputs(index)
        return [entry.path for entry in gone]

    def _stored_model(self) -> ModelRecord | None:
        if not has_index(self.folder):
            return None
        with open_index(self.folder) as index:
            return index.model()

    def _naming_library(self, given: Library | PathLike) -> Library:
        """A new archive that is given no model takes the library's."""
        model = self.embedder if self._model or self._stored_model() else None
        library = given if isinstance(given, Library) else Library(given, model, **self._options)
        library.check()
        self._model = model or library.embedder
        library.check(self._model)
        return library

    def _update(
        self, index: Index, changes: Changes, detector: Detector, count: SpeakerCount, cues: list[Cue] | None
    ) -> None:
        """Recordings are stored as they are done, but in input order, so that labels do not depend on timing."""
        embedder = self.embedder
        pending = {name: changes.entries[name] for name in changes.to_diarize}
        index.update(entry for name, entry in changes.entries.items() if name not in pending)
        people = People(index.voices(), embedder.dimensions)
        total = sum(stated_seconds(entry.path) or 0 for entry in pending.values())
        with progress("Diarizing", total or None) as advance:

            def attempt(entry: Entry) -> Diarization | str:
                try:
                    return analyse(entry.path, entry.stem, embedder, detector, count, advance)
                except AudioError as error:
                    return str(error)

            outcomes = ordered_map(attempt, pending.values(), min(embedder.jobs, _FILES_AT_ONCE), ahead=8)
            for (name, entry), outcome in zip(pending.items(), outcomes, strict=True):
                if isinstance(outcome, str):
                    changes.skipped[name] = outcome
                    continue
                found = outcome.speakers
                ids = index.put(entry, outcome, people.match(found))
                people.learn(ids, [each.vector for each in found], [each.seconds for each in found])
                write_recording(self.folder, index, entry)
        for name, entry in changes.entries.items():
            if cues is not None and name not in changes.skipped:
                index.attach(entry.stem, cues)

    def _write_outputs(self, index: Index) -> None:
        index.forget_the_absent()
        for entry in index.entries():
            if entry.stale or not all(path.exists() for path in output_paths(self.folder, entry).values()):
                write_recording(self.folder, index, entry)
        write_speakers(self.folder, index)

    @contextmanager
    def _locked(self, *, create: bool = False) -> Iterator[Index]:
        """One run at a time may change the folder; searches go on meanwhile."""
        if create:
            if self.folder.exists() and not self.folder.is_dir():
                raise UsageError(f"{self.folder} is a file: give a folder to write to.")
            self.folder.mkdir(parents=True, exist_ok=True)
        else:
            with open_index(self.folder):
                pass
        lock = FileLock(self.folder / ".lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            log.info("Waiting for another run that is writing to %s.", self.folder)
            lock.acquire()
        try:
            with open_index(self.folder, create=create) as index:
                yield index
        finally:
            lock.release()


def _name_people(index: Index, library: Library) -> None:
    voices = index.voices()
    speakers = People(voices, library.embedder.dimensions).speakers(voices)
    recordings = defaultdict(list)
    for person, path, _ in index.appearances():
        recordings[person].append(hash(path))
    if found := list(speakers.values()):
        clips = Clips(np.stack([each.vector for each in found]), Quality.stack(each.quality for each in found))
        index.rename(
            dict(zip(speakers, library.names_for(clips, [recordings[each] for each in speakers]), strict=True))
        )
