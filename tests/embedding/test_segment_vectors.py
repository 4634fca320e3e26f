from pathlib import Path

import numpy as np
import pytest
import soundfile

import samevoice
from samevoice.audio.samples import Segment, read_audio
from samevoice.formats.inputs import Recording

RATE = 16000
SPANS = [(6, 9), (0, 2.5), (2, 4), (7, None)]


@pytest.fixture(scope="module")
def model():
    return samevoice.load("builtin", precision="exact")


@pytest.fixture
def talk(voices, tmp_path, monkeypatch):
    monkeypatch.setenv("SAMEVOICE_CACHE", str(tmp_path / "cache"))
    samples = np.concatenate([read_audio(voices / f"voice-{name}-01.opus") for name in "abcd"])
    soundfile.write(tmp_path / "talk.wav", np.stack([samples, samples[::-1]], axis=1), RATE, "FLOAT")
    return tmp_path / "talk.wav"


def rows(*audio):
    return [Recording(str(row), each) for row, each in enumerate(audio)]


def test_each_segment_gets_the_vector_of_its_own_samples_cached_or_not(model, talk):
    segments = [Segment(talk, *span, channel) for span in SPANS for channel in (0, 1)]
    expected = model.embed([*((read_audio(each), RATE) for each in segments), talk], cache=False).vectors
    assert len(np.unique(expected, axis=0)) == len(expected)
    model.embed(rows(*segments[:3]))
    for _ in range(2):
        np.testing.assert_allclose(model.embed(rows(*segments, talk)).vectors, expected, atol=1e-6)


def test_manifest_ids_are_kept(cli, talk, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/wav.scp").write_text(f"talk {talk}\n")
    assert cli("embed", tmp_path / "data/wav.scp", "--model", "builtin", "-o", tmp_path / "v.npy").status == 0
    assert samevoice.Embeddings.read(tmp_path / "v.npy").ids == {0: "talk"}
    (tmp_path / "data/segments").write_text("late talk 4 7\nearly talk 0 3\n")
    assert cli("embed", tmp_path / "data", "--model", "builtin", "-o", tmp_path / "v.npy").status == 0
    saved = samevoice.Embeddings.read(tmp_path / "v.npy")
    assert (saved.paths, saved.ids, saved.seconds.tolist()) == (["late", "early"], {0: "late", 1: "early"}, [3, 3])


def test_recording_is_hashed_once_and_decoded_once(model, talk, voices, monkeypatch):
    opened, open_path = [], Path.open
    monkeypatch.setattr(
        Path, "open", lambda path, *rest, **named: opened.append(path) or open_path(path, *rest, **named)
    )
    segments = [Segment(talk, start, start + 1) for start in range(8)]
    recordings = rows(*segments[:4], voices / "voice-a-01.opus", *segments[4:])
    assert not model.embed(recordings).problems
    assert opened.count(talk) == 2
    model.embed(recordings)
    assert opened.count(talk) == 3


@pytest.mark.parametrize("cache", [True, False])
def test_bad_segments_keep_their_rows(model, talk, cache):
    gone = talk.with_name("gone.wav")
    segments = [Segment(gone, 0, 1), Segment(talk, 500, 501), Segment(talk, 1, 2), Segment(talk, 1, 1.1)]
    problems = model.embed(rows(*segments, Segment(talk, 2, 1), Segment(gone, 1, 2)), cache=cache).problems
    causes = {0: "cannot be read", 1: "ends before", 3: "too short", 4: "no audio lies", 5: "cannot be read"}
    assert list(problems) == list(causes)
    assert all(cause in problems[row] for row, cause in causes.items())
