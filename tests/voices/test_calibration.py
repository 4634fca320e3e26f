"""Fitted calibrations keep their promises on speakers that they have not heard."""

import shutil

import numpy as np
import pytest

import samevoice
from samevoice.audio.samples import read_audio
from samevoice.formats.inputs import expand
from samevoice.formats.trial_lists import read_trials
from samevoice.metrics.verification import cllr, eer
from samevoice.scoring import Rule, Scorer, verdicts
from samevoice.scoring.calibration import voiceprints
from samevoice.scoring.fitting import Crops, fit
from samevoice.speakers.scorers import find_calibration
from samevoice.support.arrays import unit
from samevoice.voices import calibrate, measure_speech, verify


def simulated(seed, people=150, clips=12, dimensions=48):
    """Degraded clips are noisier, and lean the same way."""
    rng, speakers = np.random.default_rng(seed), np.repeat(np.arange(people), clips)
    damage = rng.choice([0.2, 1.0], len(speakers))
    noise = rng.standard_normal((len(speakers), dimensions)) * np.linspace(0.5, 2, dimensions) + 0.8
    vectors = unit(rng.standard_normal((people, dimensions))[speakers] + (0.3 + damage[:, None]) * noise)
    measures = np.column_stack([4 + 0 * damage, 3 + 0 * damage, 3 * (1 - damage / 2)]).astype(np.float32)
    starts = np.arange(len(speakers))
    return Crops(vectors, measures, speakers, 0 * speakers, np.column_stack([starts, starts + 1])), damage


def judge(calibration, vectors, measures, first, second, **rule):
    prints = voiceprints(vectors, measures, calibration.projection)
    answers = verdicts(Scorer(calibration), prints[first], prints[second], Rule(**rule))
    return [np.array([getattr(answer, field) for answer in answers]) for field in ("same", "score", "cosine")]


@pytest.mark.parametrize("level", [0.2, 1.0])
def test_the_false_accept_rate_holds_for_clear_and_degraded_clips_alike(level):
    calibration = fit(simulated(0)[0], "simulated", several_sittings=True).calibration
    crops, damage = simulated(1)
    first, second = np.flatnonzero(damage == level)[:400][np.array(np.triu_indices(400, 1))]
    targets = crops.speakers[first] == crops.speakers[second]
    same, scores, cosines = judge(calibration, crops.vectors, crops.measures, first, second)
    assert 0.005 < same[~targets].mean() < 0.02
    assert eer(scores, targets) <= eer(cosines, targets)
    assert cllr(scores, targets) < 1.1 * min(cllr(scores + shift, targets) for shift in (-2, -1, 1, 2)) + 0.02


@pytest.mark.parametrize(("name", "most_eer", "most_misses"), [("clean", 0.022, 0.05), ("wild", 0.17, 0.6)])
def test_the_shipped_calibration_on_real_trials(shared, published, name, most_eer, most_misses):
    recordings = expand(shared / "data" / name / "files.csv")
    vectors = unit(np.load(shared / "reference" / f"campplus-{name}.npy").astype(np.float32))
    kept = recordings[:700]  # all of the clean clips, and a third of the wild ones
    measures = np.array([measure_speech(read_audio(recording.audio)) for recording in kept])
    rows = {recording.name: row for row, recording in enumerate(kept)}
    trials = [
        trial for trial in read_trials(shared / "data" / name / "trials.txt") if trial.a in rows and trial.b in rows
    ]
    first, second, targets = np.array([(rows[a], rows[b], target) for a, b, target in trials]).T
    same, scores, _ = judge(find_calibration(published), vectors[: len(kept)], measures, first, second)
    assert 0.003 < same[targets == 0].mean() < 0.02
    assert 1 - same[targets == 1].mean() < most_misses
    assert eer(scores, targets) < most_eer


def test_the_builtin_model_has_a_calibration_of_its_own(builtin):
    assert find_calibration(builtin).model_identity == builtin.identity


@pytest.fixture(scope="module")
def eight_speakers(voices, tmp_path_factory):
    """Each example voice under two names, and one file that is not audio."""
    folder = tmp_path_factory.mktemp("speakers")
    for number, clip in enumerate(sorted(voices.glob("*.opus"))):
        (folder / str(number // 6)).mkdir(exist_ok=True)
        shutil.copy(clip, folder / str(number // 6))
    (folder / "0" / "broken.wav").write_text("not audio")
    return folder


def test_calibrate_makes_a_model_that_decides(cli, uncalibrated, eight_speakers, voices, tmp_path):
    outcome = cli("calibrate", eight_speakers, "--model", uncalibrated, "-o", tmp_path, "--minutes", "0.001", "--json")
    assert outcome.status == 3
    assert "broken.wav" in outcome.stderr
    assert outcome.json["speakers"] == 8
    calibrated = samevoice.load(tmp_path)
    same, other = (verify(voices / "voice-a-01.opus", voices / f"voice-{x}-02.opus", calibrated) for x in "ab")
    assert same.score > 0 > other.score
    assert other.same is False


def test_calibrate_refuses_before_it_works(uncalibrated, eight_speakers, voices):
    with pytest.raises(samevoice.SameVoiceError, match="8 or more labelled speakers, and this data has 4"):
        calibrate(voices / "labels.csv", uncalibrated)
    with pytest.raises(samevoice.SameVoiceError, match="-o FOLDER"):
        calibrate(eight_speakers, "builtin")
    with pytest.raises(samevoice.SameVoiceError, match="another model"):
        calibrate(eight_speakers, "builtin", output=uncalibrated)
