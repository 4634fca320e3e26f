import kaldi_native_fbank as knf
import librosa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from samevoice.audio.samples import read_audio
from samevoice.features import FILTERBANKS


def kaldi(samples, window, scale):
    options = knf.FbankOptions()
    options.frame_opts.dither = 0
    options.frame_opts.window_type = window
    options.mel_opts.num_bins = 80
    fbank = knf.OnlineFbank(options)
    fbank.accept_waveform(16000, samples * scale)
    fbank.input_finished()
    features = np.array([fbank.get_frame(frame) for frame in range(fbank.num_frames_ready)])
    return features - features.mean(axis=0)


def noise(seed, length, level=0.1):
    return np.random.default_rng(seed).normal(0.1 * level, level, length).astype(np.float32)


CONVENTIONS = [("3d-speaker", "povey", 1), ("wespeaker", "hamming", 32768)]


@pytest.mark.parametrize(("name", "window", "scale"), CONVENTIONS)
@given(seed=st.integers(0, 99), length=st.integers(400, 8000), level=st.sampled_from([0, 1e-5, 1e-3, 0.3]))
def test_fbank_matches_kaldi_at_any_length_and_level(name, window, scale, seed, length, level):
    samples = noise(seed, length, level)
    features = FILTERBANKS[name](samples)
    assert features.dtype == np.float32
    np.testing.assert_allclose(features, kaldi(samples, window, scale), atol=2e-3)


@pytest.mark.parametrize(("name", "window", "scale"), CONVENTIONS)
def test_fbank_matches_kaldi_on_speech(shared, name, window, scale):
    samples = read_audio(shared / "data" / "clean" / "audio" / "00000.opus")
    np.testing.assert_allclose(FILTERBANKS[name](samples), kaldi(samples, window, scale), atol=2e-3)


def test_log_mel_matches_librosa(voices):
    samples = read_audio(voices / "voice-b-01.opus")
    spectrum = librosa.stft(samples, n_fft=512, hop_length=160, win_length=400, pad_mode="reflect")
    mel = librosa.filters.mel(sr=16000, n_fft=512, n_mels=80, fmin=20, fmax=7600, htk=True, norm=None)
    expected = librosa.power_to_db(mel @ np.abs(spectrum) ** 2, top_db=80).T
    assert expected.min() == pytest.approx(expected.max() - 80)
    np.testing.assert_allclose(FILTERBANKS["log-mel"](samples), expected, atol=2e-3)


@pytest.mark.parametrize("name", FILTERBANKS)
def test_a_loud_clip_does_not_change_a_quiet_one_in_its_batch(name):
    quiet, loud = noise(0, 4000, 1e-5), noise(1, 4000, 1)
    np.testing.assert_allclose(FILTERBANKS[name](np.stack([quiet, loud]))[0], FILTERBANKS[name](quiet), atol=1e-4)
