"""Array types, the one sample rate, and the one way that vectors are normalised."""

import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE = 16_000

Floats = NDArray[np.float32]
Times = NDArray[np.float64]
"""Seconds, which float32 would round in a long recording."""
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def unit(vectors: NDArray[np.floating]) -> Floats:
    """Scale the last axis to length one. Zero stays zero and NaN stays NaN."""
    length = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    return np.asarray(vectors / np.maximum(length, np.finfo(vectors.dtype).tiny), np.float32)
