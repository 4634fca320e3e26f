"""A folder of results that lasts, in which one person has one label throughout."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack, cast

import numpy as np

from samevoice.archive import corrections, forgetting, listing, searching, spans, suggestions, vectors
from samevoice.archive.adding import Adding
from samevoice.archive.corrections import Correction, find_person, require_person
from samevoice.archive.housekeeping import Housekeeping
from samevoice.archive.indexing import Indexing
from samevoice.archive.listing import ArchivedRecording, Person, Totals
from samevoice.archive.records import RecordingRow
from samevoice.archive.searching import Hit
from samevoice.archive.settling import result_of
from samevoice.archive.spans import Spans
from samevoice.archive.speech import pooled
from samevoice.archive.suggestions import Suggestion
from samevoice.archive.tables import ArchiveTables
from samevoice.diarization import Diarization
from samevoice.diarization.results import default_label
from samevoice.embedding import EmbedderChoice, LoadOptions
from samevoice.formats.folders import is_media
from samevoice.formats.inputs import Inputs, Recording
from samevoice.formats.times import parse_time
from samevoice.scoring import DEFAULT_FALSE_ACCEPT, Clips, Rule
from samevoice.speakers import UnknownNameError
from samevoice.speakers.model_record import ModelRecord
from samevoice.speakers.scorers import warn_if_undecided
from samevoice.support.errors import AudioError, UsageError
from samevoice.support.storage import PathLike
from samevoice.voices import Enrolment, Library

_CLIPS_ENROLLED = 20
_LONGEST_LISTENED_SECONDS = 20


class Archive(Adding, Indexing, Housekeeping):
    """The output folder of `diarize` and `index`. Threads may share it.

    The model is the one that made its index, unless one is given. `options` are those of `load`. With `defer_files`,
    a correction changes the index alone, and the output files follow at the next `write_files`.
    A label is a person's name or their number, as in speaker-7. A recording goes by its stem or its file.
    """

    def totals(self) -> Totals:
        with self._store.transaction() as tables:
            return listing.totals(tables)

    def people(self, limit: int | None = None, offset: int = 0, *, find: str = "") -> list[Person]:
        """Those in the most recordings first. `find` is a part of a label."""
        with self._store.transaction() as tables:
            return listing.people(tables, listing.people_matching(tables, find) if find else None, limit, offset)

    def person(self, label: str) -> Person:
        with self._store.transaction() as tables:
            number = require_person(tables, label)
            silent = Person(default_label(number), tables.label(number), False, 0, 0, [])
            return next(iter(listing.people(tables, [number])), silent)

    def recordings(
        self, label: str | None = None, limit: int | None = None, offset: int = 0, *, find: str = ""
    ) -> list[ArchivedRecording]:
        """Everyone's or one person's, by stem. `find` is a part of the stem."""
        with self._store.transaction() as tables:
            return listing.recordings(
                tables, None if label is None else require_person(tables, label), find, limit, offset
            )

    def recording(self, stem: str) -> ArchivedRecording:
        with self._store.transaction() as tables:
            return listing.described(tables, [tables.recording(stem)])[0]

    def result(self, stem: str) -> Diarization:
        with self._store.transaction() as tables:
            return result_of(tables, tables.recording(stem))

    def results(self, stems: Iterable[str] | None = None) -> Iterator[Diarization]:
        """The results under those stems, or all of them."""
        if stems is None:
            with self._store.transaction() as tables:
                stems = [row.stem for row in tables.recordings("1 ORDER BY path")]
        return map(self.result, stems)

    def search(
        self,
        query: vectors.ClipSource,
        *,
        false_accept: float = DEFAULT_FALSE_ACCEPT,
        threshold: float | None = None,
        limit: int | None = None,
        library: Library | PathLike | None = None,
    ) -> list[Hit]:
        """A person's turns, best first. The query is their clips or vectors, or a label that is no file's name.

        `false_accept` is the chance that a stranger's query gets any hit.
        """
        if isinstance(query, str) and not os.path.lexists(query) and not is_media(query):
            return self.turns_of(query, false_accept=false_accept, threshold=threshold, limit=limit, library=library)
        rule = _rule(false_accept, threshold, limit)
        if self._is_empty():
            return []
        sets = [each for each, _ in vectors.given_vectors(query)]
        if not sets:
            sets = [self.embedder.embed_speech(cast(Inputs, query), cache=False, whole=self._store.holds_whole_clips())]
        vectors.check_model(sets, self.embedder)
        for each in sets:
            each.require_usable()
        return self._turns_like(Clips.join(each.clips for each in sets), rule, limit)

    def turns_of(
        self,
        label: str,
        *,
        false_accept: float = DEFAULT_FALSE_ACCEPT,
        threshold: float | None = None,
        limit: int | None = None,
        library: Library | PathLike | None = None,
    ) -> list[Hit]:
        """A person's turns, doubtful ones last. A name that only the library has is searched for by its voice."""
        rule = _rule(false_accept, threshold, limit)
        if self._is_empty():
            raise UnknownNameError(f"Nobody is in the archive yet, so neither is {label}.")
        with self._searching() as (tables, gallery):
            if person := find_person(tables, label):
                return searching.turns_of(tables, gallery, person, rule, limit)
        voices = library if isinstance(library, Library) else Library(library)
        try:
            enrolled = voices.clips(label)
        except UnknownNameError:
            raise UnknownNameError(f"No file, nobody in the archive and nobody enrolled is called {label}.") from None
        voices.check(self.embedder)
        return self._turns_like(enrolled.clips, rule, limit)

    def save_clips(self, hits: Sequence[Hit], folder: PathLike) -> list[Path]:
        """Cut the hits out as WAV files."""
        return searching.save_clips(hits, Path(folder))

    def name(self, label: str, name: str) -> Correction:
        """Raises NameTakenError if somebody else has the name."""
        return self._correct(lambda tables: corrections.name(tables, label, name))

    def merge(self, source: str, target: str) -> Correction:
        return self._correct(lambda tables: corrections.merge(tables, source, target))

    def split(self, label: str, files: PathLike | Iterable[PathLike]) -> Correction:
        """Whoever has the label in these recordings becomes a new person."""
        names = [files] if isinstance(files, str | os.PathLike) else list(files)
        return self._correct(lambda tables: corrections.split(tables, label, list(map(tables.recording, names))))

    def assign(self, file: PathLike, start: float | str, end: float | str, label: str | None) -> Correction:
        """Give a stretch to one person alone: to a new one if the label is None or a new name."""
        if (first := parse_time(start)) >= (last := parse_time(end)):
            raise UsageError("A stretch must end after it starts.")
        with self._store.transaction() as tables:
            row = tables.recording(file)
            turns = corrections.assignable(tables, row, first, last)
            taken = [each.speech.within(turns) for each in tables.appearances(row.id) if each.person]
        clip = pooled(taken) if any(each.vector.any() for each in taken) else self._listen(row, turns)
        return self._correct(lambda tables: corrections.assign(tables, row, turns, clip, label))

    def distinguish(self, label: str, other: str | None = None) -> Correction:
        """Note that two labels are not one person, or that one label is not two, so that it is not suggested again."""
        return self._correct(lambda tables: corrections.distinguish(tables, label, other))

    def undo(self) -> Correction:
        """Take back the latest correction, and return it."""
        return self._correct(corrections.undo)

    def history(self, limit: int = 20) -> list[Correction]:
        """What can be undone, newest first."""
        with self._store.transaction() as tables:
            return corrections.history(tables, limit)

    def suggest(self, limit: int = 20) -> list[Suggestion]:
        """The pairs likeliest to be one person, and then the people likeliest to be two: up to `limit` of each."""
        if self._is_empty():
            return []
        scorer = self._scorer
        with self._store.transaction() as tables:
            return suggestions.suggest(tables, scorer, limit)

    def forget(self, label: str) -> list[Path]:
        """Erase a person's name, voiceprints, turns and words for good. Returns the edited files that were left."""
        try:
            with self._changing() as tables:
                forgetting.forget(tables, require_person(tables, label))
        except UnknownNameError:
            self._finish_forgetting()  # an earlier attempt may have been killed between its steps
            raise
        return self._finish_forgetting()

    def enroll(self, label: str, name: str, library: Library | PathLike | None = None) -> Enrolment:
        """Enrol one of the archive's people under a name, which is then theirs here too.

        If somebody else here has that name, the two are merged.
        """
        name = corrections.checked_name(name)
        library = library if isinstance(library, Library) else Library(library, self.embedder)
        ModelRecord.of(library.embedder).check(ModelRecord.of(self.embedder), library.path)
        with self._changing() as tables:
            person = require_person(tables, label)
            if not len(own := tables.clips_of([person]).clips):
                raise AudioError(f"{label} is never heard alone, so there is no voice to enrol.")
            own = own[np.argsort(-own.quality.speech_seconds, kind="stable")[:_CLIPS_ENROLLED]]
            source = f"{self.folder.absolute()}#{default_label(person)}"
            enrolment = library.enroll_vectors(name, own.vectors, own.quality, source=source)
            if (holder := tables.person_called(name)) not in (None, person):
                corrections.merge(tables, default_label(person), name)
            if tables.value("SELECT count(*) FROM people WHERE name = ? AND NOT guessed", name) == 0:
                corrections.name(tables, default_label(holder or person), name)
        self.write_files()
        return enrolment

    def _correct(self, correction: Callable[[ArchiveTables], Correction]) -> Correction:
        with self._changing() as tables:
            done = correction(tables)
        if not self._defer_files:
            self.write_files()
        return done

    def _finish_forgetting(self) -> list[Path]:
        left = self.write_files()
        self._store.scrub()
        return left

    def _listen(self, row: RecordingRow, turns: Spans) -> Clips | None:
        """For a stretch that no stored vector stands for. None if the audio is gone, or holds no speech there."""
        start, end = (turns[spans.lengths(turns).argmax()] / 1000).tolist()
        stretch = replace(row.origin.segment, start=start, end=min(end, start + _LONGEST_LISTENED_SECONDS))
        heard = self.embedder.embed_speech([Recording(row.stem, stretch)], cache=False)
        return None if heard.problems else heard.clips

    def _turns_like(self, query: Clips, rule: Rule, limit: int | None) -> list[Hit]:
        with self._searching() as (tables, gallery):
            warn_if_undecided(self.embedder, gallery.scorer, rule)
            return searching.turns_like(tables, gallery, query, rule, limit)


def search(
    query: vectors.ClipSource,
    folder: PathLike,
    model: EmbedderChoice = None,
    *,
    false_accept: float = DEFAULT_FALSE_ACCEPT,
    threshold: float | None = None,
    limit: int | None = None,
    library: Library | PathLike | None = None,
    **options: Unpack[LoadOptions],
) -> list[Hit]:
    """`Archive.search`. For many queries keep the `Archive`, which holds the search index in memory."""
    archive = Archive(folder, model, **options)
    return archive.search(query, false_accept=false_accept, threshold=threshold, limit=limit, library=library)


def _rule(false_accept: float, threshold: float | None, limit: int | None) -> Rule:
    if limit is not None and limit < 1:
        raise UsageError("The limit must be at least 1.")
    return Rule(false_accept, None if threshold is None else max(threshold, searching.ANY_SCORE))
