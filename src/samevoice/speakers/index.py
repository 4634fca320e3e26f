"""The search index: each person's direction in eight bits, scanned in full.

A scan needs no training and no graph, so it misses nobody, and a person can be added, changed or erased at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numkong
import numpy as np
from numpy.typing import NDArray

from samevoice.support.arrays import Floats, Ints
from samevoice.support.parallel import core_count, ordered_map

_FULL_SCALE = 6  # standard deviations of a unit vector's components; larger ones are clipped
_QUERIES_AT_ONCE = 32
_SAMPLE_STRIDE = 64


@dataclass(frozen=True, eq=False)
class PeopleIndex:
    """Never changed once made, so threads may share it."""

    people: Ints
    codes: NDArray[np.int8]

    @classmethod
    def of(cls, people: Ints, directions: Floats) -> "PeopleIndex":
        return cls(people, _quantised(directions))

    @classmethod
    def join(cls, parts: Sequence["PeopleIndex"]) -> "PeopleIndex":
        if not (parts := [part for part in parts if len(part)]):
            return cls(np.empty(0, np.int64), np.empty((0, 0), np.int8))
        return cls(np.concatenate([part.people for part in parts]), np.concatenate([part.codes for part in parts]))

    def __len__(self) -> int:
        return len(self.people)

    def without(self, people: Ints) -> "PeopleIndex":
        kept = ~np.isin(self.people, people)
        return self if kept.all() else PeopleIndex(self.people[kept], self.codes[kept])

    def nearest(self, directions: Floats, count: int) -> Ints:
        """For each direction, the `count` people with the largest inner products, largest first."""
        count, queries = min(count, len(self)), _quantised(directions)
        if len(queries) <= _QUERIES_AT_ONCE:
            return self._nearest(queries, count)
        batches = np.split(queries, range(_QUERIES_AT_ONCE, len(queries), _QUERIES_AT_ONCE))
        return np.concatenate(list(ordered_map(lambda batch: self._nearest(batch, count), batches, core_count())))

    def _nearest(self, queries: NDArray[np.int8], count: int) -> Ints:
        products = np.asarray(numkong.dots_packed(self.codes, numkong.dots_pack(queries, dtype="int8")))
        # The best of a sample set a bar that few rows pass, and only those need sorting.
        sample = products[:: max(1, min(_SAMPLE_STRIDE, len(self) // (8 * count)))]
        bar = np.partition(sample, -count, axis=0)[-count]
        rows, columns = np.divmod(np.flatnonzero(products >= bar), len(queries))
        order = np.lexsort((-products[rows, columns], columns))
        firsts = np.searchsorted(columns[order], np.arange(len(queries)))
        return np.asarray(self.people[rows[order[firsts[:, None] + np.arange(count)]]])


def _quantised(directions: Floats) -> NDArray[np.int8]:
    scale = 127 * directions.shape[1] ** 0.5 / _FULL_SCALE
    return np.ascontiguousarray((directions * scale).round().clip(-127, 127), np.int8)
