"""A library's voiceprints in memory, one for each name, and how well a name's clips agree."""

from dataclasses import dataclass

import numpy as np

from samevoice import scoring
from samevoice.scoring import Quality, Scorer, Voiceprints
from samevoice.speakers.store import Clips, Revision, Store
from samevoice.support.arrays import Bools, Floats, Ints

_DOUBTFUL_SCORE = -1.0
_SCORES_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class Gallery:
    """Never changed once made, so threads may search it while another brings it up to date."""

    revision: Revision
    names: list[str]
    prints: Voiceprints
    scorer: Scorer

    def best(self, queries: Voiceprints) -> Ints:
        """For each query, the row of the likeliest name."""
        step = max(1, _SCORES_AT_ONCE // len(self.names))
        blocks = (queries[start : start + step] for start in range(0, len(queries.vectors), step))
        return np.concatenate([self.scorer.score_table(block, self.prints).argmax(axis=1) for block in blocks])


def current(store: Store, scorer: Scorer, known: Gallery | None) -> Gallery | None:
    """The gallery as the file is now, reading only the names that changed since `known`. None if it is empty."""
    revision = store.revision()
    if known and known.revision == revision:
        return known
    if not revision.last_id:
        return None
    if not known or known.revision.epoch != revision.epoch or known.revision.last_id > revision.last_id:
        return Gallery(revision, *_by_name(store.clips_changed_since(0), scorer), scorer)
    names, prints = _by_name(store.clips_changed_since(known.revision.last_id), scorer)
    changed = set(names)
    kept = [row for row, name in enumerate(known.names) if name not in changed]
    joined = Voiceprints.join([known.prints[kept], prints])
    return Gallery(revision, [known.names[row] for row in kept] + names, joined, scorer)


def _by_name(clips: Clips, scorer: Scorer) -> tuple[list[str], Voiceprints]:
    rows: dict[str, int] = {}
    groups = np.array([rows.setdefault(name, len(rows)) for name in clips.names])
    return list(rows), scorer.voiceprints(scoring.Clips(clips.vectors, Quality.of(clips.measures)), groups)


def unlike_the_rest(clips: Clips, newest: int, scorer: Scorer) -> list[str]:
    """The sources of those of the newest clips that score low against all the others together."""
    if not scorer.decides or len(clips.names) < 2:
        return []
    own = scoring.Clips(clips.vectors, Quality.of(clips.measures))
    each = scorer.voiceprints(own)

    def against_the_rest(trusted: Bools) -> Floats:
        scores = scorer.scores(each, scorer.voiceprints(own[trusted], np.zeros(trusted.sum(), np.int64)))
        rest = scorer.voiceprints_of_the_rest(own[trusted], np.zeros(trusted.sum(), np.int64))
        scores[trusted] = scorer.scores(each[trusted], rest)
        return scores

    rows = np.arange(len(clips.names))
    scores = against_the_rest(rows >= 0)
    if len(rows) > 2 and scores.min() < _DOUBTFUL_SCORE:  # a stranger's clip drags the true ones down with it
        scores = against_the_rest(rows != scores.argmin())
    return [clips.sources[row] for row in rows[len(rows) - newest :] if scores[row] < _DOUBTFUL_SCORE]
