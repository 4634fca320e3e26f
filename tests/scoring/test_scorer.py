"""The scorer keeps its promises on made-up people whom its calibration has not heard."""

import math

import numpy as np
import pytest

from samevoice.metrics.verification import cllr, eer, min_cllr
from samevoice.scoring import Clips, Quality, Rule, Scorer, compare, in_words, verdicts
from samevoice.scoring.fitting import fit
from samevoice.scoring.labelled import AS_RECORDED, Labels
from samevoice.support.arrays import unit

DIMENSIONS = 96


def simulated(seed, people, each, room=0.0, damages=(0.2, 1.0)):
    """Degraded clips are noisier, and lean the same way. `room` is the strength of what all clips share."""
    rng, speakers = np.random.default_rng(seed), np.repeat(np.arange(people), each)
    damage = rng.choice(damages, len(speakers))
    noise = rng.standard_normal((len(speakers), DIMENSIONS)) * np.linspace(0.5, 1.5, DIMENSIONS) + 0.4
    voices = rng.standard_normal((people, DIMENSIONS))[speakers] + room * rng.standard_normal(DIMENSIONS)
    quality = Quality.of(np.column_stack([4 + 0 * damage, 3 + 0 * damage, 3 * (1 - damage / 2)]))
    return Clips(unit(voices + (0.6 + damage[:, None]) * noise), quality), speakers


@pytest.fixture(scope="module")
def calibration():
    clips, speakers = simulated(0, people=100, each=10)
    starts = np.arange(len(speakers))
    scenes = np.where(clips.quality.clarity > 0.7, AS_RECORDED, 1 + starts % 50)
    labels = Labels(speakers, 0 * speakers, scenes, np.column_stack([starts, starts + 1]))
    return fit(clips, labels, "simulated", several_sessions=True).calibration


def all_pairs(scorer, clips, speakers):
    """Each pair's score, decision and truth."""
    first, second = np.triu_indices(len(clips), 1)
    prints = scorer.voiceprints(clips)
    found = compare(scorer, prints[first], prints[second], Rule())
    return found.figures, np.array(found.decisions()), speakers[first] == speakers[second]


def adapted_to_all_pairs(scorer, clips):
    return scorer.adapted(clips, pairs=np.triu_indices(len(clips), 1))


def test_a_pair_alone_allows_for_a_shared_room(calibration):
    _, same, truth = all_pairs(Scorer(calibration), *simulated(1, 30, 8, room=0.4))
    assert same[~truth].mean() < 0.02
    assert same[truth].mean() > 0.4


@pytest.mark.parametrize("room", [0, 0.4, 0.7])
@pytest.mark.parametrize("damage", [0.2, 1.0])
def test_a_collection_gets_the_stated_rate_whatever_it_shares(calibration, room, damage):
    clips, speakers = simulated(2, 30, 8, room, damages=[damage])
    scores, same, truth = all_pairs(adapted_to_all_pairs(Scorer(calibration), clips), clips, speakers)
    cosines, *_ = all_pairs(Scorer(None), clips, speakers)
    assert same[~truth].mean() < 0.02
    assert same[~truth].mean() > 0.003 or same[truth].mean() > 0.98
    assert eer(scores, truth) < eer(cosines, truth) + 0.005
    assert cllr(scores, truth) < min_cllr(scores, truth) + 0.15


@pytest.mark.parametrize("others", [0, 2])
def test_a_collection_of_mostly_one_person_leans_on_the_calibration(calibration, others):
    clips, speakers = simulated(3, 3, 60, damages=[0.2])
    rows = [*range(60), *[60, 120][:others]]
    _, same, truth = all_pairs(adapted_to_all_pairs(Scorer(calibration), clips[rows]), clips[rows], speakers[rows])
    assert same[truth].mean() > 0.95
    assert not same[~truth].any()


def test_a_model_without_a_calibration_decides_once_there_are_enough_people():
    clips, speakers = simulated(4, 30, 8, room=1.0, damages=[0.2])
    assert not Scorer(None).adapted(clips[:24], people=speakers[:24]).decides
    scorer = adapted_to_all_pairs(Scorer(None), clips)
    _, same, truth = all_pairs(scorer, clips, speakers)
    assert same[~truth].mean() < 0.02
    assert same[truth].mean() > 0.9

    prints = scorer.voiceprints(clips)
    [verdict] = verdicts(scorer, prints[:1], prints[1:2], Rule(threshold=0.99))
    assert (verdict.same, verdict.score) == (False, None), "its threshold is still a cosine"


@pytest.mark.parametrize("is_calibrated", [True, False])
def test_a_saved_scorer_scores_a_new_clip_the_same(calibration, is_calibrated):
    clips, _ = simulated(5, 20, 5)
    scorer = Scorer(calibration if is_calibrated else None).adapted(clips[:90])
    tables = [
        each.score_table(each.voiceprints(clips[90:]), each.voiceprints(clips))
        for each in (scorer, Scorer.from_bytes(scorer.to_bytes()))
    ]
    np.testing.assert_array_equal(*tables)
    assert Scorer.from_bytes(scorer.to_bytes()).is_calibrated == is_calibrated


@pytest.mark.parametrize("rows", [[0], [0, 0], [0] * 20, [0, 5], [0, 0, 5, 5], list(range(0, 100, 5))])
@pytest.mark.parametrize("is_calibrated", [True, False])
def test_tiny_and_repeated_collections_give_finite_scores(calibration, rows, is_calibrated):
    clips, _ = simulated(6, 20, 5)
    scorer = Scorer(calibration if is_calibrated else None).adapted(clips[rows])
    assert np.isfinite(scorer.score_table(scorer.voiceprints(clips), scorer.voiceprints(clips))).all()


@pytest.mark.parametrize("false_accept", [0.2, 0.01, 1e-4])
def test_words_decision_and_probability_agree(calibration, false_accept):
    clips, _ = simulated(7, 10, 6)
    scorer = Scorer(calibration)
    prints, (first, second) = scorer.voiceprints(clips), np.triu_indices(len(clips), 1)
    for verdict in verdicts(scorer, prints[first], prints[second], Rule(false_accept)):
        assert verdict.same == (verdict.answer == "same")
        assert (verdict.probability < 0.5) == (verdict.answer == "different") == ("different" in verdict.words)
        assert ("weak" in verdict.words) == (verdict.answer == "unsure" or 1 / 11 < verdict.probability < 10 / 11)


def test_words_follow_the_likelihood_ratio():
    assert in_words(math.log(3)) == "perhaps the same person, on weak evidence"
    assert in_words(math.log(30)) == "likely the same person"
    assert in_words(-math.log(300)) == "very likely different people"
