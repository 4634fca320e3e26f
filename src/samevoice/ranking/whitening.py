"""Linear maps fitted to the collection."""

import numpy as np

from samevoice.ranking.graph import sample_rows
from samevoice.support.arrays import Floats

_CROWD_SAMPLE = 256
_CROWD_COSINE = 0.5
_CROWD_SHARE = 0.05


def principal_axes(vectors: Floats) -> tuple[Floats, Floats]:
    """The mean squares along the principal axes, smallest first, and those axes as columns. Nothing is centred."""
    squares, axes = np.linalg.eigh((vectors.T @ vectors).astype(np.float64) / len(vectors))
    return np.maximum(squares, 0).astype(np.float32), axes.astype(np.float32)


def whitener(deviations: Floats, *, power: float = 0.5, ridge: float = 0, epsilon: float = 1e-12) -> Floats:
    """The ZCA matrix: the covariance, plus `ridge` times its mean eigenvalue and `epsilon`, to the power -`power`."""
    variances, axes = principal_axes(deviations)
    return np.asarray(axes * (variances + ridge * variances.mean() + epsilon) ** -power @ axes.T, np.float32)


def centre_of(vectors: Floats, prior: float = 0, weights: Floats | None = None) -> Floats:
    """The mean, as if `prior` more vectors lay at the origin: a few clips say little about the average voice."""
    total = vectors.sum(axis=0, dtype=np.float64) if weights is None else (weights / weights.mean()) @ vectors
    return np.asarray(total / (len(vectors) + prior), np.float32)


def crowd_weights(vectors: Floats) -> Floats:
    """Weights under which no one voice makes up much of the collection."""
    sample = vectors[sample_rows(len(vectors), _CROWD_SAMPLE)]
    shares = (vectors @ sample.T > _CROWD_COSINE).mean(axis=1)
    return np.asarray(1 / np.maximum(shares, _CROWD_SHARE), np.float32)
