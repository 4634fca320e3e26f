"""The one answer to "is this the same person?"."""

from dataclasses import dataclass

import msgspec
import numpy as np

from samevoice.scoring.calibration import Calibration, voiceprints
from samevoice.scoring.groups import group_sums
from samevoice.scoring.voiceprints import Clips, Voiceprints
from samevoice.support.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Scorer:
    """Never changed once made, so threads may share it."""

    calibration: Calibration | None

    @property
    def decides(self) -> bool:
        """Whether scores are log-likelihood ratios. If not, they are cosines and there are no thresholds."""
        return self.calibration is not None

    def adapted(self, clips: Clips, *, people: Ints | None = None, recordings: Ints | None = None) -> "Scorer":
        """The scorer for this collection. `people` and `recordings` number the clips' speakers and sources if known."""
        return self

    def voiceprints(self, clips: Clips, groups: Ints | None = None) -> Voiceprints:
        """One for each clip, or for each group of one person's clips. Groups are numbered from 0 without gaps."""
        projection = self.calibration.projection if self.calibration else None
        if groups is None:
            return voiceprints(clips.vectors, np.asarray(clips.quality), projection)
        return voiceprints(clips.vectors, np.asarray(clips.quality), projection, lambda rows: group_sums(rows, groups))

    def voiceprints_of_the_rest(self, clips: Clips, groups: Ints) -> Voiceprints:
        """For each clip, the voiceprint of the other clips of its group. A lone clip's says nothing."""
        projection = self.calibration.projection if self.calibration else None
        measures = np.asarray(clips.quality)
        return voiceprints(clips.vectors, measures, projection, lambda rows: group_sums(rows, groups)[groups] - rows)

    def scores(self, a: Voiceprints, b: Voiceprints) -> Floats:
        """Row by row; a side of one row is compared with each of the other's."""
        similarities = np.einsum("...i,...i->...", a.directions, b.directions)
        return self.calibration.scores(similarities, a.terms, b.terms) if self.calibration else similarities

    def score_table(self, a: Voiceprints, b: Voiceprints) -> Floats:
        """Each of `a` against each of `b`."""
        similarities = a.directions @ b.directions.T
        return self.calibration.scores(similarities, a.terms[:, None], b.terms) if self.calibration else similarities

    def thresholds(self, a: Voiceprints, b: Voiceprints, false_accept: float) -> Floats:
        """Row by row, the score that this share of strangers reaches."""
        assert self.calibration
        return self.calibration.thresholds(a.terms, b.terms, false_accept)

    def to_bytes(self) -> bytes:
        return msgspec.msgpack.encode(self.calibration)

    @classmethod
    def from_bytes(cls, saved: bytes) -> "Scorer":
        return cls(msgspec.msgpack.decode(saved, type=Calibration | None))
