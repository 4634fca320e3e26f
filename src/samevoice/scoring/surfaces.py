"""Smooth functions of two voiceprints' quality terms.

A surface is a symmetric matrix M, read as a M b for terms a and b, so the order of two recordings never matters.
"""

from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from samevoice.support.arrays import Floats

TERMS = 4
_Row = tuple[float, float, float, float]
Surface = tuple[_Row, _Row, _Row, _Row]


def as_surface(weights: ArrayLike) -> Surface:
    matrix = np.reshape(weights, (TERMS, TERMS))
    return cast(Surface, tuple(map(tuple, ((matrix + matrix.T) / 2).round(6).tolist())))


def flat(height: float) -> Surface:
    return as_surface([height, *[0] * (TERMS**2 - 1)])


def on_surface(surface: Surface, a: Floats, b: Floats) -> Floats:
    """For rows of terms that broadcast."""
    return np.asarray(np.einsum("...i,...i->...", a @ np.array(surface, np.float32), b))


def pair_terms(a: Floats, b: Floats) -> Floats:
    """What a surface's entries multiply, a row for each pair. The first column is one."""
    products = a[:, :, None] * b[:, None, :]
    return np.asarray((products + products.mT).reshape(len(a), -1) / 2, np.float32)


def fit_surface(terms: Floats, values: Floats, ridge: float) -> Surface:
    """Least squares, with all but the height held towards zero. `ridge` is relative to the number of pairs."""
    centre = terms.mean(axis=0, dtype=np.float64)
    centred = terms - centre
    weights = np.linalg.solve(centred.T @ centred + ridge * len(values) * np.eye(len(centre)), centred.T @ values)
    weights[0] = values.mean() - centre @ weights
    return as_surface(weights)
