import io
import tracemalloc

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import correlate

from samevoice.audio.conversion import Converter
from samevoice.audio.samples import Segment, read_audio, stated_seconds
from samevoice.audio.segments import as_wav, read_segments
from samevoice.support.errors import AudioError
from tests.media import Track, mux, saved


class CountingFile(io.BytesIO):
    bytes_read = 0

    def read(self, size=-1):
        self.bytes_read += len(content := super().read(size))
        return content


@pytest.fixture(scope="module")
def call(talk):
    """Two sides at 44.1 kHz."""
    return saved(soxr.resample(np.stack([talk, talk[::-1]], axis=1), 16_000, 44_100), 44_100)


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.wav", "pcm_s24le"),
        ("a.flac", "flac"),
        ("a.mp3", "libmp3lame"),
        ("a.m4a", "aac"),
        ("a.ts", "mp2"),
        ("a.opus", "libopus"),
        ("a.mkv", "flac"),
    ],
)
def test_segment_is_that_stretch_of_the_whole(talk, tmp_path, name, codec):
    path = mux(tmp_path / name, Track(np.tile(soxr.resample(talk, 16_000, 48_000), (2, 1)), codec, 48_000))
    whole = read_audio(path)
    for start, end in [(0, 1.5), (11.05, 13.2)]:
        part, around = read_audio(Segment(path, start, end)), whole[round(start * 16_000) :][:40_000]
        assert len(part) == round((end - start) * 16_000)
        fits = correlate(np.pad(around, 16), part, "valid")[:33]  # Matroska's timestamps are in milliseconds
        assert fits.max() / np.dot(part, part) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize(("name", "codec"), [("a.wav", "pcm_s16le"), ("a.flac", "flac"), ("a.mov", "alac")])
def test_short_span_of_a_long_file_reads_little_of_it(talk, tmp_path, name, codec):
    file = CountingFile(mux(tmp_path / name, Track(np.tile(talk, 20), codec)).read_bytes())
    np.testing.assert_allclose(read_audio(Segment(file, 16 * 19 + 3, 16 * 19 + 5)), talk[48_000:80_000], atol=1e-4)
    assert file.bytes_read < len(file.getvalue()) / 4


@given(
    st.lists(st.tuples(st.floats(0, 15.9), st.none() | st.floats(0.01, 5), st.sampled_from([None, 0, 1])), max_size=4)
)
def test_many_segments_are_what_each_is_alone(call, spans):
    segments = [Segment(call, start, length and start + length, channel) for start, length, channel in spans]
    together = dict(read_segments(segments))
    assert len(together) == len(segments)
    for index, segment in enumerate(segments):
        np.testing.assert_allclose(together[index], read_audio(segment), atol=1e-5)


def test_many_segments_take_one_decoding_and_little_memory(talk):
    file = CountingFile(saved(np.tile(talk, 40)))
    tracemalloc.start()
    lengths = [len(samples) for _, samples in read_segments([Segment(file, n, n + 3) for n in range(630, -1, -1)])]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert lengths == [48_000] * 631
    assert file.bytes_read < 1.01 * len(file.getvalue())
    assert peak < 40 * talk.nbytes / 8


@pytest.mark.parametrize(
    ("span", "cause"),
    [((17, 18), "ends before 17 s"), ((3, 3), "no audio"), ((-1, 2), "no audio"), ((0, 1, 2), "no channel 2")],
)
def test_bad_segment_has_its_cause_and_spoils_no_other(call, span, cause):
    with pytest.raises(AudioError, match=cause):
        read_audio(Segment(call, *span))
    results = dict(read_segments([Segment(call, *span), Segment(call, 15, 99)]))
    assert cause in str(results[0])
    assert len(results[1]) == 16_000


def test_every_segment_of_an_unreadable_file_has_its_cause():
    results = read_segments([Segment("missing.wav", 0, 1), Segment("missing.wav", 1, 2, channel=1)])
    assert ["No such file" in str(error) for _, error in results] == [True, True]


def test_stated_length_of_a_segment(call):
    assert (stated_seconds(Segment(call, 2, 5)), stated_seconds(Segment(call, 2))) == (3, 14)


def test_clip_is_cut_at_the_files_own_rate(call):
    clip, rate = soundfile.read(io.BytesIO(as_wav(Segment(call, 2.5, 4, channel=1))))
    assert rate == 44_100
    np.testing.assert_allclose(clip, soundfile.read(io.BytesIO(call))[0][110_250:176_400, 1], atol=1e-4)


@given(st.lists(st.integers(0, 44_100), max_size=6))
def test_live_chunks_of_any_size_give_the_files_samples(call, cuts):
    frames, converter = soundfile.read(io.BytesIO(call), 44_100, dtype="int16")[0][:, :1], Converter()
    chunks = [converter.feed(chunk, 44_100) for chunk in np.split(frames, sorted(cuts))]
    np.testing.assert_allclose(np.concatenate([*chunks, converter.flush()]), read_audio((frames, 44_100)), atol=1e-6)


def test_live_chunks_may_change_rate():
    converter = Converter()
    chunks = [converter.feed(np.ones(rate), rate) for rate in (8000, 16_000, 48_000)]
    assert sum(map(len, [*chunks, converter.flush()])) == 48_000
