"""What is known of one model's vectors before any collection is seen. This is what calibration.json holds."""

import math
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
"""Version 1 has no allowance and no projection for conversations."""
LEAST_ALLOWANCE = 1.4
"""What a held-out corpus of one microphone showed for CAM++. Data of one kind cannot measure it."""
_RAREST_HEAVY_RATE = 1e-4
_TAIL_POINTS = 3  # the rarest rate alone rests on too few pairs of people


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
    conversation_projection: Projection | None = None
    """For the short segments of one recording, in which people raise and lower their voices."""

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
        tail that was measured. Past the rarest rate measured that tail is taken to be exponential, but not for ever,
        since a similarity cannot pass one.
        """
        rates, quantiles = np.array(self.impostor_quantiles).T
        heavy_until = max(false_accept, _RAREST_HEAVY_RATE)
        rarity, asked = -np.log(rates), -np.log(heavy_until)
        slope = np.polyfit(rarity[-_TAIL_POINTS:], quantiles[-_TAIL_POINTS:], 1)[0]
        beyond = max(0, asked - rarity[-1]) * slope
        excess = np.interp(asked, rarity, quantiles) + beyond - _normal_quantile(heavy_until)
        return float(_normal_quantile(false_accept) + diversity * excess)

    def save(self, path: Path) -> None:
        with replacing(path) as draft:
            draft.write_bytes(to_json(self))


def _normal_quantile(rate: float) -> float:
    """In mean absolute deviations."""
    return -NormalDist(sigma=math.sqrt(math.pi / 2)).inv_cdf(rate)
