import numpy as np
import pytest

import samevoice
from samevoice.diarization import Turn
from samevoice.diarization.channels import MIXED, sides
from samevoice.metrics.diarization import diarization_errors
from samevoice.support.errors import UsageError
from tests.media import Track, mux


@pytest.fixture(scope="module")
def call(example_talk):
    """Two people's own tracks, the second coming in before the first has finished, and the true turns."""
    (first, early), (second, late) = example_talk("aaaa"), example_talk("bbbb")
    delay = round(0.6 * len(first))
    tracks = np.zeros((delay + len(second), 2), np.float32)
    tracks[: len(first), 0], tracks[delay:, 1] = first, second
    return tracks, early + [Turn(a + delay / 16_000, b + delay / 16_000, name) for a, b, name in late]


def hiss(samples):
    return samples + np.random.default_rng(0).normal(0, 1e-4, samples.shape).astype(np.float32)


@pytest.mark.parametrize("gain", [1, 0.1])
def test_a_call_is_heard_on_both_sides_despite_crosstalk(call, builtin, either_detector, gain):
    tracks, truth = call
    samples = hiss((tracks + 0.03 * np.roll(tracks[:, ::-1], 400, axis=0)) * np.float32([1, gain]))
    result = samevoice.diarize((samples, 16_000), builtin, segmentation=either_detector)
    errors = diarization_errors(truth, result.turns)
    assert len(result.speakers) == 2
    assert errors.share(errors.confusion + errors.false_alarm) < 0.03
    assert errors.der < 0.2


def test_a_track_for_each_person_is_used_unless_mixing_is_asked_for(call, builtin, tmp_path):
    tracks, truth = call
    path = mux(tmp_path / "call.mkv", *(Track(np.ascontiguousarray(own), "flac") for own in tracks.T))
    apart, mixed = (samevoice.diarize(path, builtin, segmentation="none", channels=way) for way in ("auto", "mix"))
    assert diarization_errors(truth, apart.turns).der < diarization_errors(truth, mixed.turns).der - 0.1


@pytest.mark.parametrize(
    "panning",
    [[[1, 1], [1, 1]], [[1, 0.4], [0.4, 1]], [[1, 0], [1, 0]], [[1, 0.01], [1, 0.01]], [[1, -1], [1, -1]]],
    ids=["dual mono", "panned", "a dead channel", "a faint channel", "opposite phase"],
)
def test_ordinary_stereo_stays_one_recording(call, panning):
    samples = hiss(call[0] @ np.float32(panning))
    assert list(sides(samples, "auto")) == [MIXED]
    assert sides(samples, "auto")[MIXED].std() > 0.4 * call[0].sum(axis=1).std()
    assert list(sides(samples, "separate")) == [0, 1]


def test_a_host_in_the_middle_is_not_heard_twice(call, example_talk):
    host = example_talk("cc")[0]
    assert list(sides(hiss(np.concatenate([call[0], np.stack([host, host], axis=1)])), "auto")) == [MIXED]


def test_two_stereo_tracks_are_two_sides(call):
    assert list(sides(hiss(call[0][:, [0, 0, 1, 1]]), "auto")) == [0, 2]


def test_an_unknown_way_is_refused():
    with pytest.raises(UsageError, match="auto, mix or separate"):
        samevoice.diarize("absent.wav", "absent.pt", channels="left")
