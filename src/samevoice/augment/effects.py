"""What rooms, noise and channels do to 16 kHz samples."""

from functools import cache
from typing import Literal, NamedTuple

import av
import numpy as np
import scipy.fft
import scipy.signal
import soxr

from samevoice.support.arrays import SAMPLE_RATE, Floats

CodecName = Literal["opus", "mp3", "aac", "g722", "mulaw"]


class _Codec(NamedTuple):
    encoder: str
    sample_rate: int
    bit_rates: tuple[int, ...]
    options: dict[str, str]


# Encoders search less than they could, which leaves the same kind of damage in a fraction of the time.
CODECS: dict[CodecName, _Codec] = {
    "opus": _Codec("libopus", 16000, (6, 7, 8, 10, 12, 16, 20), {"compression_level": "1"}),
    "mp3": _Codec("libmp3lame", 16000, (8, 16, 24, 32), {"compression_level": "7"}),
    "aac": _Codec("aac", 16000, (12, 16, 24, 32), {"aac_coder": "fast"}),
    "g722": _Codec("g722", 16000, (64,), {}),
    "mulaw": _Codec("pcm_mulaw", 8000, (64,), {}),
}


def level(samples: Floats) -> float:
    """The root mean square, never zero."""
    return max(float(np.sqrt(np.mean(np.square(samples)))), 1e-9)


def change_speed(samples: Floats, factor: float, quality: str = "HQ") -> Floats:
    """Faster and higher, or slower and lower, like a tape."""
    return samples if factor == 1 else np.asarray(soxr.resample(samples, SAMPLE_RATE * factor, SAMPLE_RATE, quality))


def reverberate(samples: Floats, response: Floats) -> Floats:
    """The samples in a room, neither delayed nor louder."""
    response = response[: len(samples)]
    direct = int(np.abs(response).argmax())
    size = scipy.fft.next_fast_len(len(samples) + len(response), real=True)
    wet = scipy.fft.irfft(scipy.fft.rfft(samples, size) * scipy.fft.rfft(response, size), size)
    aligned: Floats = wet[direct : direct + len(samples)]
    return aligned * np.float32(level(samples) / level(aligned))


def mix(samples: Floats, noise: Floats, snr_db: float) -> Floats:
    return samples + noise * np.float32(level(samples) / level(noise) * 10 ** (-snr_db / 20))


def limit_band(samples: Floats, low_hertz: int, high_hertz: int, order: int) -> Floats:
    return np.asarray(scipy.signal.sosfilt(_band_filter(low_hertz, high_hertz, order), samples), np.float32)


@cache
def _band_filter(low_hertz: int, high_hertz: int, order: int) -> object:
    return scipy.signal.butter(order, [low_hertz, high_hertz], "bandpass", fs=SAMPLE_RATE, output="sos")


def through_codec(samples: Floats, name: CodecName, kilobits: int) -> Floats:
    """Encoded and decoded again, at the same length. The codec's delay of a few hundredths of a second stays."""
    codec = CODECS[name]
    encoder = av.AudioCodecContext.create(codec.encoder, "w")
    assert isinstance(encoder, av.AudioCodecContext)
    assert encoder.codec.audio_formats
    encoder.sample_rate, encoder.layout, encoder.bit_rate = codec.sample_rate, "mono", 1000 * kilobits
    encoder.format, encoder.options = encoder.codec.audio_formats[0], dict(codec.options)
    frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
    frame.sample_rate = SAMPLE_RATE
    packets = [*encoder.encode(frame), *encoder.encode(None)]

    decoder = av.AudioCodecContext.create(encoder.codec.canonical_name, "r")
    assert isinstance(decoder, av.AudioCodecContext)
    decoder.sample_rate, decoder.layout, decoder.extradata = codec.sample_rate, "mono", encoder.extradata
    decoded = av.AudioFifo()
    for packet in packets:
        for frame in decoder.decode(packet):
            frame.pts = None
            decoded.write(frame)
    resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE)
    frames = [*resampler.resample(decoded.read()), *resampler.resample(None)]
    return np.resize(np.concatenate([frame.to_ndarray()[0] for frame in frames], dtype=np.float32), len(samples))
