"""A library's voiceprints in memory, one for each name, and how well a name's clips agree."""

from dataclasses import dataclass

import numpy as np

from samevoice.support.arrays import Bools, Floats, Ints
from samevoice.voices.calibration import Calibration, Voiceprints, group_sums, voiceprints
from samevoice.voices.scoring import scores_of
from samevoice.voices.store import Clips, Revision, Store

_DOUBTFUL_SCORE = -1.0
_SCORES_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class Gallery:
    """Never changed once made, so threads may search it while another brings it up to date."""

    revision: Revision
    names: list[str]
    prints: Voiceprints
    calibration: Calibration | None

    def best(self, queries: Voiceprints) -> Ints:
        """For each query, the row of the likeliest name."""
        step = max(1, _SCORES_AT_ONCE // len(self.names))
        blocks = (queries.take(slice(start, start + step)) for start in range(0, len(queries.vectors), step))
        return np.concatenate([self._scores(block).argmax(axis=1) for block in blocks])

    def _scores(self, queries: Voiceprints) -> Floats:
        similarities = queries.directions @ self.prints.directions.T
        if self.calibration is None:
            return similarities
        return self.calibration.scores(similarities, queries.qualities[:, None], self.prints.qualities)


def current(store: Store, calibration: Calibration | None, known: Gallery | None) -> Gallery | None:
    """The gallery as the file is now, reading only the names that changed since `known`. None if it is empty."""
    revision = store.revision()
    if known and known.revision == revision:
        return known
    if not revision.last_id:
        return None
    if not known or known.revision.epoch != revision.epoch or known.revision.last_id > revision.last_id:
        return Gallery(revision, *_by_name(store.clips_changed_since(0), calibration), calibration)
    names, prints = _by_name(store.clips_changed_since(known.revision.last_id), calibration)
    changed = set(names)
    kept = [row for row, name in enumerate(known.names) if name not in changed]
    joined = Voiceprints(*map(np.concatenate, zip(known.prints.take(kept), prints, strict=True)))
    return Gallery(revision, [known.names[row] for row in kept] + names, joined, calibration)


def _by_name(clips: Clips, calibration: Calibration | None) -> tuple[list[str], Voiceprints]:
    rows: dict[str, int] = {}
    groups = np.array([rows.setdefault(name, len(rows)) for name in clips.names])
    return list(rows), voiceprints(
        clips.vectors,
        clips.measures,
        calibration.projection if calibration else None,
        lambda each: group_sums(each, groups),
    )


def unlike_the_rest(clips: Clips, newest: int, calibration: Calibration | None) -> list[str]:
    """The sources of those of the newest clips that score low against all the others together."""
    if calibration is None or len(clips.names) < 2:
        return []
    each = voiceprints(clips.vectors, clips.measures, calibration.projection)

    def against_the_rest(trusted: Bools) -> Floats:
        def others(rows: Floats) -> Floats:
            return np.asarray(rows[trusted].sum(axis=0) - (rows.T * trusted).T)

        rest = voiceprints(clips.vectors, clips.measures, calibration.projection, others)
        return scores_of(each, rest, calibration)

    rows = np.arange(len(clips.names))
    scores = against_the_rest(rows >= 0)
    if len(rows) > 2 and scores.min() < _DOUBTFUL_SCORE:  # a stranger's clip drags the true ones down with it
        scores = against_the_rest(rows != scores.argmin())
    return [clips.sources[row] for row in rows[len(rows) - newest :] if scores[row] < _DOUBTFUL_SCORE]
