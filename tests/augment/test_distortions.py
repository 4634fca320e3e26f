import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from samevoice.audio.samples import read_audio
from samevoice.augment import Augmenter, Distortions, effects
from samevoice.augment.damage import DAMAGES
from samevoice.augment.decoded import piece
from samevoice.augment.effort import with_other_effort
from samevoice.features import FILTERBANKS

NOTHING = {"reverberation": 0, "noise": 0, "band_limit": 0, "codec": 0, "synthetic_share": 0}
EVERYTHING = Distortions(reverberation=1, noise=1, colouring=1, gain_db=20, band_limit=1, codec=1, damage=1, effort=1)


@pytest.fixture(scope="module")
def speech(voices):
    return read_audio(voices / "voice-a-01.opus")[:24000]


def tone(hertz):
    return np.sin(2 * np.pi * hertz * np.arange(16000) / 16000).astype(np.float32) / 4


def pitch(samples):
    return np.abs(np.fft.rfft(samples)).argmax() * 16000 / len(samples)


@given(seed=st.integers(0, 2**32), length=st.integers(4000, 12000), loudness=st.sampled_from([0, 1e-4, 1, 100]))
def test_any_clip_keeps_its_length_and_the_generator_decides_the_rest(speech, seed, length, loudness):
    clip = speech[:length] * np.float32(loudness)
    first, second = (Augmenter(EVERYTHING)(clip, np.random.default_rng(seed)) for _ in range(2))
    assert (first.shape, first.dtype) == (clip.shape, np.float32)
    assert np.isfinite(first).all()
    assert np.array_equal(first, second)


@pytest.mark.parametrize("name", effects.CODECS)
def test_a_codec_changes_the_samples_and_keeps_the_sound(speech, name):
    for kilobits in effects.CODECS[name].bit_rates:
        coded = effects.through_codec(speech, name, kilobits)
        spectra = [FILTERBANKS["log-mel"](each).mean(axis=0)[:50] for each in (speech, coded)]
        assert not np.allclose(coded, speech, atol=1e-3)
        assert np.corrcoef(spectra)[0, 1] > 0.8


@pytest.mark.parametrize("damage", DAMAGES, ids=lambda damage: damage.__name__)
def test_a_fault_changes_the_samples_and_keeps_the_speech(speech, damage):
    clip = speech / effects.level(speech)
    likeness = [np.corrcoef(clip, damage(clip, np.random.default_rng(seed)))[0, 1] for seed in range(5)]
    assert 0.5 < np.median(likeness) < 0.9999


def test_another_effort_moves_the_pitch_and_keeps_the_formant():
    def spectrum(samples):
        return np.abs(np.fft.rfft(samples[2000:10000] * np.hanning(8000), 16000))

    harmonics = np.arange(100, 6000, 100)
    vowel = sum(np.exp(-abs(hertz - 1500) / 400) * tone(hertz) for hertz in harmonics).astype(np.float32)
    factor = 2 ** np.random.default_rng(0).uniform(-0.15, 0.55)
    raised = spectrum(with_other_effort(vowel, np.random.default_rng(0)))
    assert raised[110:150].argmax() + 110 == pytest.approx(100 * factor, abs=2)
    assert raised.argmax() == pytest.approx(1500, abs=130)


def test_noise_from_a_folder_is_mixed_at_the_ratio_asked_for(speech, tmp_path):
    soundfile.write(tmp_path / "hum.wav", tone(5000), 16000)
    only_noise = Distortions(**NOTHING | {"noise": 1, "snr_db": (12, 12), "music_share": 0, "babble_share": 0})
    added = Augmenter(only_noise, [tmp_path])(speech / 4, np.random.default_rng(0)) - speech / 4
    assert 20 * np.log10(effects.level(speech / 4) / effects.level(added)) == pytest.approx(12, abs=0.01)
    assert 3700 < pitch(added) < 6700


def test_a_room_that_only_delays_changes_nothing(speech, tmp_path):
    (tmp_path / "rir").mkdir()
    soundfile.write(tmp_path / "rir" / "delay.wav", np.eye(500)[300] / 2, 16000)
    heard = Augmenter(Distortions(**NOTHING | {"reverberation": 1}), [tmp_path])(speech / 2, np.random.default_rng(0))
    np.testing.assert_allclose(heard, speech / 2, atol=1e-5)


def test_a_bad_noise_file_is_named_and_replaced(speech, tmp_path):
    (tmp_path / "broken.wav").write_bytes(b"not audio")
    augmenter = Augmenter(Distortions(**NOTHING | {"noise": 1, "music_share": 0}), [tmp_path])
    assert not np.allclose(augmenter(speech, np.random.default_rng(0)), speech)
    assert list(augmenter.skipped) == [str(tmp_path / "broken.wav")]


def test_speed_moves_pitch_and_a_telephone_loses_the_highs():
    assert pitch(effects.change_speed(tone(1000), 1.1)) == pytest.approx(1100, abs=2)
    kept, lost = (effects.level(effects.limit_band(tone(hertz), 300, 3400, 4)) for hertz in (1000, 6000))
    assert kept > 30 * lost


def test_a_piece_loops_a_short_clip():
    assert sorted(piece(np.arange(4.0), 8, np.random.default_rng(0))) == [0, 0, 1, 1, 2, 2, 3, 3]
