"""Places on the map: a disc for each cluster, like voices near one another, typical clips at a disc's centre."""

from typing import NamedTuple

import numpy as np

from samevoice.support.arrays import Floats, Ints

_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)
_ASPECT = 1.4
_MARGIN = 1.3
_ROOM = 1.6
_JITTER = 0.4


class Layout(NamedTuple):
    discs: Floats
    """Each cluster's x, y and radius."""
    points: Floats
    """Each clip's x and y, cluster by cluster, from the centre outwards."""


def lay_out(centres: Floats, sizes: Ints) -> Layout:
    """A clip's share of its disc is a circle of radius one. Unlike t-SNE, this is quick and hides no clip."""
    radii = np.sqrt(sizes).astype(np.float32)
    widths = 2 * (radii + _MARGIN)
    corners, extents = _cells(centres, widths)
    stretch = (widths / extents.min(axis=1)).max()  # so that the tightest cell holds its disc
    slack = stretch * extents - widths[:, None]
    jitter = np.random.default_rng(0).uniform(-_JITTER, _JITTER, slack.shape)
    discs = np.column_stack([stretch * (corners + extents / 2) + jitter * slack, radii]).astype(np.float32)
    return Layout(discs, _sunflowers(discs, sizes))


def _cells(centres: Floats, widths: Floats) -> tuple[Floats, Floats]:
    """Halve the clusters along their main direction, and the map with them, until each has a cell of its own."""
    corners, extents = np.zeros((2, len(widths), 2), np.float32)
    extents[:] = np.array([_ASPECT, 1]) * (_ROOM * np.square(widths).sum() / _ASPECT) ** 0.5
    groups = [np.arange(len(widths))]
    while groups:
        if len(members := groups.pop()) == 1:
            continue
        members = members[_along_main_direction(centres[members]).argsort()]
        areas = np.cumsum(np.square(widths[members]))
        cut = int(np.abs(areas[:-1] - areas[-1] / 2).argmin())
        first, second = members[: cut + 1], members[cut + 1 :]
        axis = extents[members[0]].argmax()
        length = extents[members[0], axis]
        needs = np.array([widths[first].max(), widths[second].max()])
        needs *= min(1, length / needs.sum())
        split = np.clip(length * areas[cut] / areas[-1], needs[0], length - needs[1])
        extents[first, axis], extents[second, axis] = split, length - split
        corners[second, axis] += split
        groups += [first, second]
    return corners, extents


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
