"""The one answer to "is this the same person?"."""

from functools import partial

import msgspec
import numpy as np

from samevoice.scoring.adapting import Adaptation, Pairs, adapt
from samevoice.scoring.calibration import Calibration
from samevoice.scoring.grouping import UNKNOWN
from samevoice.scoring.groups import group_sums
from samevoice.scoring.projection import Pool
from samevoice.scoring.uncalibrated import LEAST_PEOPLE, improvised_calibration
from samevoice.scoring.voiceprints import Clips, Voiceprints
from samevoice.support.arrays import Floats, Ints, unit


class _Fitted(msgspec.Struct, frozen=True):
    calibration: Calibration
    adaptation: Adaptation

    def scores(self, normalised: Floats | float, a: Floats, b: Floats) -> Floats:
        return self.calibration.scores(normalised, a, b) + np.float32(self.adaptation.score_shift)


class Scorer:
    """A score is a log-likelihood ratio, from how far two voiceprints' similarity lies above that of impostors.

    It is never changed once made, so threads may share it.
    """

    def __init__(self, calibration: Calibration | None) -> None:
        """For a pair alone, whose impostors are taken to be recorded alike. Without a calibration it gives cosines."""
        self._calibration = calibration
        self._fitted = calibration and _Fitted(calibration, Adaptation.for_a_pair(calibration))

    @property
    def is_calibrated(self) -> bool:
        return self._calibration is not None

    @property
    def decides(self) -> bool:
        """Whether scores are log-likelihood ratios. If not, they are cosines and there are no thresholds."""
        return self._fitted is not None

    def adapted(
        self, clips: Clips, *, people: Ints | None = None, recordings: Ints | None = None, pairs: Pairs | None = None
    ) -> "Scorer":
        """The scorer for this collection. It holds statistics of the collection, and nobody's voiceprint.

        `people` numbers the clips whose speaker is known, and `recordings` those that are different speakers of one
        recording; -1 is unknown. `pairs` are the rows that will be compared, if they are known.
        """
        unknown = np.full(len(clips), UNKNOWN)
        people, recordings = (unknown if given is None else given for given in (people, recordings))
        scorer = Scorer(self._calibration)
        if len(clips) < (2 if self._calibration else LEAST_PEOPLE):
            return scorer
        calibration = self._calibration or improvised_calibration(clips)
        adaptation = adapt(calibration, clips, people, recordings, pairs)
        if self._calibration or adaptation.people >= LEAST_PEOPLE:
            scorer._fitted = _Fitted(calibration, adaptation)
        return scorer

    def voiceprints(self, clips: Clips, groups: Ints | None = None) -> Voiceprints:
        """One for each clip, or for each group of one person's clips. Groups are numbered from 0 without gaps."""
        return self._voiceprints(clips, (lambda rows: rows) if groups is None else partial(group_sums, groups=groups))

    def voiceprints_of_the_rest(self, clips: Clips, groups: Ints) -> Voiceprints:
        """For each clip, the voiceprint of the other clips of its group. A lone clip's says nothing."""
        return self._voiceprints(clips, lambda rows: group_sums(rows, groups)[groups] - rows)

    def scores(self, a: Voiceprints, b: Voiceprints) -> Floats:
        """Row by row; a side of one row is compared with each of the other's."""
        return self._scores(np.einsum("...i,...i->...", a.directions, b.directions), a.terms, b.terms)

    def score_table(self, a: Voiceprints, b: Voiceprints) -> Floats:
        """Each of `a` against each of `b`."""
        return self._scores(a.directions @ b.directions.T, a.terms[:, None], b.terms)

    def thresholds(self, a: Voiceprints, b: Voiceprints, false_accept: float) -> Floats:
        """Row by row, the score that this share of impostors reaches, or that of even odds if it is higher."""
        assert self._fitted, "only a scorer that decides has thresholds"
        quantile = self._fitted.calibration.impostor_quantile(false_accept, self._fitted.adaptation.diversity)
        return np.maximum(self._fitted.scores(quantile, a.terms, b.terms), 0)

    def to_bytes(self) -> bytes:
        return msgspec.msgpack.encode([self.is_calibrated, self._fitted])

    @classmethod
    def from_bytes(cls, saved: bytes) -> "Scorer":
        is_calibrated, fitted = msgspec.msgpack.decode(saved, type=tuple[bool, _Fitted | None])
        scorer = cls(fitted.calibration if fitted and is_calibrated else None)
        scorer._fitted = fitted
        return scorer

    def _voiceprints(self, clips: Clips, pool: Pool) -> Voiceprints:
        if self._fitted:
            return self._fitted.adaptation.projection.voiceprints(clips, pool)
        vectors = unit(pool(clips.vectors))
        return Voiceprints(vectors, vectors, vectors[:, :0])

    def _scores(self, similarities: Floats, a: Floats, b: Floats) -> Floats:
        if not self._fitted:
            return similarities
        return self._fitted.scores(self._fitted.adaptation.impostors.normalised(similarities, a, b), a, b)
