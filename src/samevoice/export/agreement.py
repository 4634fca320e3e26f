"""An export's self-check: does it give its source's vectors, on speech of several lengths?"""

from collections.abc import Callable, Sequence

import numpy as np

from samevoice.audio.samples import read_audio
from samevoice.models.model import Model
from samevoice.runtime import open_engine
from samevoice.runtime.int8 import PROBE
from samevoice.support.arrays import Floats, unit
from samevoice.support.errors import ModelError

FLOAT_COSINE = 0.9999
INT8_COSINE = 0.995

# 98, 150, 301 and 523 frames: odd lengths, and partial last segments of CAM++, are where exports go wrong.
_LENGTHS = (15_920, 24_321, 48_400, 83_920)

Embed = Callable[[Sequence[Floats]], Floats]


class Agreement:
    def __init__(self, source: Model) -> None:
        self._name = source.source
        # Fresh noise, because int8 ranges are measured on this very speech.
        speech = read_audio(PROBE)
        speech += 0.1 * speech.std() * np.random.default_rng(0).standard_normal(len(speech), np.float32)
        self._clips = np.split(speech, np.cumsum(_LENGTHS))[:-1]
        self._clips[1] *= np.float32(0.01)  # a quiet recording
        self._expected = unit(open_engine(source, "exact", "cpu")(self._clips))

    def cosine(self, embed: Embed) -> float:
        """The worst over the clips."""
        return float(np.minimum((unit(embed(self._clips)) * self._expected).sum(axis=1).min(), 1))

    def require(self, embed: Embed, least: float = FLOAT_COSINE) -> float:
        if not (cosine := self.cosine(embed)) >= least:
            raise ModelError(
                f"The export of {self._name} agrees with it only to a cosine of {cosine:.5f}, "
                f"where {least} is needed, so it was not written."
            )
        return cosine
