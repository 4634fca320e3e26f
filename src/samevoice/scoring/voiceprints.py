"""Clips as the model gave them, and voiceprints as the scorer compares them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from samevoice.scoring.quality import Quality
from samevoice.support.arrays import Bools, Floats, Ints

Rows = Ints | Bools | list[int] | slice


@dataclass(frozen=True, eq=False)
class Clips:
    """A row for each clip, or for one speaker's speech in one recording. This is what is stored."""

    vectors: Floats
    """The model's own unit vectors."""
    quality: Quality

    @classmethod
    def join(cls, parts: Iterable["Clips"]) -> "Clips":
        vectors, qualities = zip(*((part.vectors, part.quality) for part in parts), strict=True)
        return cls(np.concatenate(vectors), Quality.of(np.concatenate(qualities)))

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, rows: Rows) -> "Clips":
        return Clips(self.vectors[rows], self.quality[rows])


@dataclass(frozen=True, eq=False)
class Voiceprints:
    """A row for each clip, or for each person's clips together. Only the scorer that made them can compare them."""

    vectors: Floats
    """The model's own unit vectors."""
    directions: Floats
    """Of length one or a little less, in which noise, rooms and channels count for less.

    Their inner product is the similarity, with which scores rise.
    """
    terms: Floats
    """What else the scorer needs to know of each, such as how reliable it is."""

    @classmethod
    def join(cls, parts: Iterable["Voiceprints"]) -> "Voiceprints":
        columns = zip(*((part.vectors, part.directions, part.terms) for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, rows: Rows) -> "Voiceprints":
        return Voiceprints(self.vectors[rows], self.directions[rows], self.terms[rows])
