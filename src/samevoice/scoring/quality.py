"""How much speech a vector was made from, and how clear that speech is."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from samevoice.support.arrays import Bools, Floats

_LEAST_SPEECH_SECONDS = 0.1
_LEAST_SPEECH_SHARE = 0.03  # a long noise is mistaken for speech now and then
_TYPICAL_SECONDS = (4.0, 3.0, 2.4)  # assumed for a vector that comes without its audio


@dataclass(frozen=True, eq=False)
class Quality:
    """Of one clip, or of each of many. All fields are seconds, so those of a recording's parts add up to the whole's.

    As an array it has the three fields along its last axis, which is how it is stored.
    """

    audible_seconds: Floats
    speech_seconds: Floats
    clear_seconds: Floats
    """The speech, weighted by its clarity."""

    @classmethod
    def of(cls, array: ArrayLike) -> "Quality":
        return cls(*np.moveaxis(np.asarray(array, np.float32), -1, 0))

    @classmethod
    def stack(cls, clips: Iterable["Quality"]) -> "Quality":
        return cls.of(np.reshape([np.asarray(clip) for clip in clips], (-1, 3)))

    @classmethod
    def typical(cls, clips: int) -> "Quality":
        return cls.of(np.tile(_TYPICAL_SECONDS, (clips, 1)))

    @property
    def clarity(self) -> Floats:
        """The likely correlation of the spectrogram with that of the same speech undistorted: 1 in a studio."""
        return np.asarray(self.clear_seconds / np.maximum(self.speech_seconds, 1e-6), np.float32)

    @property
    def has_speech(self) -> Bools:
        least = np.maximum(_LEAST_SPEECH_SECONDS, _LEAST_SPEECH_SHARE * self.audible_seconds)
        return np.asarray(self.speech_seconds >= least)

    def total(self) -> "Quality":
        return Quality.of(np.asarray(self).sum(axis=0))

    def __getitem__(self, rows: Any) -> "Quality":
        return Quality(self.audible_seconds[rows], self.speech_seconds[rows], self.clear_seconds[rows])

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        fields = [self.audible_seconds, self.speech_seconds, self.clear_seconds]
        return np.stack(fields, axis=-1).astype(dtype or np.float32, copy=False)
