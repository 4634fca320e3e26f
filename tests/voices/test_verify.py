"""verify, for a pair and for a list."""

import math
import shutil

import numpy as np
import pytest

import samevoice
from samevoice.audio.samples import read_audio
from samevoice.augment import effects
from samevoice.voices import measure_speech, verify

TIME = np.arange(64_000) / 16_000
HISS = np.random.default_rng(0).normal(0, 0.1, len(TIME))
NOT_SPEECH = {
    "silence": 0 * TIME,
    "tone": 0.3 * np.sin(2 * np.pi * 440 * TIME),
    "beeps": 0.3 * np.sin(2 * np.pi * 1000 * TIME) * (TIME % 0.5 < 0.25),
    "sweep": 0.3 * np.sin(2 * np.pi * (100 + 400 * TIME) * TIME),
    "buzz": 0.3 * (120 * TIME % 1 - 0.5),
    "hiss": HISS,
    "rumble": np.cumsum(HISS) / 100,
    "throbbing hiss": HISS * (1.1 + np.sin(2 * np.pi * 4 * TIME)),
    "hiss after silence": HISS * (TIME > 1),
}


@pytest.mark.parametrize("kind", NOT_SPEECH)
def test_other_sounds_get_no_score(builtin, voices, kind):
    with pytest.raises(samevoice.AudioError, match="second recording: no speech"):
        verify(voices / "voice-a-01.opus", (NOT_SPEECH[kind], 16_000), builtin)


def test_measures_follow_the_amount_of_speech_and_the_noise(voices):
    spoken = read_audio(voices / "voice-b-01.opus")
    plain = measure_speech(spoken)
    paused = measure_speech(np.concatenate([spoken, np.tile(HISS / 100, 5)], dtype=np.float32))
    noisy = measure_speech(effects.mix(spoken, np.resize(HISS, len(spoken)).astype(np.float32), snr_db=5))
    assert paused.speech_seconds == pytest.approx(plain.speech_seconds, rel=0.3)
    assert noisy.has_speech
    assert noisy.clarity < plain.clarity - 0.15
    assert np.array(measure_speech(spoken / 50)) == pytest.approx(np.array(plain), rel=0.02)


def test_real_voices_are_told_apart(published, real_clips):
    (a, again, *_), (other, *_), _ = real_clips
    same, different = verify(a, again, published), verify(a.read_bytes(), other, published)
    assert (same.same, different.same) == (True, False)
    assert same.score > 0 > different.score
    assert same.probability == pytest.approx(1 / (1 + math.exp(-same.score)))
    assert verify(again, a, published).score == pytest.approx(same.score, abs=1e-3)


def test_the_rule_moves_only_the_decision(builtin, voices):
    pair = voices / "voice-a-01.opus", voices / "voice-a-02.opus"
    loose, usual, strict = (verify(*pair, builtin, false_accept=rate) for rate in (0.2, 0.01, 1e-6))
    assert loose.threshold < usual.threshold < strict.threshold
    assert loose.score == strict.score
    assert verify(*pair, builtin, threshold=usual.score - 0.1).same
    assert not verify(*pair, builtin, threshold=usual.score + 0.1).same


@pytest.mark.parametrize(
    "arguments", [["--false-accept", "5"], ["--threshold", "nan"], ["--threshold", "1", "--false-accept", "0.1"], ["c"]]
)
def test_wrong_usage(cli, arguments):
    assert cli("verify", "a", "b", "--model", "builtin", *arguments).status == 2


def test_a_model_never_borrows_a_calibration(cli, builtin, uncalibrated, voices, tmp_path):
    folder = shutil.copytree(uncalibrated, tmp_path / "model")
    shutil.copy(builtin.models[0].folder / "calibration.json", folder)
    command = ["verify", voices / "voice-a-01.opus", voices / "voice-a-02.opus", "--model", folder, "--json"]
    outcome = cli(*command)
    assert outcome.json["same"] is outcome.json["score"] is outcome.json["probability"] is None
    assert "samevoice calibrate" in outcome.stderr
    assert cli(*command, "--threshold", outcome.json["cosine"] - 0.01).json["same"] is True

    (folder / "calibration.json").write_text('{"format_version": 99}')
    assert "newer samevoice" in cli(*command).stderr


def test_a_cohort_gives_decisions_to_a_model_without_a_calibration(cli, uncalibrated, shared):
    folder = shared / "data" / "clean"
    rows = [line.split(",")[:2] for line in (folder / "labels.csv").read_text().split()[1:]]
    own = [folder / path for path, speaker in rows if speaker == rows[0][1]]
    others = [folder / path for path, speaker in rows if speaker != rows[0][1]][:60]
    cohort = [argument for path in others[1:] for argument in ("--cohort", path)]
    same, different = (
        cli("verify", own[0], clip, "--model", uncalibrated, "--json", *cohort).json for clip in (own[1], others[0])
    )
    assert (same["answer"], different["same"]) == ("same", False)
    assert same["score"] > different["score"]


def test_the_command_says_the_answer_and_its_strength(cli, voices):
    outcome = cli("verify", voices / "voice-a-01.opus", voices / "voice-a-02.opus", "--model", "builtin")
    figures, words = outcome.stdout.splitlines()
    assert figures.startswith("same: score")
    assert "the same person" in words


def test_trials_keep_their_order_and_match_single_answers(cli, builtin, voices, tmp_path):
    a, b, c = "voice-a-01.opus", "voice-a-02.opus", "voice-b-01.opus"
    (trials := tmp_path / "trials.txt").write_text(f"1 {a} {b}\n0 {a} gone.wav\n0 {c} {a}\n")
    command = ["verify", "--trials", trials, "--root", voices, "--model", "builtin", "--precision", "exact", "-o"]
    outcome = cli(*command, tmp_path / "scores.txt")
    first, skipped, last = (line.split() for line in (tmp_path / "scores.txt").read_text().splitlines())
    assert outcome.status == 3
    assert "gone.wav" in outcome.stderr
    assert skipped == [a, "gone.wav", "nan", "0"]
    for left, right, score, same in (first, last):
        single = verify(voices / left, voices / right, builtin)
        # Two people move the calibration only a little.
        assert (float(score), int(same)) == (pytest.approx(single.score, abs=0.5), single.same)
    assert cli(*command, trials).status == 2


def test_kaldi_trials_name_the_utterances_of_a_wav_scp(builtin, voices, tmp_path):
    (tmp_path / "wav.scp").write_text(f"one {voices}/voice-a-01.opus\ntwo {voices}/voice-a-02.opus\n")
    (tmp_path / "trials").write_text("one two target\n")
    (trial,) = samevoice.voices.verify_trials(tmp_path / "trials", builtin).trials
    single = verify(voices / "voice-a-01.opus", voices / "voice-a-02.opus", builtin)
    assert trial[:3] == ("one", "two", pytest.approx(single.score, abs=1e-3))
