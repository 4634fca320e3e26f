"""Which speakers, in different recordings, are one person.

New speakers are matched with the known people. When the archive has grown by a tenth, all are linked anew with the
scorer as it is then, so that it matters little which files came first. People who were named or corrected stay as
they are, and a label stays with the greater part of those who had it.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from samevoice.archive.settling import set_guesses
from samevoice.archive.tables import ArchiveTables
from samevoice.scoring import DEFAULT_FALSE_ACCEPT, Clips, Rule, Scorer
from samevoice.scoring.grouping import UNKNOWN
from samevoice.scoring.groups import renumbered
from samevoice.speakers import Gallery, award
from samevoice.speakers.gallery import PeopleClips
from samevoice.speakers.store import VoiceStore
from samevoice.speakers.tables import AMONG, among
from samevoice.support.arrays import Bools, Ints
from samevoice.support.cancellation import check_cancelled
from samevoice.support.progress import log

_REGROUP_GROWTH = 1.1
_UNLINKED = "SELECT clip FROM appearances WHERE guess IS NULL AND NOT is_covered"


@dataclass(frozen=True, eq=False)
class _Linkable:
    """A row for each appearance."""

    clips: Clips
    recordings: Ints
    is_fixed: Bools
    """Its person was named or corrected, or comes from version 1."""
    is_lone_clip: Bools


def link(store: VoiceStore[ArchiveTables], tables: ArchiveTables, base: Scorer, jobs: int) -> None:
    """Give a person to every appearance that has none."""
    if not len(new := tables.numbers(_UNLINKED)):
        return
    in_use = np.union1d(new, tables.numbers("SELECT id FROM clips WHERE person IS NOT NULL"))
    if len(in_use) > _REGROUP_GROWTH * tables.value("SELECT regrouped FROM archive"):
        stored, rows = _read(tables, in_use)
        confirmed = np.isin(stored.people, tables.numbers("SELECT id FROM people WHERE confirmed"))
        scorer = base.adapted(
            rows.clips, people=np.where(confirmed, stored.people, UNKNOWN), recordings=rows.recordings
        )
        people = _regrouped(scorer, stored, rows, jobs)
        tables.execute("UPDATE archive SET regrouped = ?", [len(in_use)])
    else:
        gallery = store.gallery_of(tables, base)
        scorer, people = gallery.scorer, _matched(tables, gallery, new)
    if not scorer.decides and tables.value("SELECT count(*) FROM recordings WHERE detector != ''") > 1:
        log.warning(
            "This model has no calibration, and the archive has too few people to learn one from. Until it has, "
            "speakers of different recordings get different labels: fit one with `samevoice calibrate`."
        )
    unheard = {clip: -clip for clip in new.tolist() if clip not in people}
    numbers: dict[int, int] = defaultdict(tables.new_person)
    ordered = sorted((people | unheard).items())
    set_guesses(tables, {clip: person if person > 0 else numbers[person] for clip, person in ordered})


def _matched(tables: ArchiveTables, gallery: Gallery, new: Ints) -> dict[int, int]:
    """By clip: a known person, or a negative number for each new one."""
    stored, rows = _read(tables, new)
    if not len(stored.ids):
        return {}
    theirs = f"SELECT a.recording, person FROM appearances a JOIN clips ON id = clip WHERE a.recording {AMONG}"
    present = set(tables.execute(theirs, [among(rows.recordings)]))
    recordings = rows.recordings.tolist()
    likeliest = gallery.likeliest(
        gallery.scorer.voiceprints(rows.clips), Rule(), barred=lambda row, person: (recordings[row], person) in present
    )
    people = np.array([person or 0 for person in award(likeliest, [[each] for each in recordings])])
    if len(left := np.flatnonzero(people == 0)):
        # Each pair of them gets the share of the false accepts that it would have among everyone.
        rule = Rule(DEFAULT_FALSE_ACCEPT * len(left) / (len(left) + len(gallery.index)))
        strangers = _Linkable(rows.clips[left], rows.recordings[left], rows.is_fixed[left], rows.is_lone_clip[left])
        groups = _joined(gallery.scorer, strangers, np.arange(len(left)), np.ones(len(left), bool), rule)
        people[left] = -stored.ids[left][groups]
    return dict(zip(stored.ids.tolist(), people.tolist(), strict=True))


def _regrouped(scorer: Scorer, stored: PeopleClips, rows: _Linkable, jobs: int) -> dict[int, int]:
    """As `_matched`, for every clip whose person is new or has changed."""
    if not len(stored.ids):
        return {}
    groups = renumbered(np.where(stored.people > 0, stored.people, -stored.ids))
    free_clips, free_speakers = rows.is_lone_clip & ~rows.is_fixed, ~rows.is_lone_clip & ~rows.is_fixed
    if free_clips.any():
        from samevoice.ranking import cluster_vectors

        vectors = rows.clips.vectors if free_clips.all() else rows.clips.vectors[free_clips]
        groups[free_clips] = len(groups) + cluster_vectors(vectors, jobs=jobs)
    if scorer.decides and len(linked := np.flatnonzero(free_speakers & (np.bincount(groups)[groups] > 1))):
        rest = scorer.voiceprints_of_the_rest(rows.clips[linked], renumbered(groups[linked]))
        misfits = linked[scorer.scores(scorer.voiceprints(rows.clips[linked]), rest) < 0]
        groups[misfits] = groups.max() + 1 + np.arange(len(misfits))
    groups = _joined(scorer, rows, renumbered(groups), ~free_clips, Rule())
    people = _labelled(groups, stored, rows.is_fixed)
    changed = (people < 0) | (people != stored.people)
    return dict(zip(stored.ids[changed].tolist(), people[changed].tolist(), strict=True))


def _joined(scorer: Scorer, rows: _Linkable, groups: Ints, asks: Bools, rule: Rule) -> Ints:
    """Agglomerate in rounds, until no group with a row that asks is taken for another."""
    while scorer.decides and asks.any():
        check_cancelled()
        targets = _one_round(Gallery.of(scorer, rows.clips, groups), rows, groups, np.unique(groups[asks]), rule)
        if (targets[groups] == groups).all():
            break
        groups = targets[groups]
    return groups


def _one_round(gallery: Gallery, rows: _Linkable, groups: Ints, asking: Ints, rule: Rule) -> Ints:
    """The group that each joins by the naming rule, surest first. One that has grown must ask again."""
    askers, fixed = asking.tolist(), set(groups[rows.is_fixed].tolist())
    recordings = defaultdict[int, set[int]](set)
    for group, recording in zip(groups.tolist(), rows.recordings.tolist(), strict=True):
        recordings[group].add(recording)

    def are_apart(a: int, b: int) -> bool:
        return (a in fixed and b in fixed) or not recordings[a].isdisjoint(recordings[b])

    likeliest = gallery.likeliest(gallery.voiceprints_of(asking), rule, barred=lambda row, b: are_apart(askers[row], b))
    pairs = [
        (b.score, a, b.person) for a, found in zip(askers, likeliest, strict=True) for b in found if b.verdict.same
    ]
    targets, grown = np.arange(groups.max() + 1), set()
    for _, a, b in sorted(pairs, reverse=True):
        if a not in grown and targets[b] == b and not are_apart(a, b):
            targets[a] = b
            grown.add(b)
            recordings[b] |= recordings[a]
            fixed.update([b] if a in fixed else [])
    return targets


def _labelled(groups: Ints, stored: PeopleClips, is_fixed: Bools) -> Ints:
    """For each clip, the earlier person that its group carries on, or a negative number for each new one."""
    earlier = stored.people.tolist()
    sizes, shares = Counter(earlier), Counter(zip(groups.tolist(), earlier, strict=True))
    heirs = dict(zip(groups[is_fixed].tolist(), stored.people[is_fixed].tolist(), strict=True))
    given = set(heirs.values())
    for (group, person), share in sorted(shares.items(), key=lambda item: (-item[1], item[0][1])):
        if person > 0 and 2 * share >= sizes[person] and group not in heirs and person not in given:
            heirs[group] = person
            given.add(person)
    firsts = dict(zip(groups[::-1].tolist(), stored.ids[::-1].tolist(), strict=True))
    return np.array([heirs.get(group) or -firsts[group] for group in groups.tolist()], np.int64)


def _read(tables: ArchiveTables, ids: Ints) -> tuple[PeopleClips, _Linkable]:
    """Those of the clips that have a vector."""
    stored = tables.clips_where(f"id {AMONG} ORDER BY id", among(ids))
    columns = tables.execute(
        "SELECT recording, ifnull(confirmed OR name NOT NULL OR person <= migrated, 0), detector = '' "
        "FROM clips JOIN recordings ON recordings.id = recording LEFT JOIN people ON people.id = person, archive "
        f"WHERE clips.id {AMONG} ORDER BY clips.id",
        [among(stored.ids)],
    ).fetchall()
    recordings, is_fixed, is_lone_clip = np.array(columns, np.int64).reshape(-1, 3).T
    return stored, _Linkable(stored.clips, recordings, is_fixed > 0, is_lone_clip > 0)
