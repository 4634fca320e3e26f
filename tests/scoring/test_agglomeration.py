import numpy as np
import pytest
from scipy.cluster import hierarchy

from samevoice.metrics.clusters import cluster_scores
from samevoice.scoring.agglomeration import agglomerate
from samevoice.scoring.groups import group_members, group_residuals, group_sums
from tests.speakers import speakers


def same_grouping(one, other):
    return cluster_scores(one, other).f == 1


@pytest.mark.parametrize("seed", range(3))
def test_it_is_scipys_average_linkage_with_weights_as_repeats(seed):
    vectors, _ = speakers([9, 30, 1, 4, 16], dimensions=16, noise=1.2, seed=seed)
    weights = np.random.default_rng(seed).integers(1, 5, len(vectors))
    tree = hierarchy.linkage(np.repeat(vectors, weights, axis=0), "average", "cosine")
    sums = vectors * weights[:, None]
    for threshold in (0.1, 0.3, 0.5):
        found = np.repeat(agglomerate(sums, weights, threshold=threshold), weights)
        assert same_grouping(found, hierarchy.fcluster(tree, 1 - threshold, "distance"))
    seven = hierarchy.fcluster(tree, 7, "maxclust")
    assert same_grouping(np.repeat(agglomerate(sums, weights, most=7), weights), seven)
    assert same_grouping(np.repeat(agglomerate(sums, weights, threshold=-1, least=7), weights), seven)


def test_rows_marked_alike_stay_apart_whatever_the_count():
    vectors, _ = speakers([12])
    recordings = np.array([0, 0, 0, 1, 1, 1, 2, 2, 2, -1, -1, -1])
    groups = agglomerate(vectors, most=1, apart=recordings)
    assert 3 <= groups.max() + 1 <= 4
    assert len(set(zip(groups[:9], recordings[:9], strict=True))) == 9


def test_a_linkage_may_depend_on_the_weights():
    def lenient_with_light_groups(products, weights, others):
        return products + 1 / (weights + others)

    weights = np.array([1, 1, 9, 9])
    found = agglomerate(np.diag(weights), weights, threshold=0.4, linkage=lenient_with_light_groups)
    assert found.tolist() == [0, 0, 1, 2]


def test_none_and_one():
    assert agglomerate(np.empty((0, 4)), threshold=0).tolist() == []
    assert agglomerate(np.ones((1, 4)), threshold=0, most=1).tolist() == [0]


@pytest.mark.parametrize("stop", [{"threshold": 0.5}, {"most": 500}])
def test_many_rows_are_joined_cell_by_cell(monkeypatch, stop):
    monkeypatch.setattr("samevoice.scoring.agglomeration.EXACT_UP_TO", 200)
    monkeypatch.setattr("samevoice.scoring.cells._CELL_ROWS", 100)
    vectors, who = speakers([1] * 300 + [2] * 100 + [8] * 100, noise=0.6)
    assert cluster_scores(agglomerate(vectors, **stop), who).f > 0.98


def test_sums_residuals_and_members_of_groups_with_a_gap():
    rows, groups = np.arange(10, dtype=np.float32).reshape(5, 2), np.array([3, 0, 3, 1, 3])
    assert group_sums(rows, groups).tolist() == [[2, 3], [6, 7], [0, 0], [12, 15]]
    assert group_sums(rows[:, 0], groups).tolist() == [2, 6, 0, 12]
    assert group_residuals(rows, groups)[:, 0].tolist() == [-4, 0, 0, 0, 4]
    assert [each.tolist() for each in group_members(groups)] == [[1], [3], [], [0, 2, 4]]
