"""Samples lie where a player shows them, and none of the sound is lost."""

import numpy as np
import pytest
import soxr
from av.stream import Disposition
from scipy.signal import correlate

from samevoice.audio import decoders
from samevoice.audio.samples import Segment, read_audio, read_channels, stated_seconds
from tests.media import Track, mux, saved

RATE = 16_000
CODECS = {"mkv": "libopus", "mp4": "aac", "ts": "mp2", "ogg": "libopus", "vob": "mp2", "asf": "wmav2"}


def place(decoded, talk, second):
    """Where this second of the talk is heard."""
    return correlate(decoded, talk[second * RATE : (second + 1) * RATE], "valid").argmax() / RATE


def near(seconds):
    return pytest.approx(seconds, abs=0.08)  # some containers cannot say that an encoder delays its sound


def write(tmp_path, kind, talk, retime=None, name="a", **options):
    return mux(tmp_path / f"{name}.{kind}", Track(talk, CODECS[kind], retime=retime), **options)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp3", "libmp3lame"), ("a.m4a", "aac"), ("a.opus", "libopus"), ("a.webm", "libopus")]
)
def test_an_encoders_delay_shifts_nothing(talk, tmp_path, caplog, name, codec):
    decoded = read_audio(mux(tmp_path / name, Track(soxr.resample(talk[: 4 * RATE], RATE, 48_000), codec, 48_000)))
    assert place(decoded, talk, 2) == pytest.approx(2, abs=0.001)
    assert not caplog.messages


@pytest.mark.parametrize(("kind", "delay"), [("mkv", 4), ("mp4", 4), ("ts", 4), ("ts", 12), ("vob", 12), ("ts", 700)])
def test_late_track_is_on_the_pictures_clock(talk, tmp_path, caplog, kind, delay):
    path = write(tmp_path, kind, talk[: 4 * RATE], lambda at: at + delay, picture_seconds=delay + 4)
    assert place(read_audio(Segment(path, delay - 1)), talk, 2) == near(3)
    assert len(read_audio(path)) / RATE == near(delay + 4)
    assert not caplog.messages


@pytest.mark.parametrize("kind", CODECS)
def test_lost_packets_become_silence(talk, tmp_path, caplog, kind):
    def retime(at):
        return None if 3 < at < 6 or 8 < at < 8.5 else at

    decoded = read_audio(write(tmp_path, kind, talk, retime, **({"page_duration": "1"} if kind == "ogg" else {})))
    assert [place(decoded, talk, second) for second in (1, 10, 14)] == [near(1), near(10), near(14)]
    assert np.abs(decoded[4 * RATE : 5 * RATE]).max() < 1e-4
    assert "damaged or missing" in caplog.text


@pytest.mark.parametrize("kind", ["mkv", "ts"])
@pytest.mark.parametrize(("jump", "kept"), [(120, 120), (5 * 3600, 0)])
def test_long_pause_is_kept_but_an_absurd_one_is_not(talk, tmp_path, caplog, kind, jump, kept):
    decoded = read_audio(write(tmp_path, kind, talk, lambda at: at + jump * (at > 8)))
    assert len(decoded) / RATE == near(16 + kept)
    assert ("too long for a pause" in caplog.text) == (not kept)


@pytest.mark.parametrize("error", [-5000, 3000, 30_000])
def test_one_wrong_timestamp_moves_nothing(talk, tmp_path, error):
    content = write(tmp_path, "mkv", talk, cluster_time_limit="2000", write_crc32="0").read_bytes()
    clusters = content.split(b"\x1f\x43\xb6\x75")
    at = clusters[4].index(b"\xe7\x82") + 2  # the cluster's timestamp, in milliseconds
    wrong = int.from_bytes(clusters[4][at : at + 2]) + error
    clusters[4] = clusters[4][:at] + wrong.to_bytes(2) + clusters[4][at + 2 :]
    np.testing.assert_array_equal(read_audio(b"\x1f\x43\xb6\x75".join(clusters)), read_audio(content))


@pytest.mark.parametrize("speed", [0.97, 1.03])
def test_recorder_with_a_drifting_clock_is_kept_in_step(talk, tmp_path, speed):
    decoded = read_audio(write(tmp_path, "mkv", talk, lambda at: at * speed))
    assert len(decoded) / RATE == pytest.approx(16 * speed, abs=0.15)


def test_timestamps_that_wrap_around(talk, tmp_path):
    decoded = read_audio(write(tmp_path, "ts", talk, lambda at: at + 2**33 / 90_000 - 8))
    assert (place(decoded, talk, 14), len(decoded) / RATE) == (near(14), near(16))


@pytest.mark.parametrize("kind", ["ts", "vob", "mkv", "ogg"])
def test_joined_recordings_run_on(talk, tmp_path, kind):
    options = {"live": "1"} if kind == "mkv" else {}  # as a browser records it
    parts = np.split(talk, [9 * RATE, 11 * RATE])
    decoded = read_audio(b"".join(write(tmp_path, kind, part, **options).read_bytes() for part in parts))
    assert [place(decoded, talk, second) for second in (2, 9, 14)] == pytest.approx([2, 9, 14], abs=0.2)


