"""Linear maps fitted to a set of vectors."""

import numpy as np

from samevoice.support.arrays import Floats


def principal_axes(vectors: Floats) -> tuple[Floats, Floats]:
    """The mean squares along the principal axes, smallest first, and those axes as columns. Nothing is centred."""
    squares, axes = np.linalg.eigh((vectors.T @ vectors).astype(np.float64) / len(vectors))
    return np.maximum(squares, 0).astype(np.float32), axes.astype(np.float32)


def whitener(deviations: Floats, *, power: float = 0.5, ridge: float = 0, epsilon: float = 1e-12) -> Floats:
    """The ZCA matrix: the covariance, plus `ridge` times its mean eigenvalue and `epsilon`, to the power -`power`."""
    variances, axes = principal_axes(deviations)
    return np.asarray(axes * (variances + ridge * variances.mean() + epsilon) ** -power @ axes.T, np.float32)
