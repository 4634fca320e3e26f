import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from samevoice.metrics.clusters import cluster_scores
from samevoice.metrics.retrieval import retrieval_scores
from samevoice.ranking import CLASSIC, COSINE, RankingRecipe, cluster_vectors, rank
from samevoice.ranking.search import Searcher
from samevoice.ranking.steps import Adapt, AsNorm, Centre, Diffuse, Expand, Project, Reciprocal, Vote, Whiten
from samevoice.support.arrays import unit
from tests.speakers import speakers

QUICK_ADAPT = Adapt(chains=2, rounds=1)
STEPS = [Project(3), Centre(), Whiten(), QUICK_ADAPT, AsNorm(), AsNorm(5, 8), Expand(), Diffuse(), Reciprocal()]
RECIPES = st.one_of(
    st.just(RankingRecipe((Centre(30, balanced=True), QUICK_ADAPT, AsNorm(), Diffuse(), Vote()))),
    st.lists(st.sampled_from(STEPS), max_size=4).map(lambda steps: RankingRecipe(tuple(steps))),
)


@pytest.mark.filterwarnings("error")
@given(RECIPES, st.integers(2, 40), st.integers(1, 40), st.integers(1, 50), st.integers(1, 39), st.integers(0, 3))
@example(CLASSIC, 2, 1, 4, 1, 0)
@example(RankingRecipe((Centre(), QUICK_ADAPT, AsNorm(), Diffuse(), Vote())), 30, 1, 4, 29, 0)
def test_any_recipe_gives_full_ordered_lists_of_other_rows(recipe, rows, distinct, dimensions, k, queries):
    random = np.random.default_rng(rows)
    vectors = unit(random.normal(size=(distinct, dimensions)))[random.integers(distinct, size=rows + queries)]
    k = min(k, rows - 1)
    graph = rank(vectors, k, recipe, queries=queries)
    assert graph.neighbours.shape == (queries or rows, k)
    assert np.isfinite(graph.scores).all()
    assert (np.diff(graph.scores) <= 0).all()
    for row, neighbours in enumerate(graph.neighbours.tolist(), rows if queries else 0):
        assert len(set(neighbours) & set(range(rows)) - {row}) == k


def test_identical_vectors_are_one_cluster():
    assert cluster_vectors(unit(np.ones((70, 8)))).tolist() == [0] * 70


def test_cosine_is_plain_cosine():
    vectors, _ = speakers([11] * 100)  # more than one block
    cosines = vectors @ vectors.T - 9 * np.eye(len(vectors))
    graph = rank(vectors, 7, COSINE)
    np.testing.assert_allclose(graph.scores, -np.sort(-cosines)[:, :7], atol=1e-5)
    np.testing.assert_allclose(graph.scores, np.take_along_axis(cosines, graph.neighbours, 1), atol=1e-5)


def test_diffusion_is_its_dense_formula():
    vectors, _ = speakers([10] * 6)
    cosines = vectors @ vectors.T - 9 * np.eye(60)
    links = np.where(cosines >= np.sort(cosines)[:, [-4]], cosines**2, 0)
    expected = vectors
    for _ in range(2):
        expected = 0.4 * vectors + 0.6 * unit((links + links.T) @ expected)
    np.testing.assert_allclose(Diffuse(0.6, 2, 4)(COSINE.start(vectors)).vectors, expected, atol=1e-5)


def test_approximate_search_finds_nearly_all_and_always_the_same(monkeypatch):
    monkeypatch.setattr("samevoice.scoring.cells._CELL_ROWS", 30)  # as small a share as in a large collection
    vectors, _ = speakers([20] * 150, dimensions=62, noise=1.0)
    exact = Searcher("exact").nearest(vectors, 10).neighbours
    one, two = (Searcher("approximate", jobs).nearest(vectors, 10).neighbours for jobs in (1, 2))
    assert 0.93 < (exact[:, :, None] == one[:, None]).any(axis=2).mean() < 1
    np.testing.assert_array_equal(one, two)


def test_retrieval_scores_by_hand():
    who = np.array([0, 0, 0, 1, 1, 2, -1])
    lists = np.array([[1, 2], [3, 0], [-1, -1], [4, 6], [0, 1], [6, 0], [5, 4]])
    scores = retrieval_scores(lists, who)
    assert (scores.queries, scores.precision) == (6, pytest.approx(4 / 12))
    assert scores.mean_average_precision == pytest.approx((1 + 0.25 + 0 + 1 + 0) / 5)


def test_cluster_scores_by_hand():
    scores = cluster_scores(np.array([0, 0, 0, -1, -1, 0]), np.array([0, 0, 1, 1, 1, -1]))
    assert (scores.clips, scores.clusters, scores.speakers) == (5, 3, 2)
    assert scores.precision == pytest.approx((2 / 3 + 2 / 3 + 1 / 3 + 1 + 1) / 5)
    assert scores.recall == pytest.approx((1 + 1 + 1 / 3 + 1 / 3 + 1 / 3) / 5)


@pytest.mark.parametrize("distinct", [1, 2400])
def test_approximate_search_gives_queries_full_lists_from_the_rest(monkeypatch, distinct):
    monkeypatch.setattr("samevoice.scoring.cells._CELL_ROWS", 30)  # fewer than the neighbours asked for
    vectors = speakers([20] * 120, dimensions=24)[0][np.arange(2400) % distinct]
    exact, found = (Searcher(method).nearest(vectors, 40, queries=1100) for method in ("exact", "approximate"))
    assert all(len(set(row) & set(range(1300))) == 40 for row in found.neighbours.tolist())
    np.testing.assert_allclose(found.scores[:, :3], exact.scores[:, :3], atol=0.05)
