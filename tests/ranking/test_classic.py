"""The sparse `classic` against the published recipe written out with dense matrices and loops."""

import numpy as np
import pytest

from samevoice.ranking import CLASSIC, rank
from tests.speakers import speakers


def normalised(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def others_by_cosine(vectors):
    cosines = vectors @ vectors.T
    return cosines, np.argsort(-cosines + 9 * np.eye(len(vectors)), axis=1)[:, :-1]


def dense_classic(vectors, k):
    rows = range(len(vectors))
    centred = vectors.astype(float) - vectors.mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(centred.T, bias=True))
    white = normalised(centred @ axes @ np.diag((variances + 1e-5) ** -0.5) @ axes.T)

    cosines, order = others_by_cosine(white)
    cohorts = np.take_along_axis(cosines, order[:, :200], 1)
    z = (cosines - cohorts.mean(axis=1, keepdims=True)) / cohorts.std(axis=1, keepdims=True)
    as_norm = (z + z.T) / 2
    best = [sorted(order[row, :50], key=lambda other: -as_norm[row, other])[:10] for row in rows]
    expanded = normalised(white + white[best].sum(axis=1))

    cosines, order = others_by_cosine(expanded)
    ranked = np.column_stack([rows, order])

    def reciprocal(row, size):
        return {other for other in ranked[row, : size + 1] if row in ranked[other, : size + 1]}

    wide, narrow = ([reciprocal(row, size) for row in rows] for size in (20, 10))
    encoding = np.zeros_like(cosines)
    for row in rows:
        joining = [narrow[other] for other in wide[row] if len(narrow[other] & wide[row]) > 2 / 3 * len(narrow[other])]
        members = list(wide[row].union(*joining))
        weights = np.exp(cosines[row, members] - 1)
        encoding[row, members] = weights / weights.sum()
    encoding = encoding[ranked[:, :6]].mean(axis=1)

    candidates = order[:, :50]
    pairs = encoding[:, None], encoding[candidates]
    jaccard = 1 - np.minimum(*pairs).sum(axis=2) / np.maximum(*pairs).sum(axis=2)
    distances = 0.7 * jaccard + 0.3 * (1 - np.take_along_axis(cosines, candidates, 1))
    top = np.argsort(distances, axis=1)[:, :k]
    return np.take_along_axis(candidates, top, 1), np.take_along_axis(distances, top, 1)


@pytest.mark.parametrize("sizes", [[12] * 25, [30, 20, 10, 5, 5, 3, 1]])
def test_classic_is_the_dense_recipe(sizes):
    vectors, _ = speakers(sizes, dimensions=32, noise=1.3, channel=0.5)
    neighbours, distances = dense_classic(vectors, 10)
    graph = rank(vectors, 10, CLASSIC)
    np.testing.assert_allclose(1 - graph.scores, distances, atol=1e-4)
    assert (graph.neighbours == neighbours).mean() > 0.98  # clips with the same expansion tie
