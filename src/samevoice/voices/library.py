"""Named voices, remembered from one recording to the next."""

import os
import threading
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from numpy.typing import ArrayLike

from samevoice.embedding import Embedder, EmbedderChoice, Embeddings
from samevoice.embedding.speech import NO_SPEECH
from samevoice.formats.inputs import Inputs, Recording
from samevoice.scoring import DEFAULT_FALSE_ACCEPT, Clips, Quality, Rule, Scorer, verdicts
from samevoice.speakers import gallery, store
from samevoice.speakers.model_record import ModelRecord, embedder_for
from samevoice.speakers.scorers import scorer_for, warn_if_undecided
from samevoice.support.arrays import Floats
from samevoice.support.errors import AudioError, UsageError, first_few
from samevoice.support.progress import log
from samevoice.support.storage import PathLike

_LONGEST_NAME = 200


@dataclass(frozen=True)
class Enrolment:
    name: str
    added: int
    """Clips that the name did not have already."""
    clips: int
    """All that it has now."""
    skipped: dict[str, str]
    """The cause, by path, for each input that could not be used."""
    warnings: list[str]


@dataclass(frozen=True, slots=True)
class Match:
    """For an unknown voice `name` is None, and the figures are those of the likeliest name."""

    filepath: str
    name: str | None = None
    score: float | None = None
    """A log-likelihood ratio; None for a model without a calibration."""
    cosine: float | None = None
    problem: str | None = None
    """Why the input could not be used."""


@dataclass(frozen=True, slots=True)
class Speaker:
    name: str
    clips: int
    speech_seconds: float


def default_path() -> Path:
    return Path(os.environ.get("SAMEVOICE_LIBRARY") or platformdirs.user_data_path("samevoice") / "library.sqlite")


