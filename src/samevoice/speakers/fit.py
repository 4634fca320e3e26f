"""What a store derives from its clips: the scorer as adapted to them, and the search index."""

import hashlib
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from samevoice.scoring import Clips, Scorer
from samevoice.scoring.grouping import UNKNOWN
from samevoice.scoring.groups import sample_rows
from samevoice.speakers.index import PeopleIndex
from samevoice.speakers.tables import Revision, VoiceTables
from samevoice.support.arrays import Ints
from samevoice.support.cancellation import check_cancelled

_REFIT_SHARE = 0.1  # of the clips must change before the scorer is adapted again
_MOST_PEOPLE_ADAPTED = 3000  # the scorer samples them further; this bounds what is read
_MOST_UNSAVED = 1000  # changes that each reader makes up for, before the index is saved again
_PEOPLE_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class Fit:
    """Never changed once made, so threads may search it while another brings it up to date."""

    base: Scorer
    scorer: Scorer
    clips: int
    """How many there were when the scorer was adapted, at the revision `fitted`."""
    fitted: int
    index: PeopleIndex
    revision: Revision


def current_fit(tables: VoiceTables, base: Scorer, known: Fit | None) -> Fit:
    """The fit for the store as it is now, reading only the people who changed since `known`, or the saved one."""
    revision = tables.revision()
    if known and (known.base is not base or known.revision.epoch != revision.epoch or known.revision > revision):
        known = None
    if known and known.revision == revision:
        return known
    if not known or _is_outgrown(known, revision):
        known = _saved_fit(tables, base)
    if not known or _is_outgrown(known, revision):
        return new_fit(tables, base)
    changed = tables.numbers("SELECT id FROM people WHERE revision > ?", known.revision.number)
    if not len(changed):
        return replace(known, revision=revision)
    index = PeopleIndex.join([known.index.without(changed), _indexed(tables, known.scorer, changed)])
    return replace(known, index=index, revision=revision)


def new_fit(tables: VoiceTables, base: Scorer, cohort: Clips | None = None) -> Fit:
    """A cohort holds clips of other people, who are not told apart."""
    everyone = tables.numbers("SELECT DISTINCT person FROM clips WHERE person IS NOT NULL ORDER BY 1")
    clips, people = tables.examples_of(everyone[sample_rows(len(everyone), _MOST_PEOPLE_ADAPTED)])
    if len(clips) and cohort:
        clips, people = Clips.join([clips, cohort]), np.r_[people, np.full(len(cohort), UNKNOWN)]
    scorer = base.adapted(clips, people=people)
    count = tables.value("SELECT count(person) FROM clips")
    return Fit(base, scorer, count, tables.revision().number, _indexed(tables, scorer, everyone), tables.revision())


def is_worth_saving(tables: VoiceTables, fit: Fit) -> bool:
    saved = tables.execute("SELECT indexed FROM fit WHERE (basis, fitted) = (?, ?)", (_digest(fit.base), fit.fitted))
    return all(fit.revision.number - indexed > _MOST_UNSAVED for (indexed,) in saved)


def save_fit(tables: VoiceTables, fit: Fit) -> None:
    """Unless the store has changed meanwhile: somebody in the fit may have been forgotten."""
    if tables.revision() != fit.revision:
        return
    tables.execute("DELETE FROM fit")
    tables.execute("DELETE FROM search_index")
    row = (_digest(fit.base), fit.scorer.to_bytes(), fit.clips, fit.fitted, fit.revision.number)
    tables.execute("INSERT INTO fit VALUES (?, ?, ?, ?, ?)", row)
    parts = (slice(first, first + _PEOPLE_AT_ONCE) for first in range(0, len(fit.index), _PEOPLE_AT_ONCE))
    blobs = ((fit.index.people[part].astype("<i8").tobytes(), fit.index.codes[part].tobytes()) for part in parts)
    tables.execute_many("INSERT INTO search_index VALUES (?, ?)", blobs)


def _saved_fit(tables: VoiceTables, base: Scorer) -> Fit | None:
    """None also if the model has been calibrated anew since."""
    saved = tables.execute("SELECT scorer, clips, fitted, indexed FROM fit WHERE basis = ?", [_digest(base)]).fetchone()
    if not saved:
        return None
    scorer, clips, fitted, indexed = saved
    parts = [
        PeopleIndex(np.frombuffer(people, "<i8"), np.frombuffer(codes, np.int8).reshape(len(people) // 8, -1))
        for people, codes in tables.execute("SELECT people, codes FROM search_index")
    ]
    revision = Revision(tables.revision().epoch, indexed)
    return Fit(base, Scorer.from_bytes(scorer), clips, fitted, PeopleIndex.join(parts), revision)


def _is_outgrown(fit: Fit, revision: Revision) -> bool:
    return revision.number - fit.fitted > _REFIT_SHARE * fit.clips


def _indexed(tables: VoiceTables, scorer: Scorer, people: Ints) -> PeopleIndex:
    parts = []
    for first in range(0, len(people), _PEOPLE_AT_ONCE):
        check_cancelled()
        if len((theirs := tables.clips_of(people[first : first + _PEOPLE_AT_ONCE])).ids):
            heard, prints = theirs.voiceprints(scorer)
            parts.append(PeopleIndex.of(heard, prints.directions))
    return PeopleIndex.join(parts)


@lru_cache(1)
def _digest(base: Scorer) -> bytes:
    return hashlib.sha256(base.to_bytes()).digest()
