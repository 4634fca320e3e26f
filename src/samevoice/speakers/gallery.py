"""The one naming rule: whose voice this is, among a collection's people, or that it is nobody's."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from samevoice.scoring import Clips, Rule, Scorer, Verdict, Voiceprints, compare, verdicts
from samevoice.scoring.groups import group_members
from samevoice.speakers.index import PeopleIndex
from samevoice.support.arrays import Floats, Ints

_SHORTLIST = 12  # people scored exactly for each query: quality reorders those with similar directions
_SEARCH_SHORTLIST = 32
_QUERIES_AT_ONCE = 512
_OWN_SHARE = 0.25  # of a clip's score; the rest is that of its person, whose clips together are less noisy


@dataclass(frozen=True, eq=False)
class PeopleClips:
    """Clips, each with its number in the collection and its person's."""

    ids: Ints
    people: Ints
    clips: Clips

    def voiceprints(self, scorer: Scorer) -> tuple[Ints, Voiceprints]:
        """The people in rising order, and a voiceprint for each."""
        people, groups = np.unique(self.people, return_inverse=True)
        return people, scorer.voiceprints(self.clips, groups)


class Candidate(NamedTuple):
    person: int
    verdict: Verdict

    @property
    def score(self) -> float:
        return self.verdict.cosine if self.verdict.score is None else self.verdict.score


class Found(NamedTuple):
    clip: int
    person: int
    score: float


@dataclass(frozen=True, eq=False)
class Gallery:
    """A collection's people, ready to be searched. They share a rule's false-accept rate among them."""

    scorer: Scorer
    index: PeopleIndex
    clips_of: Callable[[Ints], PeopleClips]
    prints: Voiceprints | None = None
    """Everyone's, in rising order of their numbers, if they are in memory."""

    @classmethod
    def of(cls, scorer: Scorer, clips: Clips, people: Ints) -> "Gallery":
        """In memory. `people` has a number for each clip, and a clip's own number is its row."""
        numbers, groups = np.unique(people, return_inverse=True)
        members = group_members(groups)

        def clips_of(wanted: Ints) -> PeopleClips:
            rows = np.concatenate([members[place] for place in np.searchsorted(numbers, wanted)])
            return PeopleClips(rows, people[rows], clips[rows])

        prints = scorer.voiceprints(clips, groups)
        return cls(scorer, PeopleIndex.of(numbers, prints.directions), clips_of, prints)

    def voiceprints_of(self, people: Ints) -> Voiceprints:
        """The people must be distinct, and in rising order."""
        if self.prints is None:
            return self.clips_of(people).voiceprints(self.scorer)[1]
        return self.prints[np.searchsorted(self.index.people, people)]

    def likeliest(
        self, queries: Voiceprints, rule: Rule, top: int = 1, barred: Callable[[int, int], bool] | None = None
    ) -> list[list[Candidate]]:
        """For each query, up to `top` people, best first. `barred(row, person)` rules a person out for a query."""
        found: list[list[Candidate]] = [[] for _ in range(len(queries))]
        for first in range(0, len(queries) if len(self.index) else 0, _QUERIES_AT_ONCE):
            shortlist = self.index.nearest(queries.directions[first : first + _QUERIES_AT_ONCE], _SHORTLIST + top)
            prints = self.voiceprints_of(people := np.unique(shortlist))
            rows, places = first + np.indices(shortlist.shape)[0].ravel(), np.searchsorted(people, shortlist.ravel())
            scores = self.scorer.scores(queries[rows], prints[places])
            if barred:
                scores[list(map(barred, rows.tolist(), shortlist.ravel().tolist()))] = -np.inf
            best = np.lexsort((-scores, rows)).reshape(shortlist.shape)[:, :top].ravel()
            rows, places = (each[best[scores[best] > -np.inf]] for each in (rows, places))
            answers = verdicts(self.scorer, queries[rows], prints[places], rule, len(self.index)) if len(rows) else []
            for row, person, answer in zip(rows.tolist(), people[places].tolist(), answers, strict=True):
                found[row].append(Candidate(person, answer))
        return found

    def voiceprint(self, clips: Clips) -> Voiceprints:
        """Of one person's clips together."""
        return self.scorer.voiceprints(clips, np.zeros(len(clips), np.int64))

    def search(self, query: Clips, rule: Rule, limit: int | None = None) -> list[Found]:
        """The clips of every person who is the one in the query's clips, best first."""
        if not len(self.index):
            return []
        voiceprint, count = self.voiceprint(query), _SEARCH_SHORTLIST
        while True:
            shortlist = self.index.nearest(voiceprint.directions, count)[0]
            found = self._found(voiceprint, self.clips_of(shortlist), rule)[:limit]
            # While some of the farthest people are among the results, others beyond them may be too.
            if count >= len(self.index) or set(shortlist[-count // 4 :].tolist()).isdisjoint(f.person for f in found):
                return found
            count *= 4

    def scores(self, query: Voiceprints, clips: Clips, rule: Rule) -> Floats:
        """Of each clip by itself, on the scale of the rule's threshold."""
        return compare(self.scorer, query[[0] * len(clips)], self.scorer.voiceprints(clips), rule).figures

    def _found(self, query: Voiceprints, near: PeopleClips, rule: Rule) -> list[Found]:
        people, prints = near.voiceprints(self.scorer)
        places = np.searchsorted(people, near.people)
        of_people = compare(self.scorer, query[[0] * len(people)], prints, rule, len(self.index))
        scores = blended(self.scores(query, near.clips, rule), of_people.figures[places])
        passes = np.array(of_people.decisions(), bool)[places] if rule.threshold is None else scores >= rule.threshold
        rows = np.flatnonzero(passes)
        rows = rows[np.argsort(-scores[rows], kind="stable")]
        return list(map(Found, near.ids[rows].tolist(), near.people[rows].tolist(), scores[rows].tolist()))


def blended(of_clips: Floats, of_their_people: Floats) -> Floats:
    """Each clip's own score, drawn towards that of its person."""
    return np.asarray(_OWN_SHARE * of_clips + (1 - _OWN_SHARE) * of_their_people, np.float32)


def award(likeliest: Sequence[Sequence[Candidate]], recordings: Sequence[Iterable[int]]) -> list[int | None]:
    """The person, if any, for each speaker. Of speakers who share a recording, only the likeliest gets a person."""
    people: list[int | None] = [None] * len(likeliest)
    taken = defaultdict[int, set[int]](set)
    accepted = [(row, found[0]) for row, found in enumerate(likeliest) if found and found[0].verdict.same]
    for row, (person, _) in sorted(accepted, key=lambda each: -each[1].score):
        if taken[person].isdisjoint(recordings[row]):
            taken[person].update(recordings[row])
            people[row] = person
    return people
