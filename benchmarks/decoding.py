"""Seconds of sound a second from a file to 16 kHz mono, beside FFmpeg's own decoder and resampler through PyAV."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import av
import numpy as np
import soxr

from samevoice.audio.samples import Segment, read_audio
from samevoice.support.arrays import SAMPLE_RATE
from samevoice.support.parallel import single_threaded_blas
from tests.media import Track, mux

VOICES = Path(__file__).parent.parent / "examples" / "voices"
CLIP_SECONDS, LONG_SECONDS = 4, 120
KINDS = [
    ("flac", "flac", 16_000, 1),
    ("flac", "flac", 48_000, 2),
    ("wav", "pcm_s16le", 48_000, 2),
    ("mp3", "libmp3lame", 44_100, 2),
    ("m4a", "aac", 48_000, 2),
    ("opus", "libopus", 48_000, 2),
]


def with_pyav(path):
    """The usual way: frames are gathered, and then mixed and resampled by FFmpeg."""
    fifo, resampler = av.AudioFifo(), av.AudioResampler("flt", "mono", SAMPLE_RATE)
    with av.open(str(path)) as container:
        for frame in container.decode(audio=0):
            frame.pts = None
            fifo.write(frame)
    return np.concatenate([frame.to_ndarray()[0] for frame in resampler.resample(fifo.read())])


def seconds_for(read, audio, threads=1, repeats=3):
    """The best of a few runs, in each of which every thread reads the audio once."""
    times = []
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(repeats):
            started = time.perf_counter()
            list(pool.map(read, [audio] * threads))
            times.append(time.perf_counter() - started)
    return min(times)


def main():
    speech = np.concatenate([read_audio(path) for path in sorted(VOICES.glob("*.opus"))])
    print("| File | Clip | Long | Long, two threads | 3 s near its end, ms |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder, single_threaded_blas():
        for suffix, codec, rate, channels in KINDS:
            mono = soxr.resample(np.resize(speech, (LONG_SECONDS + 1) * SAMPLE_RATE), SAMPLE_RATE, rate)
            samples = np.stack([mono[rate:], mono[:-rate]][:channels])
            clip = mux(Path(folder, f"clip.{suffix}"), Track(samples[:, : CLIP_SECONDS * rate], codec, rate))
            long = mux(Path(folder, f"long.{suffix}"), Track(samples, codec, rate))
            cells = []
            for path, seconds, threads in [(clip, CLIP_SECONDS, 1), (long, LONG_SECONDS, 1), (long, LONG_SECONDS, 2)]:
                ours, theirs = (
                    threads * seconds / seconds_for(read, path, threads) for read in (read_audio, with_pyav)
                )
                cells.append(f"{ours:,.0f} ({theirs:,.0f})")
            span = seconds_for(read_audio, Segment(long, LONG_SECONDS - 5, LONG_SECONDS - 2))
            print(f"| {suffix}, {rate / 1000:g} kHz, {channels} | {' | '.join(cells)} | {1000 * span:.0f} |")


if __name__ == "__main__":
    main()
