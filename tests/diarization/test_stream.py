import io
import json
import sys

import numpy as np
import pytest
import soxr

import samevoice
from samevoice.cli.live import diarize_stdin, piped_blocks
from samevoice.diarization import Stream, tracking
from samevoice.metrics.diarization import diarization_errors
from samevoice.support.errors import UsageError
from tests.media import saved


def followed(stream, samples, rate=16_000, size=8000):
    fed = [turn for first in range(0, len(samples), size) for turn in stream.feed(samples[first : first + size], rate)]
    return fed + stream.close()


def main_label(turns, span):
    return max(turns, key=lambda turn: min(turn.end, span.end) - max(turn.start, span.start)).speaker


def test_each_moment_is_settled_once_and_within_two_seconds(example_talk, builtin, either_detector):
    samples, truth = example_talk("abcabc")
    stream, turns = Stream(builtin, segmentation=either_detector), []
    for first in range(0, len(samples), 8000):
        before = stream.settled_seconds
        fresh = stream.feed(samples[first : first + 8000], 16_000)
        assert all(before <= turn.start < turn.end <= stream.settled_seconds for turn in fresh)
        assert stream.seconds - before <= 2
        turns += fresh
    errors = diarization_errors(truth, turns + stream.close())
    assert errors.share(errors.confusion) < 0.15
    assert errors.der < 0.3
    assert stream.close() == []
    with pytest.raises(UsageError, match="closed"):
        stream.feed(samples, 16_000)


def test_the_size_of_the_chunks_does_not_matter(example_talk, builtin):
    samples = soxr.resample(example_talk("ab")[0], 16_000, 44_100)
    stereo = (np.stack([samples, samples], axis=1) * 32_000).astype(np.int16)
    small, whole = (followed(Stream(builtin, segmentation="none"), stereo, 44_100, size) for size in (777, 10**7))
    assert small == whole != []


def test_someone_who_returns_keeps_their_label_though_little_is_remembered(example_talk, builtin, monkeypatch):
    monkeypatch.setattr(tracking, "FOLLOWING", tracking.FOLLOWING._replace(segments_each=3))
    samples, truth = example_talk("aabbbbbbaa")
    stream = Stream(builtin, segmentation="none")
    turns = followed(stream, samples)
    assert main_label(turns, truth[-1]) == main_label(turns, truth[1]) != main_label(turns, truth[4])
    assert len(stream._tracker._memory) <= 3 * len({turn.speaker for turn in turns})


def test_enrolled_voices_get_their_names_and_a_maximum_holds(example_talk, voices, tmp_path):
    library = samevoice.Library(tmp_path / "voices.sqlite", "builtin")
    library.enroll("Bea", [voices / f"voice-b-{take}.opus" for take in (10, 11, 12)])
    samples, truth = example_talk("abab")
    turns = followed(Stream(library=library.path, segmentation="none"), samples)
    assert [main_label(turns, span) for span in truth[2:]] == ["speaker-1", "Bea"]
    alone = followed(Stream(library.embedder, segmentation="none", max_speakers=1), samples)
    assert {turn.speaker for turn in alone} == {"speaker-1"}


@pytest.mark.parametrize("length", [0, 100, 40_000])
def test_silence_has_no_turns(builtin, either_detector, length):
    assert followed(Stream(builtin, segmentation=either_detector), np.zeros(length)) == []


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
@pytest.mark.parametrize("stated", [None, b"\0\0\0\0", b"\xff\xff\xff\xff"])
def test_a_piped_wav_is_read_whatever_length_it_states(subtype, stated):
    samples = np.random.default_rng(0).uniform(-1, 1, (5001, 2))
    head, data, rest = saved(samples, 22_050, subtype, "WAVEX").partition(b"data")
    wav = head + data + (stated + rest[4:] if stated else rest + b"LIST\4\0\0\0INFO")
    blocks, rates = zip(*piped_blocks(io.BytesIO(wav), 16_000), strict=True)
    assert set(rates) == {22_050}
    np.testing.assert_allclose(np.concatenate(blocks), samples, atol=1e-4)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no audio"),
        (saved(np.zeros(99), kind="FLAC"), "cannot be followed live"),
        (saved(np.zeros(99))[:30], "broken WAV header"),
        (saved(np.zeros(999), subtype="IMA_ADPCM"), "compressed"),
    ],
    ids=["empty", "flac", "cut", "adpcm"],
)
def test_other_piped_input_is_refused_with_its_cause(builtin, monkeypatch, content, cause):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    with pytest.raises(samevoice.AudioError, match=cause):
        diarize_stdin(Stream(builtin, segmentation="none"), 16_000)


def test_raw_samples_from_a_pipe_give_json_lines(example_talk, builtin, monkeypatch, capsys):
    samples = (soxr.resample(example_talk("ab")[0], 16_000, 8000) * 32_000).astype("<i2")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(samples.tobytes() + b"\0")))
    diarize_stdin(Stream(builtin, segmentation="none"), 8000)
    expected = [turn._asdict() for turn in followed(Stream(builtin, segmentation="none"), samples, 8000)]
    assert list(map(json.loads, capsys.readouterr().out.splitlines())) == expected != []


def test_the_command_follows_a_piped_wav(cli, example_talk, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(saved(example_talk("a")[0]))))
    outcome = cli("diarize", "-", "--model", "builtin", "--segmentation", "none")
    assert outcome.status == 0
    assert {json.loads(line)["speaker"] for line in outcome.stdout.splitlines()} == {"speaker-1"}
