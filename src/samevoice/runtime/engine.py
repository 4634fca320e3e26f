"""What every engine offers."""

from collections.abc import Sequence
from typing import Literal, Protocol

from samevoice.support.arrays import Floats

Precision = Literal["auto", "exact"]


class Engine(Protocol):
    """Safe to call from several threads at once."""

    @property
    def recipe(self) -> str | None:
        """What decides the numbers besides the model, such as "onnxruntime float32", as part of a vector's cache key.

        None if that cannot be known, so that its vectors are not to be cached.
        """
        ...

    @property
    def batch(self) -> int:
        """How many clips it would like in one call."""
        ...

    def __call__(self, clips: Sequence[Floats]) -> Floats:
        """One row for each clip of 16 kHz samples, not normalised, and independent of the other clips."""
        ...
