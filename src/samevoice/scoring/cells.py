"""Overlapping cells of similar rows, so that a large set can be compared cell by cell rather than pair by pair."""

import numpy as np

from samevoice.scoring.groups import group_members, group_sums, sample_rows
from samevoice.support.arrays import Floats, Ints, unit

_CELL_ROWS = 600  # on average
_LARGEST_CELL_ROWS = 4096
_MOST_CELLS = 4096
_TRAINING_ROWS_A_CELL = 40
_KMEANS_ROUNDS = 6
_BLOCK_ROWS = 1024


def overlapping_cells(vectors: Floats, cells_each: int) -> list[Ints]:
    """The rows of each cell. A row is in those of its nearest centres, which spherical k-means finds."""
    count = int(np.clip(len(vectors) * cells_each // _CELL_ROWS, cells_each, _MOST_CELLS))
    sample = vectors[sample_rows(len(vectors), _TRAINING_ROWS_A_CELL * count)]
    mean = sample.mean(axis=0)
    sample = unit(sample - mean)
    centres = sample[sample_rows(len(sample), count)]
    for _ in range(_KMEANS_ROUNDS):
        sums = group_sums(sample, _nearest_centres(sample, centres, 1)[:, 0])
        centres[: len(sums)] = unit(sums)
    chosen = _nearest_centres(vectors, centres, cells_each, mean)
    cells = [places // cells_each for places in group_members(chosen.ravel()) if len(places)]
    return [part for rows in cells for part in np.array_split(rows, -(-len(rows) // _LARGEST_CELL_ROWS))]


def _nearest_centres(vectors: Floats, centres: Floats, count: int, origin: Floats | float = 0) -> Ints:
    chosen = np.empty((len(vectors), count), np.int64)
    for start in range(0, len(vectors), _BLOCK_ROWS):
        scores = (vectors[start : start + _BLOCK_ROWS] - origin) @ centres.T
        for place in range(count):
            chosen[start : start + _BLOCK_ROWS, place] = best = scores.argmax(axis=1)
            scores[np.arange(len(scores)), best] = -np.inf
    return chosen
