"""Sums over groups of rows."""

import numpy as np

from samevoice.support.arrays import Floats, Ints


def group_sums(rows: Floats, groups: Ints) -> Floats:
    """The sum of the rows of each group, where groups are numbered from 0."""
    sums = np.zeros((groups.max() + 1, *rows.shape[1:]), np.float32)
    np.add.at(sums, groups, rows)
    return sums
