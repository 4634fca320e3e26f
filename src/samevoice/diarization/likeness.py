"""How alike two voices are, on a scale that depends little on the model, the channel or the amount of speech.

The model is two-covariance PLDA with both covariances spherical (Sholokhov, Kuzmin, Lee and Chng, "Probabilistic
back-ends for online speaker recognition and clustering", 2023), whose two parameters are measured in each recording.
A unit vector x from s seconds of speech, its speaker's voice y and noise e are related by

    sqrt(1 + n / s) x = y + e,    |y| = 1,    E |e|^2 = n / s,    E y.y' = r for two people,

so that (y.y' - r) / (1 - r), the likeness, is 0 for strangers and 1 for one voice.
"""

from dataclasses import dataclass, replace

import numpy as np

from samevoice.diarization.settings import CLUSTERING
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
        usual, count = cls(), len(vectors)
        if count < 2:
            return usual
        reach = min(CLUSTERING.neighbours, count - 1)
        partners = np.arange(count)[:, None] + np.delete(np.arange(-reach, reach + 1), reach)
        exists, partners = (partners >= 0) & (partners < count), partners.clip(0, count - 1)
        cosines = np.stack([np.vecdot(vectors, vectors[column]) for column in partners.T], axis=1)
        gains = usual.gain(seconds)
        corrected = np.where(exists, cosines * gains[:, None] * gains[partners], np.nan)
        likest = np.arange(count), np.nanargmax(corrected, axis=1)
        noise = np.median(np.sqrt(seconds * seconds[partners[likest]]) * (1 / cosines[likest].clip(*_COSINES) - 1))
        trust = count / (count + CLUSTERING.noise_prior_segments)
        scale = cls(float(noise**trust * usual.noise_seconds ** (1 - trust)))
        return scale.with_strangers(
            np.nanquantile(corrected, CLUSTERING.strangers_quantile), CLUSTERING.strangers_trust
        )

    def with_strangers(self, cosine: float, trust: float) -> "Scale":
        """With r moved from its usual value towards a measured one."""
        strangers = CLUSTERING.strangers + trust * (cosine - CLUSTERING.strangers)
        return replace(self, strangers=float(np.clip(strangers, 0, CLUSTERING.most_strangers)))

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
