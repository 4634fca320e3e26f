import io
import os
import struct

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import correlate

from samevoice.audio.samples import check_usable, read_audio, read_blocks, stated_seconds
from samevoice.support.errors import AudioError, UsageError
from tests.media import encode


@pytest.fixture(scope="module")
def speech(voices):
    return read_audio(voices / "voice-a-01.opus")


def likeness(decoded, original):
    """The normalised correlation at the best alignment, since codecs add a delay."""
    return correlate(decoded, original).max() / np.linalg.norm(decoded) / np.linalg.norm(original)


def saved(samples, rate=16000, subtype="PCM_16", kind="WAV"):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=kind)
    return file.getvalue()


@pytest.mark.parametrize(
    ("kind", "subtype"),
    [("WAV", subtype) for subtype in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ALAW", "ULAW")]
    + [("FLAC", "PCM_24"), ("OGG", "VORBIS"), ("OGG", "OPUS"), ("MP3", "MPEG_LAYER_III"), ("AIFF", "PCM_16")],
)
def test_audio_formats_give_the_sound(speech, kind, subtype):
    decoded = read_audio(saved(speech, subtype=subtype, kind=kind))
    assert decoded.dtype == np.float32
    assert len(decoded) == len(speech)
    assert likeness(decoded, speech) > 0.97
    assert decoded.std() == pytest.approx(speech.std(), rel=0.1)


@pytest.mark.parametrize(
    ("name", "codec", "video"),
    [("a.m4a", "aac", False), ("a.mp4", "aac", True), ("a.mkv", "flac", True), ("a.webm", "libopus", False)],
)
def test_containers_give_their_sound_whatever_they_are_called(speech, tmp_path, name, codec, video):
    stereo = np.tile(soxr.resample(speech, 16000, 48000), (2, 1))
    path = encode(tmp_path / name, stereo, 48000, codec, video=video).rename(tmp_path / "misnamed.wav")
    decoded = read_audio(path)
    assert abs(len(decoded) - len(speech)) < 1600
    assert likeness(decoded, speech) > 0.97
    assert decoded.std() == pytest.approx(speech.std(), rel=0.1)
    assert stated_seconds(path) == pytest.approx(len(speech) / 16000, abs=0.1)


@pytest.mark.parametrize(("rate", "channels"), [(8000, 1), (11025, 2), (44100, 2), (96000, 6)])
def test_any_rate_and_channel_count(speech, rate, channels):
    frames = np.tile(soxr.resample(speech, 16000, rate)[:, None], channels)
    decoded = read_audio(saved(frames, rate))
    assert abs(len(decoded) - len(speech)) <= 2
    assert likeness(decoded, speech) > 0.98


@pytest.mark.parametrize("size", [0, 0x7FFFFFFF, 0xFFFFFFFF])
def test_wav_with_placeholder_sizes_gives_all_its_audio(speech, size):
    content = bytearray(saved(speech))
    struct.pack_into("<I", content, 4, size)
    struct.pack_into("<I", content, content.index(b"data") + 4, size)
    np.testing.assert_array_equal(read_audio(bytes(content)), read_audio(saved(speech)))


def test_flac_of_unknown_length_gives_all_its_audio(speech):
    whole = saved(np.tile(speech, 10), kind="FLAC")
    streamed = whole[:21] + bytes([whole[21] & 0xF0, 0, 0, 0, 0]) + whole[26:]
    np.testing.assert_array_equal(read_audio(streamed), read_audio(whole))


@pytest.mark.parametrize(("kind", "subtype"), [("WAV", "PCM_16"), ("FLAC", "PCM_16"), ("OGG", "OPUS"), ("MP3", None)])
def test_cut_off_file_gives_the_audio_that_is_there(speech, kind, subtype):
    content = saved(np.tile(speech, 12), subtype=subtype, kind=kind)
    whole, cut = read_audio(content), read_audio(content[: len(content) * 9 // 10 + 1])
    assert 0.85 < len(cut) / len(whole) < 0.95
    np.testing.assert_allclose(cut[:-2000], whole[: len(cut) - 2000], atol=1e-4)


def test_stereo_whose_channels_cancel_is_heard(speech):
    assert likeness(read_audio(saved(np.stack([speech, -speech], axis=1))), speech) > 0.999


def test_both_sides_of_a_stereo_call_are_heard(speech):
    sides = np.stack([speech, speech[::-1]], axis=1)
    np.testing.assert_allclose(read_audio((sides, 16000)), sides.mean(axis=1), atol=1e-6)


def test_every_kind_of_source_gives_the_same_samples(speech, tmp_path):
    content = saved(speech)
    (tmp_path / "a.wav").write_bytes(content)
    integers = soundfile.read(tmp_path / "a.wav", dtype="int16")[0]
    expected = integers / 32768
    for source in (tmp_path / "a.wav", content, io.BytesIO(content), (integers, 16000), (expected[None], 16000)):
        np.testing.assert_array_equal(read_audio(source), expected)


def test_long_audio_comes_in_bounded_blocks():
    assert max(map(len, read_blocks(saved(np.zeros(200 * 16000))))) < 40 * 16000


@pytest.mark.parametrize(
    ("audio", "cause"),
    [
        (b"", "empty"),
        (saved(np.zeros(0)), "empty"),
        (b"Minutes of the meeting\n" * 100, "not audio"),
        (saved(np.zeros(16000)), "silent"),
        (saved(np.full(44100, 0.3), 44100), "silent"),
        (saved(np.eye(1, 16000, 8000)[0]), "silent"),
        (saved(np.sin(np.arange(3999))), "too short"),
        (saved(np.where(np.arange(16000) == 9, np.nan, 0.1), subtype="FLOAT"), "non-finite"),
        ((np.full(16000, np.inf), 16000), "non-finite"),
        ((np.ones(16000), 0), "sample rate"),
        ("no-such-file.wav", "No such file"),
        (os.devnull, "not a regular file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_audio_is_named_with_its_cause(audio, cause):
    with pytest.raises(AudioError, match=cause):
        check_usable(read_audio(audio))


def test_quiet_speech_is_not_silence(speech):
    quiet = read_audio(saved(speech / 300))
    check_usable(quiet)
    assert likeness(quiet, speech) > 0.99


def test_integers_of_unknown_scale_are_refused():
    with pytest.raises(UsageError, match="int16"):
        read_audio((np.arange(16000), 16000))


def test_playlist_is_not_followed(speech, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private.wav").write_bytes(saved(speech))
    with pytest.raises(AudioError, match="not audio"):
        read_audio(b"ffconcat version 1.0\nfile private.wav\n")


@given(st.sampled_from(["WAV", "FLAC", "MP3", "OGG"]), st.lists(st.tuples(st.integers(0, 300), st.integers(0, 255))))
def test_damaged_header_gives_samples_or_an_audio_error(kind, damage):
    content = bytearray(saved(np.sin(np.arange(8000) / 5) / 2, subtype=None, kind=kind))
    for place, value in damage:
        content[place] = value
    try:
        samples = read_audio(bytes(content))
    except AudioError:
        return
    assert np.isfinite(samples).all()
