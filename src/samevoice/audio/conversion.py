"""Chunks of samples of any type, rate and channel count, converted as they come."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from samevoice.support.arrays import SAMPLE_RATE, Floats
from samevoice.support.errors import AudioError, UsageError

Block = tuple[Floats, int]
"""[frames, channels] with their rate."""

BLOCK_VALUES = 1 << 17
_RATES = range(1_000, 768_001)
_LARGEST_SAMPLE = 1e10


class Resampler:
    """Brings consecutive chunks of [frames, channels] to one rate. Their own rate may change on the way."""

    def __init__(self, rate: int, channels: int) -> None:
        self._rate = self._incoming_rate = rate
        self._nothing: Floats = np.empty((0, channels), np.float32)
        self._stream: soxr.ResampleStream | None = None

    def feed(self, frames: Floats, rate: int) -> Floats:
        if rate != self._incoming_rate:
            check_rate(rate)
            tail = self.flush()
            if rate != self._rate:
                self._stream, self._incoming_rate = soxr.ResampleStream(rate, self._rate, frames.shape[1]), rate
            return np.concatenate([tail, self.feed(frames, rate)])
        return self._stream.resample_chunk(np.ascontiguousarray(frames)) if self._stream else frames

    def flush(self) -> Floats:
        """The last few milliseconds, which the filter held back."""
        stream, self._stream, self._incoming_rate = self._stream, None, self._rate
        return stream.resample_chunk(self._nothing, last=True) if stream else self._nothing


class Converter:
    """Turns consecutive chunks into mono float32 at one rate: an even mix of the channels, or just one of them."""

    def __init__(self, rate: int = SAMPLE_RATE, channel: int | None = None) -> None:
        self._resampler, self._channel = Resampler(rate, 1), channel
        self._covariance = np.zeros((1, 1))

    def feed(self, samples: NDArray[Any], rate: int) -> Floats:
        """What is ready after this chunk, which is [frames] or [frames, channels] of floats or integers."""
        return self._resampler.feed(self._mono(as_frames(samples))[:, None], rate)[:, 0]

    def flush(self) -> Floats:
        """What is left after the last chunk."""
        return self._resampler.flush()[:, 0]

    def convert(self, blocks: Iterable[Block]) -> Iterator[Floats]:
        for frames, rate in blocks:
            yield self.feed(frames, rate)
        yield self.flush()

    def _mono(self, frames: Floats) -> Floats:
        channels = frames.shape[1]
        if self._channel is not None and not 0 <= self._channel < channels:
            raise AudioError(f"it has no channel {self._channel} (it has {channels}, counted from 0)")
        if self._channel is not None or channels == 1:
            return frames[:, self._channel or 0]
        if len(self._covariance) != channels:
            self._covariance = np.zeros((channels, channels))
        self._covariance += frames.T @ frames
        return frames @ _mixing_weights(self._covariance)


def as_frames(samples: NDArray[Any]) -> Floats:
    """Float32 [frames, channels], on which integers' full scale is 1."""
    array = np.asarray(samples)
    if array.ndim not in (1, 2) or (array.dtype.kind != "f" and array.dtype not in ("uint8", "int16", "int32")):
        raise UsageError("Give samples as floats, uint8, int16 or int32, with one axis for time and one for channels.")
    frames = array[:, None] if array.ndim == 1 else array
    if frames.dtype.kind == "f":
        if not -_LARGEST_SAMPLE < float(frames.min(initial=0)) <= float(frames.max(initial=0)) < _LARGEST_SAMPLE:
            raise AudioError("it holds non-finite samples (NaN, infinity or absurdly large values)")
        return frames.astype(np.float32, copy=False)
    scaled: Floats = np.multiply(frames, 2.0 ** (1 - 8 * frames.itemsize), dtype=np.float32)
    return scaled - np.float32(1) if frames.dtype.kind == "u" else scaled


def check_rate(rate: int) -> None:
    if not _RATES[0] <= rate <= _RATES[-1]:
        raise AudioError(f"its sample rate, {rate} Hz, is outside {_RATES[0]} to {_RATES[-1]} Hz")


def conformed(blocks: Iterable[Block], rate: int, channels: int) -> Iterator[Floats]:
    """At one rate and width. Where a joined recording has another layout, every channel gets its mix."""
    resampler = Resampler(rate, channels)
    for frames, own_rate in blocks:
        fitting = frames if frames.shape[1] == channels else frames.mean(axis=1, keepdims=True).repeat(channels, 1)
        yield resampler.feed(fitting, own_rate)
    yield resampler.flush()


def after(blocks: Iterable[Block], seconds: float) -> Iterator[Block]:
    """The blocks without their first seconds."""
    for frames, rate in blocks:
        passed = max(0, round(seconds * rate))
        seconds -= len(frames) / rate
        if passed < len(frames):
            yield frames[passed:], rate


def _mixing_weights(covariance: NDArray[np.float64]) -> Floats:
    """An even mix, in which a channel wired against the loudest one is turned over so that they do not cancel."""
    power = covariance.diagonal()
    loudest = power.argmax()
    opposed = covariance[loudest] < -0.5 * np.sqrt(power * power[loudest])
    return (np.where(opposed, -1, 1) / len(power)).astype(np.float32)
