import numpy as np
import pytest

from benchmarks.ranking import reference
from samevoice.metrics.clusters import cluster_scores, group_sizes
from samevoice.ranking import cluster_vectors
from samevoice.ranking.clustering import Clustering
from samevoice.support.arrays import unit
from tests.speakers import speakers


@pytest.mark.parametrize(
    "sizes",
    [[2], [1, 1], [60], [4, 4, 4], [1] * 40, [2] * 30, [200, 6, 6, 6, 6], [80, 30, 10, 4, 2, 1]],
    ids=["a pair", "two alone", "one speaker", "tiny", "all alone", "pairs", "a host", "uneven"],
)
def test_distinct_voices_are_clustered_in_any_proportions(sizes):
    vectors, who = speakers(sizes, dimensions=192, noise=0.6)
    assert cluster_scores(cluster_vectors(vectors), who).f > 0.99


def test_an_offset_that_all_vectors_share_does_not_make_them_one_voice():
    vectors, who = speakers([12] * 5, dimensions=192, noise=0.6)
    assert cluster_scores(cluster_vectors(unit(vectors + 0.2)), who).f == 1


def test_clusters_are_numbered_by_size_and_unusable_rows_get_none():
    vectors, who = speakers([5, 20, 10], noise=0.5)
    vectors[0] = np.nan
    assert cluster_vectors(vectors).tolist() == [-1, *np.array([2, 0, 1])[who[1:]]]
    assert cluster_vectors(vectors[:2]).tolist() == [-1, 0]


def test_a_few_noisy_voices_with_a_shared_offset_stay_apart(shared):
    vectors, who = reference("wild", shared)
    chosen = (who >= 10) & (who < 15)
    offset = unit(np.random.default_rng(0).standard_normal(192))
    vectors = unit(vectors[chosen] + offset)
    assert cluster_scores(cluster_vectors(vectors), who[chosen] - 10).f > 0.7


def test_random_vectors_stay_apart():
    vectors = unit(np.random.default_rng(0).standard_normal((600, 192)))
    assert cluster_vectors(vectors).max() + 1 > 590


def test_strangers_who_share_a_language_and_a_room_stay_apart():
    vectors, who = speakers([1] * 90 + [2] * 20 + [10] * 5, dimensions=192, noise=0.7)
    room, *languages = unit(np.random.default_rng(1).standard_normal((5, 192)))
    assert (
        cluster_scores(cluster_vectors(unit(vectors + 0.7 * room + 0.4 * np.array(languages)[who % 4])), who).f > 0.97
    )


def test_copies_follow_their_originals():
    vectors, who = speakers([6] * 8 + [1] * 8, dimensions=192, noise=0.9)
    assert cluster_scores(cluster_vectors(np.tile(vectors, (2, 1))), np.tile(who, 2)).f > 0.98


def test_a_given_count_joins_the_smallest_and_splits_the_least_uniform():
    vectors, who = speakers([12, 12, 12, 1], dimensions=192, noise=0.6)
    assert cluster_scores(cluster_vectors(vectors, speakers=3)[who < 3], who[who < 3]).f == 1
    twins = unit(vectors + 3 * np.eye(192)[np.maximum(who, 1)])  # the first two sound alike
    assert cluster_scores(cluster_vectors(twins, speakers=4), who).f == 1
    assert [cluster_vectors(vectors, speakers=count).max() + 1 for count in (1, 9, 37)] == [1, 9, 37]


def test_a_clip_between_two_voices_has_the_least_confidence():
    vectors, who = speakers([10] * 6, dimensions=192, noise=0.7)
    between = unit(vectors[who < 2].mean(axis=0) + 0.06 * np.random.default_rng(0).standard_normal(192))
    *others, last = Clustering.of(np.vstack([vectors, between])).confidence()
    assert last < min(others)


def test_real_noisy_speech_and_its_confidence(shared):
    vectors, who = reference("wild", shared)
    found = Clustering.of(vectors)
    assert cluster_scores(found.labels, who).f > 0.75
    is_right = group_sizes(found.labels * len(who) + who) > group_sizes(found.labels) / 2
    is_sure = found.confidence() > 0.9
    assert is_right[is_sure].mean() > 0.9 > is_right[~is_sure].mean()


def test_real_clean_speech(shared):
    vectors, who = reference("clean", shared)
    assert cluster_scores(cluster_vectors(vectors), who).f > 0.97
