"""The usable clips of a corpus, and of another that it is held against, and every fault among them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from samevoice.corpus.duplicates import duplicates
from samevoice.corpus.findings import Kind
from samevoice.corpus.identities import LIMITS, NOBODY, AuditLimits, IdVoices
from samevoice.corpus.labelled import LabelledSet
from samevoice.retrieval.collection import usable_vectors
from samevoice.retrieval.combining import are_of_different_models
from samevoice.scoring.groups import group_members, renumbered
from samevoice.support.arrays import Ints
from samevoice.support.errors import InputError, first_few

_EXAMPLES = 2  # clips of each voice to listen to


class Fault(NamedTuple):
    """Clips go by their rows in the survey."""

    kind: Kind
    clips: list[int]
    """The clip at fault, or typical clips of the voice at fault."""
    others: list[int]
    """The first copy, or typical clips of the other voice, if there is one."""
    excess: float
    """How far it is past its limit."""


class Survey:
    def __init__(self, corpus: LabelledSet, against: LabelledSet | None, jobs: int | None) -> None:
        sets = [corpus, against] if against else [corpus]
        heard = [each.embeddings() for each in sets]
        if are_of_different_models(heard):
            raise InputError("The two corpora's vectors come from different models: use one.")
        self.skipped = {name: cause for each in heard for name, cause in each.skipped.items()}
        if not all(each.usable.any() for each in heard):
            causes = [f"{name}: {cause}" for name, cause in self.skipped.items()]
            raise InputError(f"A corpus has no clip that can be used. {first_few(causes, '; ')}.")
        usable = [np.flatnonzero(each.usable) for each in heard]
        self.rows = usable[0]
        """In the corpus's own list, of the first clips here. The other corpus's clips come after them."""
        self.recordings = [each.recordings[row] for each, rows in zip(sets, usable, strict=True) for row in rows]
        self._vectors = (
            np.concatenate([usable_vectors(each) for each in heard]) if against else usable_vectors(heard[0])
        )

        numbers: dict[tuple[bool, str], int] = {}  # the two corpora may use one id for different people
        ids = [
            numbers.setdefault((row < len(self.rows), each.speaker), len(numbers)) if each.speaker else NOBODY
            for row, each in enumerate(self.recordings)
        ]
        self._labelled = np.array(ids) != NOBODY
        self._own = np.arange(len(ids)) < len(self.rows)
        self._identities = IdVoices(self._vectors, np.array(ids), jobs)
        self.ids = renumbered(2 * self._identities.ids + self._own)
        """A number for each id, and for each voice among the clips without one."""
        self._members = group_members(self.ids)
        # A clip or a part that is not its id's is set apart, so that one fault is not reported as several.
        self._misfits, self._parts = self._identities.faults_within_ids(np.flatnonzero(self._labelled))
        self._voices = self.ids.copy()
        self._voices[self._misfits.first] = NOBODY
        for number, (_, rest, _) in enumerate(self._parts, self.ids.max() + 1):
            self._voices[rest] = number

    def faults(self) -> Iterator[Fault]:
        identities, voices = self._identities, self._voices
        for clip, other, excess in zip(*self._misfits.where(self._own[self._misfits.first]), strict=True):
            fitting = [] if other == NOBODY else self.typical(self._members[self.ids[other]])
            yield Fault("mislabelled", [int(clip)], fitting, excess)
            if fitting and not self._own[other]:
                yield Fault("leak", [int(clip)], fitting, excess)
        for most, rest, excess in self._parts:
            if self._own[rest[0]]:
                yield Fault("several-people", self.typical(rest), self.typical(most), excess)

        mixed = np.isin(self.ids, self.ids[voices > self.ids.max()])

        yield from self._matches("same-person", np.where(self._own & ~mixed, voices, NOBODY))
        if not self._own.all():
            yield from self._matches("leak", voices)

        for later, earlier, excess in zip(
            *duplicates(self.recordings, self._vectors, self.ids, identities.searcher), strict=True
        ):
            if self._own[earlier]:
                clip, other = (later, earlier) if self._own[later] else (earlier, later)
                yield Fault("duplicate", [int(clip)], [int(other)], excess)

    def links(self, limits: AuditLimits) -> Iterator[tuple[int, int]]:
        """Pairs of clips whose ids share a recording, or a voice, by an audit's limits or by these."""
        faults = [each for each in self.faults() if each.others]
        for fault in (*faults, *self._matches("same-person", self._voices, limits)):
            yield fault.clips[0], fault.others[0]

    def typical(self, rows: Ints) -> list[int]:
        vectors = self._identities.vectors[rows]
        return list(rows[np.argsort(-vectors @ vectors.mean(axis=0))[:_EXAMPLES]].tolist())

    def usual(self, clip: int) -> list[int]:
        """Typical others of the clip's id."""
        rows = self._members[self.ids[clip]]
        return self.typical(rows[rows != clip])

    def _matches(self, kind: Kind, voices: Ints, limits: AuditLimits = LIMITS) -> Iterator[Fault]:
        if not len(rows := np.flatnonzero(voices != NOBODY)):
            return
        voices = voices.copy()
        voices[rows] = renumbered(voices[rows] + (voices.max() + 1) * self._own[rows])  # the corpus's own come last
        members = [rows[places] for places in group_members(voices[rows])]
        asking = len(np.unique(voices[rows[self._own[rows]]])) if kind == "leak" else 0
        for first, second, excess in zip(*self._identities.matches(voices, asking, limits), strict=True):
            yield Fault(kind, self.typical(members[first]), self.typical(members[second]), excess)
