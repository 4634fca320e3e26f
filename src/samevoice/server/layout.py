"""Places on the map: a disc for each cluster, like voices near one another, typical clips at a disc's centre."""

from typing import NamedTuple

import numpy as np

from samevoice.support.arrays import Floats, Ints

_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)
_ASPECT = 1.4
_MARGIN = 0.8
_ROOM = 7.0


class Layout(NamedTuple):
    discs: Floats
    """Each cluster's x, y and radius."""
    points: Floats
    """Each clip's x and y, cluster by cluster, from the centre outwards."""


def lay_out(centres: Floats, sizes: Ints) -> Layout:
    """Halve the clusters along their main direction, and the map with them, until each has a cell of its own.

    Unlike t-SNE it takes under a second for 100,000 clips and hides no clip behind another. A clip's share of
    its disc is a circle of radius one.
    """
    wanted = np.sqrt(sizes)
    weights = (wanted + _MARGIN) ** 2
    height = (_ROOM * weights.sum() / _ASPECT) ** 0.5
    cells = [(np.arange(len(sizes)), np.zeros(2), np.array([_ASPECT * height, height]))]
    discs = np.empty((len(sizes), 3), np.float32)
    rng = np.random.default_rng(0)
    while cells:
        members, corner, extent = cells.pop()
        if len(members) == 1:
            radius = min(wanted[members[0]], 0.45 * extent.min())
            slack = np.maximum(extent / 2 - radius - _MARGIN, 0)
            discs[members[0]] = *(corner + extent / 2 + 0.7 * slack * rng.uniform(-1, 1, 2)), radius
            continue
        members = members[_along_main_direction(centres[members]).argsort()]
        shares = np.cumsum(weights[members])[:-1] / weights[members].sum()
        cut = int(np.abs(shares - 0.5).argmin())
        step = extent * shares[cut] * (np.arange(2) == extent.argmax())
        cells.append((members[: cut + 1], corner, np.where(step > 0, step, extent)))
        cells.append((members[cut + 1 :], corner + step, extent - step))
    return Layout(discs, _sunflowers(discs, sizes))


def _along_main_direction(vectors: Floats) -> Floats:
    centred = vectors - vectors.mean(axis=0)
    places = centred @ centred[np.einsum("ij,ij->i", centred, centred).argmax()]
    for _ in range(4):  # power iteration; the order need only be rough
        places = centred @ (places / max(np.abs(places).max(), 1e-12) @ centred)
    return np.asarray(places, np.float32)


def _sunflowers(discs: Floats, sizes: Ints) -> Floats:
    x, y, radius = np.repeat(discs, sizes, axis=0).T
    place = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    size = np.repeat(sizes, sizes)
    distance = np.where(size > 1, radius * np.sqrt((place + 0.5) / size), 0)
    angle = place * _GOLDEN_ANGLE
    return np.column_stack([x + distance * np.cos(angle), y + distance * np.sin(angle)]).astype(np.float32)