def test_joined_broadcasts_may_number_their_tracks_anew(talk, tmp_path):
    first = write(tmp_path, "ts", talk[: 8 * RATE]).read_bytes()
    second = write(tmp_path, "ts", talk[8 * RATE :], mpegts_start_pid="768").read_bytes()
    assert place(read_audio(first + second), talk, 14) == pytest.approx(14, abs=0.2)  # two encoders' padding


def test_joined_videos_keep_each_ones_late_start(talk, tmp_path):
    first = write(tmp_path, "ts", talk[: 8 * RATE], picture_seconds=10).read_bytes()
    second = write(tmp_path, "ts", talk[8 * RATE :], lambda at: at + 3, picture_seconds=11).read_bytes()
    assert place(read_audio(first + second), talk, 10) == near(10 + 3 + 2)


def test_chained_ogg_may_change_codec_rate_and_channels(talk):
    stereo = np.tile(soxr.resample(talk[5 * RATE : 10 * RATE], RATE, 44_100)[:, None], 2)
    links = [saved(talk[: 5 * RATE], RATE, "OPUS", "OGG"), saved(stereo, 44_100, "VORBIS", "OGG")]
    chain = b"".join([*links, saved(talk[10 * RATE :], RATE, "VORBIS", "OGG")])
    decoded = read_audio(chain)
    assert [place(decoded, talk, second) for second in (2, 7, 14)] == [2, 7, 14]
    assert (len(decoded), stated_seconds(chain)) == (len(talk), near(16))
    assert np.concatenate(list(read_channels(chain))).shape == (len(talk), 1)


@pytest.mark.parametrize("share", [0.0, 0.4, 1.0], ids=["start", "middle", "end"])
@pytest.mark.parametrize("filler", [bytes, np.random.default_rng(0).bytes], ids=["zeros", "noise"])
def test_damaged_flac_keeps_its_length_and_says_so(talk, caplog, share, filler):
    whole = saved(talk, kind="FLAC")
    at = 200 + int(share * (len(whole) - 20_200))
    decoded, expected = read_audio(whole[:at] + filler(20_000) + whole[at + 20_000 :]), read_audio(whole)
    assert len(decoded) == len(expected)
    assert np.all((decoded == expected) | (decoded == 0))
    assert np.mean(decoded == expected) > 0.85
    [message] = caplog.messages
    assert "damaged" in message


@pytest.mark.parametrize("subtype", ["OPUS", "VORBIS"])
def test_damaged_ogg_keeps_its_length(talk, subtype):
    whole = saved(talk, subtype=subtype, kind="OGG")
    decoded = read_audio(whole[: len(whole) // 2] + bytes(3000) + whole[len(whole) // 2 + 3000 :])
    assert place(decoded, talk, 14) == near(14)


def test_flac_is_the_same_from_either_decoder(talk, monkeypatch):
    content = saved(np.stack([talk, talk[::-1]], axis=1), subtype="PCM_24", kind="FLAC")
    as_a_clip = read_audio(content)
    monkeypatch.setattr(decoders, "_CLIP_VALUES", 0)
    np.testing.assert_array_equal(read_audio(content), as_a_clip)


@pytest.mark.parametrize("kind", ["mkv", "mp4", "ts", "ogg"])
def test_a_track_for_each_person_is_heard_together_and_apart(talk, tmp_path, kind):
    early, late = talk[: 6 * RATE], soxr.resample(talk[8 * RATE :], RATE, 48_000)
    tracks = Track(early, CODECS[kind]), Track(late, CODECS[kind], 48_000, retime=lambda at: at + 3)
    path = mux(tmp_path / f"a.{kind}", *tracks)
    apart = np.concatenate(list(read_channels(path)))
    for first, second in [apart.T, [read_audio(path)] * 2, [read_audio(Segment(path, channel=n)) for n in (0, 1)]]:
        assert (place(first, talk, 1), place(second, talk, 14)) == (near(1), near(9))
    assert np.abs(apart[7 * RATE :, 0]).max() < 1e-4


@pytest.mark.parametrize(
    ("channels", "other"),
    [
        (6, {"codec": "aac"}),
        (2, {"codec": "ac3", "rate": 32_000}),
        (1, {"codec": "aac", "language": "fra"}),
        (1, {"codec": "aac", "disposition": Disposition.comment}),
    ],
    ids=["downmix", "another encoding", "dub", "commentary"],
)
def test_other_versions_of_the_sound_are_left_out(talk, tmp_path, caplog, channels, other):
    caplog.set_level("INFO", "samevoice")
    main = Track(np.tile(talk[:RATE], (channels, 1)), "aac", language="eng", disposition=Disposition.default)
    both = mux(tmp_path / "both.mp4", Track(talk[RATE : 2 * RATE], **other), main)
    np.testing.assert_array_equal(read_audio(both), read_audio(mux(tmp_path / "main.mp4", main)))
    assert "only sound track 2 is used" in caplog.text
