"""Linear maps fitted to a set of vectors."""

import numpy as np

from samevoice.support.arrays import Floats

_RIDGE_PER_DIMENSION = 3  # mean eigenvalues, when there is one sample for each dimension


def principal_axes(vectors: Floats) -> tuple[Floats, Floats]:
    """The mean squares along the principal axes, smallest first, and those axes as columns. Nothing is centred."""
    squares, axes = np.linalg.eigh((vectors.T @ vectors).astype(np.float64) / len(vectors))
    return np.maximum(squares, 0).astype(np.float32), axes.astype(np.float32)


def whitener(deviations: Floats, *, power: float = 0.5, ridge: float = 0, epsilon: float = 1e-12) -> Floats:
    """The ZCA matrix: the covariance, plus `ridge` times its mean eigenvalue and `epsilon`, to the power -`power`."""
    variances, axes = principal_axes(deviations)
    return np.asarray(axes * (variances + ridge * variances.mean() + epsilon) ** -power @ axes.T, np.float32)


def cautious_whitener(deviations: Floats, samples: int, ridge: float) -> Floats:
    """The fewer independent `samples` there are for each dimension, the less their covariance is believed."""
    return whitener(deviations, ridge=ridge + _RIDGE_PER_DIMENSION * deviations.shape[1] / max(samples, 1))
