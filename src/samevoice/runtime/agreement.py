"""Does a rewritten or exported model give its source's vectors, on speech of several lengths?"""

from collections.abc import Callable, Sequence

import numpy as np

from samevoice.runtime.probe import check_clips
from samevoice.support.arrays import Floats, unit

FLOAT_COSINE = 0.9999
INT8_COSINE = 0.99
"""For the worst of the check's clips, so that real speech keeps at least this on average. CAM++ gets 0.997."""

Embed = Callable[[Sequence[Floats]], Floats]


class Agreement:
    def __init__(self, exact: Embed) -> None:
        self._clips = check_clips()
        self._expected = unit(exact(self._clips))

    def cosine(self, embed: Embed) -> float:
        """The worst over the clips."""
        return float(np.minimum((unit(embed(self._clips)) * self._expected).sum(axis=1).min(), 1))