class Library:
    """Voices in one SQLite file, which threads and processes may share. The first enrolment makes it.

    The model is the one that the file remembers, unless one is given. `options` are those of `load`.
    """

    def __init__(self, path: PathLike | None = None, model: EmbedderChoice = None, **options: Any) -> None:
        self.path = Path(path or default_path()).expanduser().absolute()
        self._model, self._options = model, options
        self._gallery: gallery.Gallery | None = None
        self._lock = threading.Lock()

    @cached_property
    def embedder(self) -> Embedder:
        """Raises ModelError if the library's voiceprints come from other weights."""
        stored = None
        if store.exists(self.path):
            with store.transaction(self.path) as file:
                stored = file.model()
        return embedder_for(self.path, stored, self._model, **self._options)

    @cached_property
    def _scorer(self) -> Scorer:
        return scorer_for(self.embedder)

    def enroll(self, name: str, inputs: Inputs | Iterable[Recording], *, root: PathLike | None = None) -> Enrolment:
        """Add recordings of one person. They are on disk when it returns, and nothing goes into the vector cache."""
        name = tidy_name(name)
        heard = self.embedder.embed_speech(inputs, root=root, cache=False)
        return self._enroll(name, heard.paths, heard.vectors, np.asarray(heard.quality), heard.problems)

    def enroll_vectors(self, name: str, vectors: Floats, measures: ArrayLike, *, source: str = "") -> Enrolment:
        """Like `enroll`, from vectors of `embedder` and the `measure_speech` of the audio behind each."""
        vectors, measures, problems = self._checked(vectors, measures)
        sources = [source or str(row) for row in range(len(vectors))]
        return self._enroll(tidy_name(name), sources, vectors, measures, problems)

    def identify(
        self,
        inputs: Inputs | Iterable[Recording],
        *,
        false_accept: float = DEFAULT_FALSE_ACCEPT,
        threshold: float | None = None,
        root: PathLike | None = None,
        cache: bool = False,
    ) -> list[Match]:
        """A match for each recording. `false_accept` is the chance that a stranger gets any name at all."""
        rule = Rule(false_accept, threshold)
        store.require(self.path)
        heard = self.embedder.embed_speech(inputs, root=root, cache=cache)
        matches = self._identify(heard.vectors, np.asarray(heard.quality), heard.problems, rule)
        return [replace(match, filepath=path) for match, path in zip(matches, heard.paths, strict=True)]

    def identify_vectors(
        self,
        vectors: Floats,
        measures: ArrayLike,
        *,
        false_accept: float = DEFAULT_FALSE_ACCEPT,
        threshold: float | None = None,
    ) -> list[Match]:
        """Like `identify`, from vectors of `embedder` and the `measure_speech` of the audio behind each."""
        rule = Rule(false_accept, threshold)
        return self._identify(*self._checked(vectors, measures), rule) if len(vectors) else []

    def speakers(self) -> list[Speaker]:
        """Everyone enrolled, by name."""
        if not store.exists(self.path):
            return []
        with store.transaction(self.path) as file:
            clips = file.clips_changed_since(0)
        counts, seconds = Counter(clips.names), dict.fromkeys(clips.names, 0.0)
        for name, measures in zip(clips.names, clips.measures, strict=True):
            seconds[name] += float(Quality.of(measures).speech_seconds)
        return [Speaker(name, counts[name], round(seconds[name], 1)) for name in sorted(counts, key=str.casefold)]

    def rename(self, old: str, new: str) -> None:
        with store.transaction(self.path, write=True) as file:
            file.require(old := tidy_name(old))
            if file.has(new := tidy_name(new)):
                raise UsageError(f"{new} is in the library already. If both are one person, use `library merge`.")
            file.move(old, new)
        store.scrub(self.path)

    def merge(self, source: str, target: str) -> None:
        """Give the clips of `source` to `target`."""
        with store.transaction(self.path, write=True) as file:
            file.require(source := tidy_name(source))
            file.require(target := tidy_name(target))
            file.move(source, target)
        store.scrub(self.path)

    def forget(self, name: str) -> None:
        """Leave nothing of this person in the file."""
        try:
            with store.transaction(self.path, write=True) as file:
                file.require(name := tidy_name(name))
                file.delete(name)
        except store.UnknownNameError:
            store.scrub(self.path)  # an earlier attempt may have been killed between its two steps
            raise
        self._gallery = None
        store.scrub(self.path)

    def export(self, path: PathLike, name: str | None = None) -> int:
        """Write all that is held, or all on one person, as JSON for the owner's eyes only. Returns the clips' count."""
        return store.export(self.path, path, None if name is None else tidy_name(name))

    def _checked(self, vectors: Floats, measures: ArrayLike) -> tuple[Floats, Floats, dict[int, str]]:
        given, measures = Embeddings.of(np.atleast_2d(vectors)), np.array(measures, np.float32, ndmin=2)
        if given.vectors.shape[1] != self.embedder.dimensions or measures.shape != (len(given.paths), 3):
            raise UsageError(f"Give rows of {self.embedder.dimensions} values, each with its `measure_speech`.")
        speechless = dict.fromkeys(np.flatnonzero(~Quality.of(measures).has_speech).tolist(), NO_SPEECH)
        return given.vectors, measures, speechless | given.problems

    def _enroll(
        self, name: str, sources: list[str], vectors: Floats, measures: Floats, problems: dict[int, str]
    ) -> Enrolment:
        skipped = {sources[row]: cause for row, cause in problems.items()}
        if len(problems) == len(sources):
            causes = first_few([f"{source}: {cause}" for source, cause in skipped.items()], "; ")
            raise AudioError(f"Nothing was enrolled. {causes}.")
        record, scorer = ModelRecord.of(self.embedder), self._scorer
        with store.transaction(self.path, write=True, create_for=record) as file:
            file.remember(record)
            usable = (row for row in range(len(sources)) if row not in problems)
            added = sum(file.add(name, sources[row], vectors[row], measures[row]) for row in usable)
            clips = file.clips_of(name)
        warnings = [
            f"{source} does not sound like {name}'s other clips, but was enrolled."
            for source in gallery.unlike_the_rest(clips, added, scorer)
        ]
        for warning in warnings:
            log.warning("Warning: %s", warning)
        return Enrolment(name, added, len(clips.names), skipped, warnings)

    def _identify(self, vectors: Floats, measures: Floats, problems: dict[int, str], rule: Rule) -> list[Match]:
        record, scorer = ModelRecord.of(self.embedder), self._scorer
        warn_if_undecided(self.embedder, scorer, rule)
        with self._lock, store.transaction(self.path) as file:
            file.model().check(record, self.path)
            self._gallery = known = gallery.current(file, scorer, self._gallery)
        matches = [Match(str(row), problem=problems.get(row)) for row in range(len(vectors))]
        usable = [row for row in range(len(vectors)) if row not in problems]
        if known and usable:
            queries = scorer.voiceprints(Clips(vectors, Quality.of(measures))[usable])
            best = known.best(queries)
            answers = verdicts(scorer, queries, known.prints[best], rule, len(known.names))
            for row, place, answer in zip(usable, best, answers, strict=True):
                matches[row] = Match(str(row), known.names[place] if answer.same else None, answer.score, answer.cosine)
        return matches


def tidy_name(name: str) -> str:
    """The name as a library keeps it, however its accents and spaces were typed."""
    tidy = " ".join(unicodedata.normalize("NFC", name).split())
    if not 0 < len(tidy) <= _LONGEST_NAME or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in tidy):
        raise UsageError(f"A name must be 1 to {_LONGEST_NAME} printable characters.")
    return tidy
