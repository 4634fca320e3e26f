"""Fitted calibrations keep their promises on speakers that they have not heard."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import samevoice
from samevoice.audio.samples import read_audio
from samevoice.formats.inputs import expand
from samevoice.formats.trial_lists import read_trials
from samevoice.metrics.verification import eer
from samevoice.scoring import Clips, Quality, Rule, compare
from samevoice.speakers.scorers import find_calibration, scorer_for
from samevoice.support.arrays import unit
from samevoice.support.versions import to_json
from samevoice.voices import calibrate, measure_speech, verify


@pytest.fixture(scope="module")
def chamber(shared, campplus):
    """Ten actors in one room, who are far more alike than most strangers: their folder, model and vectors."""
    folder, embedder = shared / "data" / "real" / "chamber", samevoice.load(campplus)
    return folder, embedder, embedder.embed_speech(folder / "files.csv")


def test_a_trial_list_of_real_recordings_keeps_the_rate(chamber, tmp_path):
    folder, embedder, _ = chamber
    samevoice.verify_trials(folder / "trials.txt", embedder, output=tmp_path / "scores.txt")
    errors = samevoice.evaluate_verification(tmp_path / "scores.txt", folder / "trials.txt")
    assert 0.003 < errors.false_accepts < 0.02
    assert errors.eer < 0.10
    assert errors.cllr < errors.min_cllr + 0.1


def test_a_trial_lists_labels_change_no_score(chamber, tmp_path):
    folder, embedder, _ = chamber
    lines = (folder / "trials.txt").read_text().splitlines()[:3000]
    (tmp_path / "labelled.txt").write_text("\n".join(lines))
    (tmp_path / "bare.txt").write_text("\n".join(line[2:] for line in lines))
    results = [samevoice.verify_trials(tmp_path / name, embedder, root=folder) for name in ("labelled.txt", "bare.txt")]
    assert results[0].trials == results[1].trials


def test_pairs_alone_of_real_recordings_keep_the_rate(chamber):
    folder, embedder, embedded = chamber
    rows = {path: row for row, path in enumerate(embedded.paths) if embedded.usable[row]}
    trials = [trial for trial in read_trials(folder / "trials.txt") if trial.a in rows and trial.b in rows]
    first, second, targets = np.array([(rows[a], rows[b], target) for a, b, target in trials]).T
    scorer = scorer_for(embedder)
    prints = scorer.voiceprints(embedded.clips)
    same = np.array(compare(scorer, prints[first], prints[second], Rule()).decisions())
    assert same[targets == 0].mean() < 0.03
    assert same[targets == 1].mean() > 0.5


@pytest.mark.parametrize(
    ("name", "most_eer", "most_misses"), [("clean", 0.022, 0.05), ("wild", 0.17, 0.6)], ids=["clean", "wild"]
)
def test_the_shipped_calibration_on_the_authors_vectors(shared, published, name, most_eer, most_misses):
    recordings = expand(shared / "data" / name / "files.csv")[:700]  # all of the clean clips, and a third of the wild
    vectors = unit(np.load(shared / "reference" / f"campplus-{name}.npy").astype(np.float32))[:700]
    clips = Clips(vectors, Quality.stack(measure_speech(read_audio(recording.audio)) for recording in recordings))
    rows = {recording.name: row for row, recording in enumerate(recordings)}
    trials = [each for each in read_trials(shared / "data" / name / "trials.txt") if each.a in rows and each.b in rows]
    first, second, targets = np.array([(rows[a], rows[b], target) for a, b, target in trials]).T
    scorer = scorer_for(published).adapted(clips, pairs=(first, second))
    found = compare(scorer, scorer.voiceprints(clips[first]), scorer.voiceprints(clips[second]), Rule())
    same = np.array(found.decisions())
    assert 0.003 < same[targets == 0].mean() < 0.02
    assert 1 - same[targets == 1].mean() < most_misses
    assert eer(found.scores, targets) < most_eer


def test_a_calibration_of_version_1_opens_whole_and_decides(builtin, voices, tmp_path):
    released = Path(__file__).parents[1] / "released" / "builtin-calibration.json"
    folder = shutil.copytree(builtin.models[0].folder, tmp_path / "model")
    shutil.copy(released, folder / "calibration.json")
    model = samevoice.load(folder)
    assert json.loads(to_json(find_calibration(model))).items() >= json.loads(released.read_text()).items()
    same, other = (verify(voices / "voice-a-01.opus", voices / f"voice-{x}-02.opus", model) for x in "ab")
    assert (same.same, other.same) == (True, False)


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
