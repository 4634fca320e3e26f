"""The collection's average voice."""

import numpy as np

from samevoice.scoring.groups import sample_rows
from samevoice.support.arrays import Floats

_CROWD_SAMPLE = 256  # clips that each one is compared with
_CROWD_COSINE = 0.5  # above which two clips count as one voice
_CROWD_SHARE = 0.05  # of the collection: a voice with more counts as this much


def centre_of(vectors: Floats, prior: float = 0, weights: Floats | None = None) -> Floats:
    """The mean, as if `prior` more vectors lay at the origin: a few clips say little about the average voice."""
    total = vectors.sum(axis=0, dtype=np.float64) if weights is None else (weights / weights.mean()) @ vectors
    return np.asarray(total / (len(vectors) + prior), np.float32)


def crowd_weights(vectors: Floats) -> Floats:
    """Weights under which no one voice makes up much of the collection."""
    sample = vectors[sample_rows(len(vectors), _CROWD_SAMPLE)]
    shares = (vectors @ sample.T > _CROWD_COSINE).mean(axis=1)
    return np.asarray(1 / np.maximum(shares, _CROWD_SHARE), np.float32)
