"""Whether the clips enrolled under one name agree."""

import numpy as np

from samevoice.scoring import Clips, Scorer
from samevoice.support.arrays import Bools, Floats

_DOUBTFUL_SCORE = -1.0


def unlike_the_rest(clips: Clips, scorer: Scorer) -> Bools:
    """Which of one person's clips score low against all the others together."""
    if not scorer.decides or len(clips) < 2:
        return np.zeros(len(clips), bool)
    each = scorer.voiceprints(clips)

    def against_the_rest(trusted: Bools) -> Floats:
        one_group = np.zeros(trusted.sum(), np.int64)
        scores = scorer.scores(each, scorer.voiceprints(clips[trusted], one_group))
        scores[trusted] = scorer.scores(each[trusted], scorer.voiceprints_of_the_rest(clips[trusted], one_group))
        return scores

    rows = np.arange(len(clips))
    scores = against_the_rest(rows >= 0)
    if len(rows) > 2 and scores.min() < _DOUBTFUL_SCORE:  # a stranger's clip drags the true ones down with it
        scores = against_the_rest(rows != scores.argmin())
    return scores < _DOUBTFUL_SCORE
