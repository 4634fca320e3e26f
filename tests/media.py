"""Writing test recordings in formats that libsndfile cannot."""

import io
from dataclasses import dataclass
from fractions import Fraction

import av
import numpy as np
import soundfile

LAYOUTS = {1: "mono", 2: "stereo", 6: "5.1"}
QUICK_ENCODING = {"aac": {"aac_coder": "fast"}, "libopus": {"compression_level": "0"}}


@dataclass
class Track:
    """`samples` are [channels, frames] or [frames]. `retime` gives a packet's new time, or None to lose it."""

    samples: np.ndarray
    codec: str
    rate: int = 16_000
    retime: object = None
    language: str | None = None
    disposition: int = 0


def encode(path, samples, rate, codec, *, video=False):
    """Write [channels, frames] float samples with FFmpeg; `video` puts a picture track before the sound."""
    return mux(path, Track(samples, codec, rate), picture_seconds=int(video))


def mux(path, *tracks, picture_seconds=0, kind=None, title=None, **options):
    """Write sound tracks, after a picture track with a frame for each second."""
    with av.open(str(path), "w", kind, container_options=options) as container:
        if title:
            container.metadata["title"] = title
        picture = container.add_stream("mpeg4", rate=1, width=16, height=16) if picture_seconds else None
        streams = [_add(container, track) for track in tracks]
        packets = [packet for stream, track in zip(streams, tracks, strict=True) for packet in _packets(stream, track)]
        for second in range(picture_seconds):
            frame = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
            frame.pts = second
            packets += picture.encode(frame)
        container.mux(sorted(packets, key=lambda packet: packet.dts * float(packet.time_base)))
    return path


def saved(samples, rate=16000, subtype="PCM_16", kind="WAV"):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=kind)
    return file.getvalue()


def shorten_sphere(samples, *, mu_law=False):
    """16-bit mono samples as NIST SPHERE, Shorten-compressed with no prediction (Robinson, CUED/F-INFENG/TR.156)."""

    def rice(value, bits):
        return "0" * (value >> bits) + "1" + (format(value % (1 << bits), f"0{bits}b") if bits else "")

    def number(value):
        return rice(value.bit_length(), 2) + rice(value, value.bit_length())

    # The type of sample, channels, block size, and no linear prediction, running mean or skipped bytes.
    code = "".join(map(number, (8 if mu_law else 5, 1, 256, 0, 0, 0)))
    for block in samples.reshape(-1, 256).tolist():
        code += rice(0, 2) + rice(12, 3) + "".join(rice(2 * each if each >= 0 else ~(2 * each), 13) for each in block)
    code += rice(4, 2)
    code += "0" * (-len(code) % 32)
    coding = f"{'ulaw' if mu_law else 'pcm'},embedded-shorten-v2.00"
    header = (
        f"NIST_1A\n   1024\nsample_count -i {len(samples)}\nsample_n_bytes -i {1 if mu_law else 2}\n"
        "channel_count -i 1\nsample_byte_format -s2 01\nsample_rate -i 16000\n"
        f"sample_coding -s{len(coding)} {coding}\nend_head\n"
    )
    return header.encode().ljust(1024) + b"ajkg\x02" + int(code, 2).to_bytes(len(code) // 8)


def _add(container, track):
    stream = container.add_stream(track.codec, rate=track.rate, layout=LAYOUTS[len(np.atleast_2d(track.samples))])
    stream.codec_context.bit_rate = 96_000
    stream.codec_context.options = dict(QUICK_ENCODING.get(track.codec, {}))
    stream.disposition = track.disposition
    if track.language:
        stream.metadata["language"] = track.language
    return stream


def _packets(stream, track):
    samples = np.ascontiguousarray(np.atleast_2d(track.samples), np.float32)
    frame = av.AudioFrame.from_ndarray(samples, format="fltp", layout=LAYOUTS[len(samples)])
    frame.rate, frame.pts, frame.time_base = track.rate, 0, Fraction(1, track.rate)
    for packet in [*stream.encode(frame), *stream.encode()]:
        tick = float(packet.time_base)
        seconds = track.retime(packet.pts * tick) if track.retime else packet.pts * tick
        if seconds is not None:
            packet.pts = packet.dts = round(seconds / tick)
            yield packet
