"""Names for clusters and lanes. The library holds them, as the sources of its clips, so they follow its changes."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from samevoice.scoring import Clips
from samevoice.server.errors import for_clients
from samevoice.speakers import UnknownNameError, tidy_name
from samevoice.support.arrays import Floats
from samevoice.voices import Enrolment, Library


class ClipMove(BaseModel):
    """Some of a name's clips go to another name, or out of the library."""

    name: str
    keys: list[int] = Field(description="As an earlier answer gave them.")
    to: str | None


@dataclass(frozen=True)
class UndoableEnrolment(Enrolment):
    undo: list[ClipMove]


class Holding(NamedTuple):
    name: str
    key: int
    source: str


def holdings(library: Library, name: str | None = None) -> list[Holding]:
    """Everyone's clips, or one name's. An unknown name has none."""
    try:
        held = library.clips(name)
    except UnknownNameError:
        return []
    return list(map(Holding, held.names, held.keys, held.sources))


def source_of_vector(place: str, vector: Floats) -> str:
    """The source of a clip that is no file of its own."""
    return f"{place}#{hashlib.sha256(vector.tobytes()).hexdigest()[:8]}"


def undoing(library: Library, name: str, before: Iterable[Holding]) -> list[ClipMove]:
    """What takes back the clips that a name has gained. `before` has its clips then, and those of any giver."""
    holders, gained = {each.key: each.name for each in before}, defaultdict(list)
    for each in holdings(library, name):
        if holders.get(each.key) != each.name:
            gained[each.name, holders.get(each.key)].append(each.key)
    return [ClipMove(name=holder, keys=keys, to=giver) for (holder, giver), keys in gained.items()]


def enroll_undoably(
    library: Library, name: str, enroll: Callable[[], Enrolment], givers: Iterable[Holding] = ()
) -> UndoableEnrolment:
    before = [*holdings(library, name), *givers]
    enrolment = enroll()
    skipped = {for_clients(source): cause for source, cause in enrolment.skipped.items()}
    warnings, undo = list(map(for_clients, enrolment.warnings)), undoing(library, name, before)
    return UndoableEnrolment(enrolment.name, enrolment.added, enrolment.clips, skipped, warnings, undo)


def give_name(
    library: Library, name: str, clips: Clips, sources: list[str], all_sources: Collection[str]
) -> UndoableEnrolment:
    """Enrol clips of a cluster or lane. Other names lose all its sources to it, so a slip leaves no voice."""
    name = tidy_name(name)
    misplaced = [each for each in holdings(library) if each.source in all_sources and each.name != name]

    def enroll() -> Enrolment:
        for giver in {each.name for each in misplaced}:
            library.move_clips(giver, [each.key for each in misplaced if each.name == giver], name)
        return library.enroll_vectors(name, clips.vectors, np.asarray(clips.quality), source=sources)

    return enroll_undoably(library, name, enroll, misplaced)
