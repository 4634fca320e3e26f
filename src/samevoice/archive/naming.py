"""Names from a voice library for an archive's people."""

from collections import defaultdict

import numpy as np

from samevoice.archive.corrections import rename
from samevoice.archive.settling import set_guesses
from samevoice.archive.tables import ArchiveTables
from samevoice.scoring import Clips, Quality
from samevoice.scoring.groups import group_sums
from samevoice.support.arrays import unit
from samevoice.voices import Library

_ENOUGH_SECONDS = 30  # more of one recording tells of its room rather than of the person


def name_people(tables: ArchiveTables, library: Library) -> None:
    """Decide afresh every name that no person gave. Those who get one name become one person, unless corrected."""
    stored = tables.clips_where("person IS NOT NULL")
    if not len(stored.ids):
        return
    numbers, groups = np.unique(stored.people, return_inverse=True)
    weights = np.minimum(stored.clips.quality.speech_seconds, _ENOUGH_SECONDS)[:, None]
    voices = Clips(
        unit(group_sums(weights * stored.clips.vectors, groups)),
        Quality.of(group_sums(np.asarray(stored.clips.quality), groups)),
    )
    recordings = defaultdict[int, set[int]](set)
    for person, recording in tables.execute("SELECT person, recording FROM clips WHERE person IS NOT NULL"):
        recordings[person].add(recording)
    people = numbers.tolist()
    names = dict(zip(people, library.names_for(voices, [recordings[person] for person in people]), strict=True))

    confirmed = set(tables.numbers("SELECT id FROM people WHERE confirmed").tolist())
    holders: dict[str, int] = dict(tables.execute("SELECT name, id FROM people WHERE name NOT NULL AND NOT guessed"))
    given = set(holders.values())
    for person in sorted(names.keys() - given, key=lambda person: (person not in confirmed, person)):
        holder = holders.setdefault(name, person) if (name := names[person]) else person
        if holder != person and person not in confirmed and recordings[holder].isdisjoint(recordings[person]):
            theirs = tables.numbers("SELECT id FROM clips WHERE person = ?", person)
            set_guesses(tables, dict.fromkeys(theirs.tolist(), holder))
    for name, person in tables.execute("SELECT name, id FROM people WHERE name NOT NULL AND guessed").fetchall():
        if holders.get(name) != person:
            rename(tables, person, None)
    for name, person in holders.items():
        if person not in given:
            rename(tables, person, name, guessed=True)
