"""Error rates against scikit-learn's, and `evaluate verification`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.metrics import log_loss, roc_curve

from samevoice.metrics.verification import cllr, eer, min_dcf
from samevoice.support.errors import InputError


@given(seed=st.integers(0, 1000), size=st.integers(4, 500), decimals=st.integers(0, 6), prior=st.floats(0.001, 0.9))
def test_metrics_match_an_independent_implementation(seed, size, decimals, prior):
    targets = np.arange(size) % 3 == 0
    scores = (np.random.default_rng(seed).normal(size=size) + 1.5 * targets).round(decimals)  # with ties
    false_accepts, hits, _ = roc_curve(targets, scores, drop_intermediate=False)
    steps = np.arange(len(hits))
    crossing = brentq(lambda step: np.interp(step, steps, false_accepts + hits) - 1, 0, steps[-1])
    costs = (prior * (1 - hits) + (1 - prior) * false_accepts) / min(prior, 1 - prior)
    weights = np.where(targets, 1 / targets.sum(), 1 / (~targets).sum())

    assert eer(scores, targets) == pytest.approx(np.interp(crossing, steps, false_accepts), abs=1e-9)
    assert min_dcf(scores, targets, prior) == pytest.approx(costs.min())
    assert cllr(scores, targets) == pytest.approx(log_loss(targets, expit(scores), sample_weight=weights) / np.log(2))


def test_the_extremes():
    assert eer([3, 2, 1, 0], [1, 1, 0, 0]) == 0
    assert eer([0, 0, 0, 0], [1, 1, 0, 0]) == 0.5
    assert cllr([0, 0], [1, 0]) == min_dcf([0, 0], [1, 0]) == 1
    with pytest.raises(InputError, match="both"):
        eer([1, 2], [1, 1])


@pytest.fixture
def labels(tmp_path):
    (path := tmp_path / "trials.txt").write_text("1 a b\n1 a c\n0 a d\n0 a e\n0 a f\n")
    return path


def test_evaluate_joins_by_pair_and_leaves_skipped_trials_out(cli, tmp_path, labels):
    (scores := tmp_path / "scores.txt").write_text("a f nan 0\na e -4 0\na d 2 1\na c 1 0\na b 5 1\n")
    result = cli("evaluate", "verification", scores, "--labels", labels, "--det", tmp_path / "det.png", "--json").json
    assert result.pop("min_cllr") == pytest.approx(0.5, abs=1e-4)
    assert result == pytest.approx(
        {"trials": 4, "skipped": 1, "eer": 0.5, "min_dcf": 0.5, "cllr": 0.8891, "false_accepts": 0.5, "misses": 0.5},
        abs=1e-4,
    )
    assert (tmp_path / "det.png").read_bytes().startswith(b"\x89PNG")


def test_another_tools_cosines_have_no_cllr_and_no_decisions(cli, tmp_path, labels):
    (scores := tmp_path / "scores.txt").write_text("a b 0.9\na c 1\na d 0\na e 0.2\na f 0.1\n")
    result = cli("evaluate", "verification", scores, "--labels", labels, "--json").json
    assert (result["eer"], result["cllr"], result["false_accepts"]) == (0, None, None)


def test_a_missing_score_is_named(cli, tmp_path, labels):
    (scores := tmp_path / "scores.txt").write_text("a b 0.9\n")
    outcome = cli("evaluate", "verification", scores, "--labels", labels)
    assert outcome.status == 1
    assert "no score for the trial a c" in outcome.stderr
