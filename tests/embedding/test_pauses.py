from dataclasses import replace

import numpy as np
import pytest
import soundfile

import samevoice
from samevoice.audio.samples import read_audio
from samevoice.augment import effects, synthetic
from samevoice.embedding.pauses import without_pauses
from samevoice.models.catalog import ENSEMBLES
from samevoice.models.resolve import resolve
from tests.standins import standin_model

RATE = 16000


@pytest.fixture(scope="module")
def model():
    return samevoice.load("builtin", precision="exact")


@pytest.fixture(scope="module")
def spoken(voices):
    return read_audio(voices / "voice-b-01.opus")


def hiss(seconds, level):
    return np.random.default_rng(0).normal(0, level, int(seconds * RATE)).astype(np.float32)


@pytest.mark.parametrize("level", [0, 1e-3])
@pytest.mark.parametrize("gain", [1, 0.05])
def test_pauses_are_cut_at_any_loudness(spoken, level, gain):
    paused = gain * np.concatenate([hiss(3, level), spoken, hiss(4, level), spoken, hiss(2, level)])
    kept = without_pauses(paused)
    assert len(kept) < 2 * len(spoken) + RATE
    assert np.square(kept).sum() > 0.999 * np.square(paused).sum()


@pytest.mark.parametrize("snr_db", [-3, 10])
def test_speech_in_loud_noise_is_not_cut(spoken, snr_db):
    noisy = effects.mix(spoken, hiss(30, 1)[: len(spoken)], snr_db)
    np.testing.assert_array_equal(without_pauses(noisy), noisy)


def test_vector_is_of_the_speech_unless_the_whole_is_asked_for(model, spoken):
    paused = np.concatenate([hiss(8, 1e-3), spoken, hiss(8, 1e-3)])
    plain, every_sample = model.embed_samples([spoken, paused])
    default, whole = (model.embed((paused, RATE), whole=whole) for whole in (False, True))
    assert default.vectors[0] @ plain > 0.97 > every_sample @ plain
    np.testing.assert_allclose(whole.vectors[0], every_sample, atol=1e-6)
    np.testing.assert_array_equal(default.quality, whole.quality)
    assert (default.seconds, default.model_identity) == (whole.seconds, whole.model_identity)


@pytest.mark.parametrize("gain", [1, 0.003])
def test_network_that_shares_the_filterbank_gets_its_own_features(spoken, gain):
    model, paused = samevoice.load(standin_model("campplus"), precision="exact"), gain * np.pad(spoken, RATE)
    expected = model.embed_samples([without_pauses(paused)])
    np.testing.assert_array_equal(model.embed((paused, RATE), cache=False).vectors, expected)


def test_whole_on_the_command_line(cli, model, spoken, tmp_path):
    soundfile.write(tmp_path / "a.wav", paused := np.pad(spoken, 2 * RATE), RATE, "FLOAT")
    cli("embed", tmp_path, "--model", "builtin", "--precision", "exact", "--whole", "-o", tmp_path / "v.npy")
    np.testing.assert_allclose(np.load(tmp_path / "v.npy"), model.embed_samples([paused]), atol=1e-6)


@pytest.mark.parametrize("seconds", [4, 32])
def test_clip_without_speech_is_taken_whole(model, seconds):
    bursts = (hiss(seconds, 0.1) * np.where(np.arange(seconds * RATE) % (2 * RATE) < RATE, 1, 0.005), RATE)
    default = model.embed(bursts)
    assert not default.problems
    assert not default.quality.has_speech.any()
    np.testing.assert_array_equal(default.vectors, model.embed(bursts, whole=True).vectors)


def test_loud_music_around_speech_is_left_out(model, spoken):
    music = synthetic.music(10 * RATE, np.random.default_rng(0))
    music *= effects.level(spoken) / effects.level(music)
    framed = np.concatenate([music, spoken, music])
    plain, default = model.embed([(spoken, RATE), (framed, RATE)]).vectors
    assert default @ plain > 0.85 > model.embed_samples([framed])[0] @ plain


def test_noise_in_a_long_file_does_not_count(model, spoken):
    speech = np.resize(spoken, 6 * RATE)
    long_file = (np.concatenate([speech, hiss(30, 0.05)]), RATE)
    plain, default = model.embed([(speech, RATE), long_file]).vectors
    assert default @ plain > 0.9 > model.embed(long_file, whole=True).vectors[0] @ plain


def test_published_ensemble_is_always_whole(model):
    members = [replace(resolve("builtin")[0], source=name) for name in ENSEMBLES["tembr"].members]
    assert samevoice.load(members, precision="exact").whole
    assert not model.whole
