"""What a grouped collection shows of one voice and of strangers, and what follows for a clip or a pair of groups.

The constants were chosen together on real speech; docs/figures.md says on which.
"""

from dataclasses import dataclass

import numpy as np

from samevoice.scoring.groups import cohesion, group_sums, sample_rows
from samevoice.support.arrays import Floats, Ints

DIMENSIONS = 78  # in effect, for the mixture's formula
_SAMPLE_CLIPS = 256
_USUAL_SAME, _USUAL_SPREAD = 0.5, 0.1  # cosines
_USUAL_WEIGHT = 6  # the usual values count as this many clips, or groups
_RHO_RANGE = (0.3, 0.9)  # groups that are looser have no voice; tighter ones are one recording
_NEW_SPEAKER_WEIGHT, _NEW_SPEAKER_POWER = 400, 4
_MIDPOINT = 0.41  # below a half, since one voice's cosines vary more than strangers' do
_EVEN_VOICES = 3.6  # with so few, two groups are as likely to be one person as two
_TAIL_SPREADS = 0.5  # for each nat of prior odds against a pair
_LONE_CLIP_DOUBT = 0.03  # of a clip's noise, for each nat
_FEW_CLIPS_DOUBT = 0.12  # a cosine, over the number of clips: two or three cannot show what strangers share


@dataclass(frozen=True)
class Levels:
    same: float
    """The mean cosine of two clips of one group."""
    strangers: float
    """That of two clips of different groups."""
    spread: float
    """The standard deviation of that mean, from one pair of groups to another."""
    clips: int
    groups: int
    voices: float
    """One over the chance that two clips share a group, which small groups hardly raise."""

    @classmethod
    def measured(cls, vectors: Floats, groups: Ints) -> "Levels":
        """Drawn towards the usual values where there is little to measure."""
        sums, sizes = group_sums(vectors, groups), np.bincount(groups)
        sample = groups[sample_rows(len(groups), _SAMPLE_CLIPS)]
        means = sums[sample] / sizes[sample, None].astype(np.float32)
        between = (means @ means.T)[sample[:, None] != sample]
        low, high = np.quantile(between, [0.1, 0.9]) if len(between) else (0, 0)  # 2.56 deviations apart, if normal
        return cls(
            same=_drawn(cohesion(sums, sizes), sizes[sizes > 1].sum(), _USUAL_SAME),
            strangers=_drawn(between.mean(), len(groups), 0) if len(between) else 0,
            spread=_drawn((high - low) / 2.56, len(sizes), _USUAL_SPREAD),
            clips=len(groups),
            groups=len(sizes),
            voices=float(len(groups) ** 2 / np.square(sizes).sum()),
        )

    @property
    def rho(self) -> float:
        return float(np.clip(self.same, *_RHO_RANGE))

    @property
    def new_speaker_weight(self) -> float:
        """In clips. Where clips are noisy or speakers have many, an odd clip is seldom a new person."""
        return _NEW_SPEAKER_WEIGHT * self.clips * (self.rho * self.groups / self.clips) ** _NEW_SPEAKER_POWER

    def margin(self, cosines: Floats, sizes: Floats, other_sizes: Floats) -> Floats:
        """How far the mean cosine of two groups' clips is above what makes them one person.

        Bayes' rule between two levels puts the threshold about midway, and raises it with the log of the prior odds
        against: among more voices, some strangers come closer. Small groups' cosines are noisier, and need more.
        """
        midway = self.strangers + _MIDPOINT * (self.same - self.strangers)
        threshold = midway + _TAIL_SPREADS * self.spread * np.log(self.voices / _EVEN_VOICES)
        doubt = np.float32(_LONE_CLIP_DOUBT * (1 - self.same) * np.log(self.groups) + _FEW_CLIPS_DOUBT / self.clips)
        return np.asarray(cosines - (np.float32(threshold) + doubt / sizes + doubt / other_sizes), np.float32)


def _drawn(measured: float, samples: int, usual: float) -> float:
    return float((samples * measured + _USUAL_WEIGHT * usual) / (samples + _USUAL_WEIGHT))
