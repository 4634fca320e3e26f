"""What is known of one model's vectors before any collection is seen. This is what calibration.json holds."""

from pathlib import Path
from statistics import NormalDist
from typing import Annotated

import msgspec
import numpy as np

from samevoice.scoring.impostors import Impostors
from samevoice.scoring.projection import Projection
from samevoice.scoring.surfaces import Surface, on_surface
from samevoice.support.arrays import Floats
from samevoice.support.storage import replacing
from samevoice.support.versions import to_json

FORMAT_VERSION = 2
"""Version 1 has no allowance."""
LEAST_ALLOWANCE = 1.4
"""What a held-out corpus of one microphone showed for CAM++. Data of one kind cannot measure it."""
_SPREADS_PER_DEVIATION = (np.pi / 2) ** 0.5  # of a normal distribution


class Calibration(msgspec.Struct, frozen=True):
    """A similarity is the cosine of two directions. What it means depends on the two voiceprints' terms."""

    format_version: int
    model_identity: str
    projection: Projection
    score_offset: Surface
    score_slope: Surface
    impostor_mean: Surface = msgspec.field(name="stranger_mean")
    impostor_spread: Surface = msgspec.field(name="stranger_spread")
    impostor_quantiles: Annotated[list[tuple[float, float]], msgspec.Meta(min_length=2)] = msgspec.field(
        name="stranger_tail"
    )
    """Falling false-accept rates, each with the normalised similarity that this share of impostors reaches."""
    allowance: float = LEAST_ALLOWANCE
    """By how many spreads impostors are more alike who share a language, room or microphone new to the fit."""

    @property
    def impostors_recorded_alike(self) -> Impostors:
        return Impostors(self.impostor_mean, self.impostor_spread).raised(self.allowance)

    def scores(self, normalised: Floats | float, a: Floats, b: Floats) -> Floats:
        """Log-likelihood ratios, from similarities normalised by whichever impostors apply."""
        similarities = Impostors(self.impostor_mean, self.impostor_spread).similarities(normalised, a, b)
        slope = np.maximum(on_surface(self.score_slope, a, b), 1)
        return np.asarray(on_surface(self.score_offset, a, b) + slope * similarities, np.float32)

    def impostor_quantile(self, false_accept: float, diversity: float) -> float:
        """The normalised similarity that this share of impostors reaches.

        Among a few people recorded alike it is normally distributed. A crowd holds subgroups, which give it the heavier
        tail that was measured; past the rarest rate measured, that is taken to be exponential.
        """
        normal = -NormalDist().inv_cdf(false_accept) * _SPREADS_PER_DEVIATION
        rates, quantiles = np.array(self.impostor_quantiles).T
        rarity, asked = -np.log(rates), -np.log(false_accept)
        beyond = max(0, asked - rarity[-1]) * (quantiles[-1] - quantiles[-2]) / (rarity[-1] - rarity[-2])
        measured = np.interp(asked, rarity, quantiles) + beyond
        return float(normal + diversity * (measured - normal))

    def save(self, path: Path) -> None:
        with replacing(path) as draft:
            draft.write_bytes(to_json(self))
