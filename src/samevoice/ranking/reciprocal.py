"""The k-reciprocal encoding of Zhong, Zheng, Cao and Li (2017), with sparse matrices."""

import numpy as np

from samevoice.ranking.graph import Sparse, adjacency, pair_dots, rows_adding_to_one, with_self
from samevoice.support.arrays import Floats, Ints


def encode(vectors: Floats, neighbours: Ints, k1: int, k2: int) -> Sparse:
    """A row for each clip: weights, adding up to one, on the clips that are near it and have it near them."""
    ranked = with_self(neighbours)
    wide, narrow = _mutual(ranked[:, : k1 + 1]), _mutual(ranked[:, : round(k1 / 2) + 1])
    # A member brings its own narrow set along if over two thirds of that are members already.
    trusted = (wide @ narrow).multiply(wide).tocsr()
    trusted.data = (3 * trusted.data > 2 * narrow.sum(axis=1)[trusted.indices]).astype(np.float32)
    trusted.eliminate_zeros()
    members = (wide + trusted @ narrow).tocoo()
    members.data = np.exp(pair_dots(vectors, members.row, vectors, members.col) - 1)
    encoding = rows_adding_to_one(adjacency(ranked[:, :k2])) @ rows_adding_to_one(members)
    encoding.sort_indices()
    return encoding


def _mutual(ranked: Ints) -> Sparse:
    links = adjacency(ranked)
    return links.multiply(links.T).tocsr()
