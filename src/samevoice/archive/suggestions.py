"""Where the machine's people are likeliest to be wrong: two who are one, and one who is two."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np

from samevoice.archive import listing
from samevoice.archive.listing import Excerpt, Person
from samevoice.archive.settling import Identities
from samevoice.archive.tables import ArchiveTables
from samevoice.diarization.results import default_label
from samevoice.scoring import Rule, Scorer
from samevoice.scoring.groups import group_sums, renumbered
from samevoice.speakers import Gallery
from samevoice.speakers.gallery import PeopleClips
from samevoice.support.arrays import Bools, Floats, Ints, unit

_MOST_PEOPLE = 10_000  # those with the most clips are looked at
_SAMPLES = 3
_HALVING_ROUNDS = 2


@dataclass(frozen=True, slots=True)
class Suggestion:
    kind: Literal["same", "two"]
    person: Person
    other: Person | None
    """For "same": who may be that person too."""
    score: float
    """The log-likelihood ratio that both sides are one person: high for a likely "same", low for a likely "two"."""
    stems: list[str]
    """For "two": the recordings in which only the other side speaks, as `split` takes them. There may be none."""
    samples: list[Excerpt]
    other_samples: list[Excerpt]


def suggest(tables: ArchiveTables, base: Scorer, limit: int) -> list[Suggestion]:
    """Up to `limit` of each kind, likeliest first, without what a person has answered."""
    frequent = "SELECT person FROM clips WHERE person NOT NULL GROUP BY person ORDER BY count(*) DESC LIMIT ?"
    stored = tables.clips_of(tables.numbers(frequent, _MOST_PEOPLE))
    if not len(stored.ids):
        return []
    scorer = base.adapted(stored.clips)  # told who is who, it would learn to overlook the very mistakes
    identities = Identities(tables)
    answers = tables.execute("SELECT id, person, other FROM corrections WHERE kind IN ('split', 'distinguish')")
    answered = {frozenset(identities.person(each, since) for each in pair) for since, *pair in answers}
    return [*_same(tables, scorer, stored, answered, limit), *islice(_two(tables, scorer, stored, answered), limit)]


def _same(
    tables: ArchiveTables, scorer: Scorer, stored: PeopleClips, answered: set[frozenset[int | None]], limit: int
) -> Iterator[Suggestion]:
    gallery = Gallery.of(scorer, stored.clips, stored.people)
    people = gallery.index.people.tolist()
    likeliest = gallery.likeliest(
        gallery.voiceprints_of(gallery.index.people),
        Rule(),
        top=2,
        barred=lambda row, other: other == people[row] or frozenset((other, people[row])) in answered,
    )
    scores = {
        (min(a, b.person), max(a, b.person)): b.score for a, found in zip(people, likeliest, strict=True) for b in found
    }
    best = sorted(scores, key=scores.__getitem__, reverse=True)[:limit]
    shown = {person.id: person for person in listing.people(tables, [each for pair in best for each in pair])}
    for pair in best:
        person, other = sorted((shown[default_label(each)] for each in pair), key=lambda each: -each.seconds)
        yield Suggestion("same", person, other, round(scores[pair], 3), [], person.samples, other.samples)


def _two(
    tables: ArchiveTables, scorer: Scorer, stored: PeopleClips, answered: set[frozenset[int | None]]
) -> Iterator[Suggestion]:
    several = tables.numbers("SELECT person FROM clips GROUP BY person HAVING count(DISTINCT recording) > 1 AND person")
    open_cases = [person for person in several.tolist() if frozenset((person, None)) not in answered]
    rows = np.flatnonzero(np.isin(stored.people, open_cases) & (np.bincount(stored.people)[stored.people] > 1))
    if not len(rows):
        return
    clips, ids, (people, groups) = (
        stored.clips[rows],
        stored.ids[rows],
        np.unique(stored.people[rows], return_inverse=True),
    )
    is_other = _halved(scorer.voiceprints(clips).directions, groups)
    halves = scorer.voiceprints(clips, renumbered(2 * groups + is_other))
    scores = scorer.scores(halves[0::2], halves[1::2])
    for group in np.argsort(scores).tolist():
        sides = [
            list(listing.excerpts(tables, ids[(groups == group) & (is_other == side)].tolist()).values())
            for side in (False, True)
        ]
        own, others = sorted(sides, key=len, reverse=True)
        stems = sorted({each.stem for each in others} - {each.stem for each in own})
        (person,) = listing.people(tables, [people[group]])
        yield Suggestion("two", person, None, round(float(scores[group]), 3), stems, own[:_SAMPLES], others[:_SAMPLES])


def _halved(directions: Floats, groups: Ints) -> Bools:
    """Two-means in every group at once, from its least typical row and the row that is farthest from that."""

    def lowest(values: Floats) -> Ints:
        order = np.lexsort((values, groups))
        return order[np.searchsorted(groups[order], np.arange(groups.max() + 1))]

    def nearness(centres: Floats) -> Floats:
        return np.asarray(np.einsum("ij,ij->i", directions, centres[groups]))

    outliers = lowest(nearness(group_sums(directions, groups)))
    opposites = lowest(
        nearness(directions[outliers]) + 3 * np.isin(np.arange(len(groups)), outliers).astype(np.float32)
    )
    difference = directions[outliers] - directions[opposites]
    for _ in range(_HALVING_ROUNDS):
        is_other = nearness(difference) > 0
        is_other[outliers], is_other[opposites] = True, False
        centres = unit(group_sums(directions, 2 * groups + is_other))
        difference = centres[1::2] - centres[0::2]
    return is_other
