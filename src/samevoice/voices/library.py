"""Named voices, remembered from one recording to the next."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Unpack

import numpy as np
import platformdirs
from numpy.typing import ArrayLike

from samevoice.embedding import Embedder, EmbedderChoice, Embeddings, LoadOptions
from samevoice.embedding.speech import NO_SPEECH
from samevoice.formats.inputs import Inputs, Recording
from samevoice.scoring import DEFAULT_FALSE_ACCEPT, Clips, Quality, Rule, Scorer, Verdict, verdicts
from samevoice.speakers import Gallery, NameTakenError, UnknownNameError, award, tidy_name
from samevoice.speakers.agreement import unlike_the_rest
from samevoice.speakers.library_tables import EnrolledClips, LibraryTables
from samevoice.speakers.model_record import ModelRecord, embedder_for
from samevoice.speakers.names import label_number
from samevoice.speakers.scorers import cohort_clips, scorer_for, warn_if_undecided
from samevoice.speakers.store import VoiceStore
from samevoice.support.arrays import Floats
from samevoice.support.errors import AudioError, UsageError, first_few
from samevoice.support.progress import log
from samevoice.support.storage import PathLike, check_output, replacing
from samevoice.support.versions import to_json
from samevoice.voices.library_results import EnrolledName, Enrolment, Match

_EXPORT_VERSION = 1
_EXPORTED = ("name", "source", "enrolled", "vector", "measures")


def default_path() -> Path:
    return Path(os.environ.get("SAMEVOICE_LIBRARY") or platformdirs.user_data_path("samevoice") / "library.sqlite")


class Library:
    """Voices in one SQLite file, which threads and processes may share. The first enrolment makes it.

    The model is the one that the file remembers, unless one is given. `options` are those of `load`.
    """

    def __init__(
        self, path: PathLike | None = None, model: EmbedderChoice = None, **options: Unpack[LoadOptions]
    ) -> None:
        self.path = Path(path or default_path()).expanduser().absolute()
        self._model, self._options = model, options
        self._store = VoiceStore(self.path, LibraryTables)

    @cached_property
    def embedder(self) -> Embedder:
        """Raises ModelError if the library's voiceprints come from other weights."""
        return embedder_for(self.path, self._store.model(), self._model, **self._options)

    def check(self, embedder: Embedder | None = None) -> None:
        """Before any work is done, refuse a library that is absent, or whose voiceprints are another model's."""
        with self._store.transaction() as tables:
            if embedder:
                tables.check(ModelRecord.of(embedder))

    def enroll(self, name: str, inputs: Inputs | Iterable[Recording], *, root: PathLike | None = None) -> Enrolment:
        """Add recordings of one person. They are on disk when it returns, and nothing goes into the vector cache."""
        name = tidy_name(name)
        whole = self._takes_whole_clips()
        return self._enroll(name, self.embedder.embed_speech(inputs, root=root, cache=False, whole=whole), whole)

    def enroll_vectors(
        self, name: str, vectors: Floats, measures: ArrayLike, *, source: str | Sequence[str] = ""
    ) -> Enrolment:
        """Like `enroll`, from vectors of `embedder` and the `measure_speech` of the audio behind each."""
        given = self._checked(vectors, measures)
        sources = [source or row for row in given.paths] if isinstance(source, str) else list(source)
        if len(sources) != len(given.paths):
            raise UsageError("Give one source for all the vectors, or one for each.")
        return self._enroll(tidy_name(name), replace(given, paths=sources), self.embedder.whole)

    def identify(
        self,
        inputs: Inputs | Iterable[Recording],
        *,
        false_accept: float = DEFAULT_FALSE_ACCEPT,
        threshold: float | None = None,
        cohort: Inputs | Embeddings | None = None,
        top: int = 0,
        root: PathLike | None = None,
        cache: bool = False,
    ) -> list[Match]:
        """A match for each recording. `false_accept` is the chance that a stranger gets any name at all.

        `cohort` holds other people recorded alike, to learn from what strangers score.
        """
        rule = Rule(false_accept, threshold)
        self.check()
        whole = self._takes_whole_clips()
        others = None if cohort is None else cohort_clips(self.embedder, cohort, cache=cache, whole=whole)
        return self._identify(
            self.embedder.embed_speech(inputs, root=root, cache=cache, whole=whole), rule, top, others
        )

    def identify_vectors(
        self,
        vectors: Floats,
        measures: ArrayLike,
        *,
        false_accept: float = DEFAULT_FALSE_ACCEPT,
        threshold: float | None = None,
        top: int = 0,
    ) -> list[Match]:
        """Like `identify`, from vectors of `embedder` and the `measure_speech` of the audio behind each."""
        rule = Rule(false_accept, threshold)
        return self._identify(self._checked(vectors, measures), rule, top) if len(vectors) else []

    def names_for(self, speakers: Clips, recordings: Sequence[Iterable[int]] | None = None) -> list[str | None]:
        """A name or None for each row. Rows that share a recording, as by default all do, never get the same name."""
        names: list[str | None] = [None] * len(speakers)
        if heard := np.flatnonzero(speakers.vectors.any(axis=1) & speakers.quality.has_speech).tolist():
            with self._searching() as (tables, gallery):
                warn_if_undecided(self.embedder, gallery.scorer, Rule())
                likeliest = gallery.likeliest(gallery.scorer.voiceprints(speakers[heard]), Rule())
                people = award(likeliest, [recordings[row] if recordings else [0] for row in heard])
                for row, person in zip(heard, people, strict=True):
                    if person and label_number(name := tables.name_of(person)) is None:
                        names[row] = name
        return names

    def verify(
        self,
        name: str,
        inputs: Inputs | Iterable[Recording],
        *,
        false_accept: float = DEFAULT_FALSE_ACCEPT,
        threshold: float | None = None,
    ) -> Verdict:
        """Whether these recordings, all of one person, are of the person enrolled under the name."""
        rule, own = Rule(false_accept, threshold), self.clips(name).clips
        heard = self.embedder.embed_speech(inputs, cache=False, whole=self._takes_whole_clips())
        heard.require_usable()
        with self._searching() as (_, gallery):
            return verdicts(gallery.scorer, gallery.voiceprint(heard.clips), gallery.voiceprint(own), rule)[0]

    def clips(self, name: str | None = None) -> EnrolledClips:
        """Everyone's, or one person's."""
        with self._store.transaction() as tables:
            return tables.enrolled(None if name is None else tables.require(tidy_name(name)))

    def speakers(self) -> list[EnrolledName]:
        """Everyone enrolled, by name."""
        if not self._store.exists():
            return []
        enrolled, seconds = self.clips(), defaultdict(list)
        for name, speech in zip(enrolled.names, enrolled.clips.quality.speech_seconds.tolist(), strict=True):
            seconds[name].append(speech)
        names = sorted(seconds, key=str.casefold)
        return [EnrolledName(name, len(seconds[name]), round(sum(seconds[name]), 1)) for name in names]

    def rename(self, old: str, new: str) -> None:
        with self._store.transaction(write=True) as tables:
            person = tables.require(tidy_name(old))
            if tables.person_called(new := tidy_name(new)):
                raise NameTakenError(
                    f"{new} is in the library already. If both are one person, use `library merge`.", new
                )
            tables.drop_name(person, owner=person)
            tables.set_name(person, new)
        self._store.scrub()

    def merge(self, source: str, target: str) -> None:
        """Give the clips of `source` to `target`."""
        with self._store.transaction(write=True) as tables:
            tables.give(tables.require(tidy_name(source)), None, tables.require(tidy_name(target)))
        self._store.scrub()

    def move_clips(self, name: str, keys: Iterable[int], to: str | None) -> None:
        """Give some of a name's clips, by their keys in `clips`, to another name or a new one; or erase them."""
        with self._store.transaction(write=True) as tables:
            giver = tables.require(tidy_name(name))
            tables.give(giver, keys, None if to is None else tables.person_for(tidy_name(to)))
        self._store.scrub()

    def forget(self, name: str) -> None:
        """Leave nothing of this person in the file."""
        try:
            with self._store.transaction(write=True) as tables:
                tables.give(tables.require(tidy_name(name)), None, None)
        except UnknownNameError:
            self._store.scrub()  # an earlier attempt may have been killed between its two steps
            raise
        self._store.scrub()

    def export(self, path: PathLike, name: str | None = None) -> int:
        """Write all that is held, or all on one person, as JSON for the owner's eyes only. Returns the clips' count."""
        check_output(path, [self.path])
        model, held = self._store.model(), self.clips(name)
        columns = (held.names, held.sources, held.times, held.clips.vectors, np.asarray(held.clips.quality))
        clips = [dict(zip(_EXPORTED, row, strict=True)) for row in zip(*columns, strict=True)]
        with replacing(path) as draft:
            draft.touch(0o600)
            draft.write_bytes(to_json({"format_version": _EXPORT_VERSION, "model": model, "clips": clips}))
            if Path(path).is_file():
                Path(path).chmod(0o600)  # its rights pass to the file that replaces it
        return len(clips)

    @cached_property
    def _scorer(self) -> Scorer:
        return scorer_for(self.embedder)

    def _takes_whole_clips(self) -> bool:
        return self.embedder.whole or self._store.holds_whole_clips()

    def _searching(self, cohort: Clips | None = None) -> AbstractContextManager[tuple[LibraryTables, Gallery]]:
        return self._store.searching(ModelRecord.of(self.embedder), self._scorer, cohort)

    def _checked(self, vectors: Floats, measures: ArrayLike) -> Embeddings:
        given, measures = Embeddings.of(np.atleast_2d(vectors)), np.array(measures, np.float32, ndmin=2)
        if given.vectors.shape[1] != self.embedder.dimensions or measures.shape != (len(given.paths), 3):
            raise UsageError(f"Give rows of {self.embedder.dimensions} values, each with its `measure_speech`.")
        speechless = dict.fromkeys(np.flatnonzero(~Quality.of(measures).has_speech).tolist(), NO_SPEECH)
        return replace(given, quality=Quality.of(measures), problems=speechless | given.problems)

    def _enroll(self, name: str, heard: Embeddings, whole: bool) -> Enrolment:
        if not (usable := np.flatnonzero(heard.usable).tolist()):
            causes = first_few([f"{source}: {cause}" for source, cause in heard.skipped.items()], "; ")
            raise AudioError(f"Nothing was enrolled. {causes}.")
        record, scorer, sources = ModelRecord.of(self.embedder), self._scorer, [heard.paths[row] for row in usable]
        with self._store.transaction(create=True) as tables:
            tables.remember(record)
            person, added = tables.enroll(name, heard.clips[usable], sources, whole=whole)
            own = tables.enrolled(person)
        with self._searching():
            pass  # a refit that is due is paid for now, so that look-ups stay quick
        warnings = [
            f"{own.sources[row]} does not sound like {name}'s other clips, but was enrolled."
            for row in np.flatnonzero(unlike_the_rest(own.clips, scorer))
            if own.keys[row] in added
        ]
        for warning in warnings:
            log.warning("Warning: %s", warning)
        return Enrolment(name, len(added), len(own.keys), heard.skipped, warnings)

    def _identify(self, heard: Embeddings, rule: Rule, top: int, cohort: Clips | None = None) -> list[Match]:
        matches = [Match(path, problem=heard.problems.get(row)) for row, path in enumerate(heard.paths)]
        usable = np.flatnonzero(heard.usable).tolist()
        with self._searching(cohort) as (tables, gallery):
            if not usable or not len(gallery.index):
                return matches
            warn_if_undecided(self.embedder, gallery.scorer, rule)
            likeliest = gallery.likeliest(gallery.scorer.voiceprints(heard.clips[usable]), rule, max(top, 1))
            for row, found in zip(usable, likeliest, strict=True):
                ranked, best = [(tables.name_of(each.person), each.score) for each in found], found[0].verdict
                name = ranked[0][0] if best.same else None
                matches[row] = Match(heard.paths[row], name, best.score, best.cosine, None, tuple(ranked[:top]))
        return matches
