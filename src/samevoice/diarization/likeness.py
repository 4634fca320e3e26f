"""How alike two voices are, on a scale that depends little on the model, the channel or the amount of speech.

The model is spherical PLDA (Sholokhov, Kuzmin, Lee and Chng, "Probabilistic
back-ends for online speaker recognition and clustering", 2023), whose two parameters are measured in each recording.
A unit vector x from s seconds of speech, its speaker's voice y and noise e are related by

    sqrt(1 + n / s) x = y + e,    |y| = 1,    E |e|^2 = n / s,    E y.y' = r for two people,

so that (y.y' - r) / (1 - r), the likeness, is 0 for strangers and 1 for one voice.
"""

from dataclasses import dataclass, replace

import numpy as np

from samevoice.diarization.settings import CLUSTERING
from samevoice.scoring import Clips
from samevoice.scoring.projection import Projection
from samevoice.support.arrays import Floats

_COSINES = (0.05, 0.99)  # between which one voice's noise can be told


@dataclass(frozen=True)
class Scale:
    noise_seconds: float = CLUSTERING.noise_seconds
    """The n above."""
    strangers: float = CLUSTERING.strangers
    """The r above."""

    @classmethod
    def measured(cls, vectors: Floats, seconds: Floats) -> "Scale":
        """From segments in order of time, without labels: a segment's likest neighbour shows n, and unlike ones r."""
        usual, (near, far) = cls(), CLUSTERING.neighbours
        if len(vectors) < 2:
            return usual
        cosines, others = _neighbours(vectors, seconds, near)
        likest = np.arange(len(vectors)), np.nanargmax(cosines * usual.gain(others), axis=1)
        # For one voice, a cosine is about 1 / (1 + n / s).
        noise = np.median(np.sqrt(seconds * others[likest]) * (1 / cosines[likest].clip(*_COSINES) - 1))
        trust = len(vectors) / (len(vectors) + CLUSTERING.noise_prior_segments)
        scale = cls(float(noise**trust * usual.noise_seconds ** (1 - trust)))
        cosines, others = _neighbours(vectors, seconds, far)
        low = np.nanquantile(cosines * scale.gain(seconds)[:, None] * scale.gain(others), CLUSTERING.strangers_quantile)
        return scale.with_strangers(float(low), CLUSTERING.strangers_trust)

    def with_strangers(self, cosine: float, trust: float) -> "Scale":
        """With r moved from its prior towards a measured value. A room or line that all share raises r and lowers n."""
        lack = max(0, 1 - self.noise_seconds / CLUSTERING.noise_seconds)
        prior = CLUSTERING.strangers + CLUSTERING.common_share * lack
        return replace(self, strangers=float(np.clip(prior + trust * (cosine - prior), 0, CLUSTERING.most_strangers)))

    def gain(self, seconds: Floats) -> Floats:
        """What a unit vector is multiplied by to estimate the voice without bias."""
        return np.sqrt(1 + np.float32(self.noise_seconds) / seconds)

    def likeness(self, products: Floats) -> Floats:
        """From the inner products of such estimates."""
        return (products - np.float32(self.strangers)) / np.float32(1 - self.strangers)

    def linkage(self, products: Floats, seconds: Floats, other_seconds: Floats) -> Floats:
        """Likeness with the benefit of the doubt. The root is its standard error, up to a constant factor."""
        doubt = np.sqrt(np.square(self.gain(seconds) * self.gain(other_seconds)) - 1)
        return np.asarray(self.likeness(products) + np.float32(CLUSTERING.doubt) * doubt)


def projected(clips: Clips, projection: Projection | None) -> Clips:
    """With less of the room and of the speakers' effort in them, if the model's calibration knows how."""
    return Clips(projection.directions(clips.vectors), clips.quality) if projection else clips


def _neighbours(vectors: Floats, seconds: Floats, reach: int) -> tuple[Floats, Floats]:
    """[segments, 2 reach]: the cosines with the segments on either side, NaN past the ends, and their seconds."""
    partners = np.arange(len(vectors))[:, None] + np.delete(np.arange(-reach, reach + 1), reach)
    rows = partners.clip(0, len(vectors) - 1)
    cosines = np.stack([np.vecdot(vectors, vectors[column]) for column in rows.T], axis=1)
    return np.where(rows == partners, cosines, np.nan), seconds[rows]
