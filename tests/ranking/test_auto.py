import numpy as np
import pytest

from benchmarks.ranking import cut, reference
from samevoice.metrics.retrieval import retrieval_scores
from samevoice.ranking import AUTO, CLASSIC, COSINE, rank
from tests.speakers import speakers


def precision(vectors, who, k, recipe=AUTO):
    return retrieval_scores(rank(vectors, k, recipe).neighbours, who).precision


def test_auto_learns_the_channel():
    vectors, who = speakers([12] * 25, noise=1.2, channel=1.0)
    assert precision(vectors, who, 10, COSINE) < 0.5
    assert precision(vectors, who, 10) > 0.9


def test_the_result_is_the_same_on_any_number_of_threads():
    vectors, _ = speakers([8] * 10, noise=1.8, channel=0.5)
    one, three = (rank(vectors, 5, jobs=jobs) for jobs in (1, 3))
    np.testing.assert_array_equal(one.neighbours, three.neighbours)
    np.testing.assert_array_equal(one.scores, three.scores)


def test_a_copy_comes_first_and_misleads_nothing():
    vectors, who = speakers([8] * 12, noise=1.2, channel=0.7)
    doubled = rank(np.concatenate([vectors, vectors]), 15).neighbours
    np.testing.assert_array_equal(doubled[:96, 0], np.arange(96, 192))
    assert retrieval_scores(doubled, np.tile(who, 2)).precision >= precision(vectors, who, 7) - 0.01


def test_wide_vectors_are_projected_without_loss():
    vectors, who = speakers([6] * 10, dimensions=700, noise=1.5)
    assert precision(vectors, who, 5) == 1


def test_real_noisy_speech(shared):
    vectors, who = reference("wild", shared)
    assert precision(vectors, who, 10, COSINE) == pytest.approx(0.538, abs=0.001)
    assert precision(vectors, who, 10, CLASSIC) == pytest.approx(0.697, abs=0.003)
    assert precision(vectors, who, 10) > 0.83


def test_real_clean_speech(shared):
    vectors, who = reference("clean", shared)
    assert precision(vectors, who, 10) >= precision(vectors, who, 10, COSINE)


@pytest.mark.parametrize(
    ("sizes", "k"), [([2] * 95, 1), ([3] * 95, 2), ([5] * 95, 4), ([99] * 5, 10), ([36, 20, 10, 5] + [2, 1] * 40, 5)]
)
def test_auto_beats_cosine_on_thin_cuts_of_real_speech(shared, sizes, k):
    vectors, who = cut(*reference("wild", shared), sizes, seed=1)
    assert precision(vectors, who, k) > precision(vectors, who, k, COSINE)
