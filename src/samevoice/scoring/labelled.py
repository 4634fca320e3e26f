"""Labelled vectors, and the pairs of them that a calibration is fitted on."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

import numpy as np

from samevoice.scoring.voiceprints import Rows
from samevoice.support.arrays import Ints

AS_RECORDED = 0
_MOST_PAIRS = 300_000


@dataclass(frozen=True, eq=False)
class Labels:
    speakers: Ints
    collections: Ints
    """The language or corpus that each speaker came from."""
    scenes: Ints
    """Equal for clips that were put into one room, noise and channel; or AS_RECORDED."""
    spans: Ints
    """Where each starts and ends, on one timeline along which all the files are laid out."""

    def __getitem__(self, rows: Rows) -> "Labels":
        return Labels(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def join(cls, parts: Iterable["Labels"]) -> "Labels":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def pairs(self) -> tuple[Ints, Ints]:
        """Random pairs that share no audio: a third of them of one speaker, and the rest of one collection.

        Impostors of two collections differ in language or equipment, and are too easily told apart.
        """
        rng = np.random.default_rng(0)
        first = rng.integers(len(self.speakers), size=min(_MOST_PAIRS, len(self.speakers) ** 2))
        second = partners(first, self.collections, rng)
        second[::3] = partners(first[::3], self.speakers, rng)
        (start, end), (other_start, other_end) = self.spans[first].T, self.spans[second].T
        apart = (end <= other_start) | (other_end <= start) | (self.speakers[first] != self.speakers[second])
        return first[apart], second[apart]


def partners(rows: Ints, groups: Ints, rng: np.random.Generator) -> Ints:
    """For each row, a random one of its group."""
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    own = groups[rows]
    return np.argsort(groups, kind="stable")[(np.cumsum(sizes) - sizes)[own] + rng.integers(sizes[own])]
