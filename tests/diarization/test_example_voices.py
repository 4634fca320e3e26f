"""Diarization from end to end with the built-in model, on any machine."""

import pickle
import sys

import numpy as np
import pytest

import samevoice
from samevoice.diarization import Diarization, Speaker, Turn
from samevoice.metrics.diarization import diarization_errors
from samevoice.support.errors import MissingExtraError, UsageError
from tests.media import saved


@pytest.fixture(scope="module")
def talk(example_talk, builtin):
    samples, truth = example_talk("abcabcab")
    return samples, truth, samevoice.diarize((samples, 16_000), builtin, segmentation="none")


def test_three_voices_are_found_with_a_detector_that_has_been_sent_to_a_worker(talk, builtin, either_detector):
    samples, truth, _ = talk
    result = samevoice.diarize(saved(samples), builtin, segmentation=pickle.loads(pickle.dumps(either_detector)))
    errors = diarization_errors(truth, result.turns)
    assert [speaker.label for speaker in result.speakers] == ["speaker-1", "speaker-2", "speaker-3"]
    assert errors.share(errors.confusion) < 0.03
    assert errors.der < 0.25


def test_speakers_and_turns_have_vectors_like_those_of_embed(talk, builtin, voices):
    result = talk[2]
    queries = builtin.embed([voices / f"voice-{letter}-12.opus" for letter in "abc"], cache=False).vectors
    assert [(queries @ speaker.vector).argmax() for speaker in result.speakers] == [0, 1, 2]
    long = result.turn_clips.quality.speech_seconds > 1
    likest = (result.turn_clips.vectors @ queries.T).argmax(axis=1) + 1
    assert long.sum() >= 8
    assert [f"speaker-{n}" for n in likest[long]] == [result.turns[row].speaker for row in np.flatnonzero(long)]


def test_a_library_may_be_given_by_its_path(talk, voices, tmp_path):
    path = tmp_path / "voices.sqlite"
    with pytest.raises(samevoice.SameVoiceError, match=r"voices\.sqlite"):
        samevoice.diarize((talk[0], 16_000), library=str(path), segmentation="none")
    samevoice.Library(path, "builtin").enroll("Bea", [voices / f"voice-b-{take}.opus" for take in (10, 11, 12)])
    result = samevoice.diarize((talk[0], 16_000), library=str(path), segmentation="none")
    assert [speaker.label for speaker in result.speakers] == ["speaker-1", "Bea", "speaker-3"]


@pytest.mark.parametrize("audio", [np.zeros(16_000), {"waveform": np.zeros(16_000), "sample_rate": 16_000}, None])
def test_what_is_not_audio_is_refused_before_a_model_is_loaded(audio):
    with pytest.raises(UsageError, match=r"\(samples, 16000\)"):
        samevoice.diarize(audio, "absent.pt")


@pytest.mark.parametrize("content", [b"", b"<html></html>", bytes(5000), saved(np.zeros(0))], ids=len)
def test_a_file_without_sound_is_an_error(builtin, tmp_path, content):
    (tmp_path / "tape.flac").write_bytes(content)
    with pytest.raises(samevoice.AudioError, match=r"empty|not audio"):
        samevoice.diarize(tmp_path / "tape.flac", builtin, segmentation="none")


def test_a_transcript_in_memory_gets_speakers(talk):
    _, truth, result = talk
    whisper = {"segments": [{"start": start, "end": end, "text": name} for start, end, name in truth[:3]]}
    cues = result.with_transcript(whisper).cues
    assert [(cue.text, cue.speaker) for cue in cues] == [("a", "speaker-1"), ("b", "speaker-2"), ("c", "speaker-3")]


def overlapping():
    turns = [Turn(0, 5, "ann"), Turn(1, 2, "cat"), Turn(4, 8, "bob"), Turn(4, 8, "cat"), Turn(9, 10, "ann")]
    return Diarization("tape", 10, turns, [Speaker(name, 0, None, None) for name in ("ann", "cat", "bob")], "loudness")


def test_without_overlap_whoever_began_first_keeps_the_floor():
    result = overlapping().without_overlap()
    assert result.turns == [(0, 5, "ann"), (5, 8, "bob"), (9, 10, "ann")]
    assert [(speaker.label, speaker.seconds) for speaker in result.speakers] == [("ann", 6), ("bob", 3)]


def test_an_annotation_and_a_data_frame_hold_every_turn():
    result = overlapping()
    annotation, frame = result.to_annotation(), result.to_dataframe()
    assert annotation.uri == "tape"
    assert [(span.start, span.end, label) for span, _, label in annotation.itertracks(yield_label=True)] == result.turns
    assert frame.to_dict("records") == [turn._asdict() for turn in result.turns]
    assert list(Diarization("", 1, [], [], "loudness").to_dataframe().columns) == ["start", "end", "speaker"]


def test_a_missing_library_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(MissingExtraError, match="pip install pandas"):
        overlapping().to_dataframe()
