import io
import os
import struct
from contextlib import suppress

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import correlate

from samevoice.audio.containers import MEDIA_SUFFIXES
from samevoice.audio.samples import Segment, check_usable, read_audio, read_blocks, read_channels, stated_seconds
from samevoice.audio.segments import as_wav
from samevoice.support.errors import AudioError, UsageError
from tests.media import Track, encode, mux, saved, shorten_sphere


@pytest.fixture(scope="module")
def speech(voices):
    return read_audio(voices / "voice-a-01.opus")


def likeness(decoded, original):
    """The normalised correlation at the best alignment, since codecs add a delay."""
    return correlate(decoded, original).max() / np.linalg.norm(decoded) / np.linalg.norm(original)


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


def test_asking_a_pipe_for_its_length_loses_none_of_it(speech):
    outlet, inlet = os.pipe()
    with os.fdopen(inlet, "wb") as writer:
        writer.write(saved(speech[:1000]))
    with os.fdopen(outlet, "rb") as pipe:
        assert (stated_seconds(pipe), len(read_audio(pipe))) == (None, 1000)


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


@pytest.mark.parametrize("suffix", [".flac", ".mp3", ".wav", ".ogg", ".ts", ".raw"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"<!DOCTYPE html><html><body>404 Not Found</body></html>" * 50, "not audio"),
        (bytes(50_000), "not audio"),
        (saved(np.ones(16000), kind="FLAC")[:42], "no audio|not audio"),
        (saved(np.ones(16000))[:44], "no audio"),
    ],
    ids=["empty", "page", "zeros", "FLAC header", "WAV header"],
)
def test_file_without_sound_is_an_error_and_not_a_recording_of_no_length(tmp_path, suffix, content, cause):
    (path := tmp_path / f"a{suffix}").write_bytes(content)
    for read in (read_blocks, read_channels):
        with pytest.raises(AudioError, match=cause):
            next(read(path))


@pytest.mark.parametrize(
    "wrong",
    [np.zeros(16000), {"array": [0.0]}, None, [0.0], ("a.wav", "b.wav"), io.StringIO(), Segment(3)],
    ids=lambda wrong: type(wrong).__name__,
)
def test_wrong_type_is_told_what_to_pass(wrong):
    for read in (read_audio, stated_seconds, as_wav, lambda audio: next(read_channels(audio))):
        with pytest.raises(UsageError, match=r"\(samples, 16000\)"):
            read(wrong)


@pytest.mark.parametrize(
    ("suffix", "kind", "codec"),
    [
        (".3ga", "mp4", "aac"),
        (".mpga", "mp3", "libmp3lame"),
        (".ts", "mpegts", "mp2"),
        (".vob", "vob", "mp2"),
        (".asf", "asf", "wmav2"),
        (".wave", "wav", "pcm_s64le"),
        (".tta", "tta", "tta"),
        (".voc", "voc", "pcm_s16le"),
        (".snd", "au", "pcm_mulaw"),
    ],
)
def test_less_common_types_are_read_and_known_by_their_suffix(speech, tmp_path, suffix, kind, codec):
    assert suffix in MEDIA_SUFFIXES
    assert likeness(read_audio(mux(tmp_path / f"a{suffix}", Track(speech, codec), kind=kind)), speech) > 0.95


@pytest.mark.parametrize(("name", "codec"), [("a.mp3", "libmp3lame"), ("a.m4a", "aac"), ("a.mka", "flac")])
def test_tags_in_an_old_encoding_do_no_harm(speech, tmp_path, name, codec):
    content = mux(tmp_path / name, Track(speech, codec), title="cafés").read_bytes()
    assert "cafés".encode() in content
    np.testing.assert_array_equal(read_audio(content.replace("cafés".encode(), b"caf\xe9 s")), read_audio(content))


def test_shorten_sphere_is_read_or_names_its_converter(speech):
    integers = (speech[: 80 * 256] * 32767).astype(np.int16)
    np.testing.assert_array_equal(read_audio(shorten_sphere(integers)), integers / 32768)
    with pytest.raises(AudioError, match="sph2pipe"):
        read_audio(shorten_sphere(integers, mu_law=True))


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


@pytest.fixture(scope="module", params=["mkv", "mp4", "ts"])
def video(request, speech, tmp_path_factory):
    tracks = [Track(speech[:16000], "aac")] * 2
    return mux(tmp_path_factory.mktemp("video") / f"a.{request.param}", *tracks, picture_seconds=2).read_bytes()


@given(damage=st.lists(st.tuples(st.integers(-1500, 1500), st.integers(0, 255))))
def test_damaged_video_gives_samples_or_an_audio_error(video, damage):
    content = bytearray(video)
    for place, value in damage:
        content[place] = value
    with suppress(AudioError):
        assert np.isfinite(read_audio(Segment(bytes(content), 0, 10))).all()
