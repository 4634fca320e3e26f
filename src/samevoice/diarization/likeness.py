"""How alike two voices are, on a scale that depends little on the model, the channel or the amount of speech.

A unit vector from `s` seconds of speech is taken to be its speaker's true vector plus noise, with `s / (s + n)` of
its energy in the former. That gives the cosine of the true vectors, which is then rescaled so that strangers are
near 0 and one voice is near 1.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from samevoice.support.arrays import Floats

if TYPE_CHECKING:
    from samevoice.diarization.evidence import Evidence

_PRIOR_PAIRS = 5
_TELLING_SECONDS = 0.7
_NOISE_QUANTILE = 0.3  # below the median, since the detector takes some pairs of people for one
_HEARD_ALIKE = 0.95
_HEARD_UNLIKE = 0.2


@dataclass(frozen=True)
class Scale:
    """The defaults are usual values, which measurement then moves."""

    noise_seconds: float = 1.3
    """The `n` above: the length of a clip whose vector is half noise."""
    strangers: float = 0.1
    """The cosine of two people's true vectors."""

    @classmethod
    def measured(cls, evidence: "Evidence") -> "Scale":
        """From pairs of nearby pieces that the detector is sure are one voice, or sure are two."""
        seconds, vectors = evidence.seconds, evidence.vectors
        telling = ~evidence.overlapped & (seconds > _TELLING_SECONDS)
        pairs = evidence.shared.tocoo()
        kept = (pairs.row < pairs.col) & telling[pairs.row] & telling[pairs.col]
        if not kept.any():
            return cls()
        first, second = pairs.row[kept], pairs.col[kept]
        alike = evidence.alike[first, second] / pairs.data[kept]
        cosines = np.array([vectors[a] @ vectors[b] for a, b in zip(first, second, strict=True)])
        noises = np.sqrt(seconds[first] * seconds[second]) * (1 / np.clip(cosines, 0.05, 0.99) - 1)
        noise = float(
            np.exp(_typical(np.log(noises[alike > _HEARD_ALIKE]), np.log(cls.noise_seconds), _NOISE_QUANTILE))
        )
        gains = cls(noise).gain(seconds)
        strangers = _typical((cosines * gains[first] * gains[second])[alike < _HEARD_UNLIKE], cls.strangers)
        return cls(noise, min(max(strangers, 0), 0.8))

    def gain(self, seconds: Floats) -> Floats:
        """What a unit vector is multiplied by to estimate the true vector without bias."""
        return np.sqrt(1 + np.float32(self.noise_seconds) / seconds)

    def doubt(self, seconds: Floats, other_seconds: Floats) -> Floats:
        """The standard error of `likeness`, up to a constant factor."""
        return np.asarray(np.sqrt(np.square(self.gain(seconds) * self.gain(other_seconds)) - 1))

    def likeness(self, cosines: Floats) -> Floats:
        """From the dot products of such estimates."""
        return (cosines - np.float32(self.strangers)) / np.float32(1 - self.strangers)


def _typical(values: Floats, usual: float, quantile: float = 0.5) -> float:
    """A quantile, drawn towards the usual value when there are few."""
    trust = len(values) / (len(values) + _PRIOR_PAIRS)
    return float(usual + trust * (np.quantile(values, quantile) - usual)) if len(values) else usual
