import numpy as np
import pytest

from samevoice.audio.samples import read_audio
from samevoice.augment import effects, synthetic
from samevoice.embedding.speech import measure_speech
from samevoice.formats.inputs import expand

RATE = 16000


@pytest.mark.parametrize("sound", [synthetic.noise, synthetic.music])
def test_noise_and_music_hold_no_speech(sound):
    rng = np.random.default_rng(1)
    assert not any(measure_speech(sound(int(seconds * RATE), rng)).has_speech for seconds in np.linspace(1, 8, 20))


def test_speech_is_found_when_brief_high_noisy_or_far_into_a_recording(voices):
    spoken = read_audio(voices / "voice-a-01.opus")
    noise = synthetic.noise(len(spoken), np.random.default_rng(0))
    clips = [spoken[:RATE], effects.change_speed(spoken, 1.3), effects.mix(spoken, noise, 0), np.pad(spoken, 70 * RATE)]
    assert [bool(measure_speech(clip).has_speech) for clip in clips] == [True] * len(clips)


@pytest.mark.parametrize("samples", [0, 100, 3 * RATE])
def test_nothing_measures_nothing(samples):
    assert np.array(measure_speech(np.zeros(samples, np.float32))).tolist() == [0, 0, 0]


def test_actors_are_not_refused(shared):
    recordings = expand(shared / "data/real/studio/labels.csv")
    assert np.mean([not measure_speech(read_audio(each.audio)).has_speech for each in recordings]) <= 0.01
