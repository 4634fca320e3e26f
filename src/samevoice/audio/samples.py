"""Any recording as 16 kHz mono float32 samples in [-1, 1]."""

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import soxr
from numpy.typing import NDArray

from samevoice.audio.decoders import BLOCK_VALUES, Block, decode, header_seconds
from samevoice.support.arrays import SAMPLE_RATE, Floats
from samevoice.support.errors import AudioError, UsageError
from samevoice.support.storage import PathLike

Audio = PathLike | bytes | BinaryIO | tuple[NDArray[Any], int]
"""A path, a file's bytes, an open binary file, or an array with its sample rate."""

MIN_SECONDS = 0.25
MAX_HOURS = 100
_RATES = range(1_000, 768_001)
_SILENCE_RMS = 5e-5  # above 16-bit dither, below any recording of speech
_MIN_AUDIBLE_SECONDS = 0.1


def read_audio(audio: Audio) -> Floats:
    """The whole recording. Raises AudioError if it cannot be decoded."""
    return np.concatenate([np.empty(0, np.float32), *read_blocks(audio)])


def read_blocks(audio: Audio) -> Iterator[Floats]:
    """The recording in consecutive blocks of varying size, in bounded memory."""
    if isinstance(audio, tuple):
        yield from _standardise(_array_blocks(*audio))
    else:
        with opened(audio) as file:
            yield from _standardise(decode(file))


def stated_seconds(audio: Audio) -> float | None:
    """The duration without decoding, for a progress bar: it may be wrong, and is None if unknown or unreadable."""
    if isinstance(audio, tuple):
        return max(np.shape(audio[0]), default=0) / max(audio[1], 1)
    try:
        with opened(audio) as file:
            return header_seconds(file)
    except AudioError:
        return None


@contextmanager
def opened(audio: PathLike | bytes | BinaryIO) -> Iterator[BinaryIO]:
    """A seekable file at its start; a failure to open or read it is an AudioError."""
    try:
        if isinstance(audio, str | os.PathLike):
            if Path(audio).exists() and not Path(audio).is_file():
                raise AudioError("not a regular file")
            with Path(audio).open("rb") as file:
                yield file
        elif isinstance(audio, bytes):
            yield io.BytesIO(audio)
        elif is_rereadable(audio):
            try:
                yield audio
            finally:
                audio.seek(0)
        else:
            yield io.BytesIO(audio.read())
    except OSError as error:
        raise AudioError(f"cannot be read ({error.strerror or error})") from error


def is_rereadable(file: BinaryIO) -> bool:
    """Whether an open file can be read in place, more than once. Any other is read into memory."""
    return hasattr(file, "seekable") and file.seekable() and file.tell() == 0


def audible_seconds(samples: Floats) -> float:
    """How much of the clip is above digital silence."""
    hop = SAMPLE_RATE // 100
    frames = samples[: len(samples) // hop * hop].reshape(-1, hop)
    return int(np.count_nonzero(frames.std(axis=1) > _SILENCE_RMS)) / 100


def is_silent(samples: Floats) -> bool:
    """Whether the clip holds nothing but silence, or a click in it."""
    return audible_seconds(samples) < _MIN_AUDIBLE_SECONDS


def check_usable(samples: Floats) -> None:
    """Raise AudioError for a clip that is too short or silent."""
    if not len(samples):
        raise AudioError("empty: it holds no audio")
    if len(samples) < MIN_SECONDS * SAMPLE_RATE:
        raise AudioError(f"too short ({len(samples) / SAMPLE_RATE:.3f} s; {MIN_SECONDS} s is the least)")
    if is_silent(samples):
        raise AudioError("silent")


def _array_blocks(array: NDArray[Any], rate: int) -> Iterator[Block]:
    frames = np.asarray(array)
    if frames.ndim not in (1, 2) or (frames.dtype.kind != "f" and frames.dtype not in ("uint8", "int16", "int32")):
        raise UsageError("Give samples as floats, uint8, int16 or int32, with one axis for time and one for channels.")
    if not frames.size:
        return
    frames = frames.reshape(len(frames), -1)
    if frames.shape[1] > frames.shape[0]:
        frames = frames.T
    full_scale = 1 if frames.dtype.kind == "f" else 2 ** (8 * frames.itemsize - 1)
    centre = full_scale if frames.dtype.kind == "u" else 0
    for start in range(0, len(frames), BLOCK_VALUES):
        block = frames[start : start + BLOCK_VALUES].astype(np.float32)
        yield (block - np.float32(centre)) / np.float32(full_scale), int(rate)


def _standardise(blocks: Iterable[Block]) -> Iterator[Floats]:
    seconds = 0.0
    for (rate, channels), run in groupby(blocks, lambda block: (block[1], block[0].shape[1])):
        if rate not in _RATES:
            raise AudioError(f"its sample rate, {rate} Hz, is outside {_RATES[0]} to {_RATES[-1]} Hz")
        resampler = soxr.ResampleStream(rate, SAMPLE_RATE, 1) if rate != SAMPLE_RATE else None
        covariance = np.zeros((channels, channels))
        for frames, _ in run:
            if not np.abs(frames).max() < 1e10:
                raise AudioError("it holds non-finite samples (NaN, infinity or absurdly large values)")
            if (seconds := seconds + len(frames) / rate) > MAX_HOURS * 3600:
                raise AudioError(f"longer than the limit of {MAX_HOURS} hours")
            if channels == 1:
                mono = frames[:, 0]
            else:
                covariance += frames.T @ frames
                mono = frames @ _mixing_weights(covariance)
            yield resampler.resample_chunk(mono) if resampler else mono
        if resampler:
            yield resampler.resample_chunk(np.empty(0, np.float32), last=True)


def _mixing_weights(covariance: NDArray[np.float64]) -> Floats:
    """An even mix, in which a channel wired against the loudest one is turned over so that they do not cancel."""
    power = covariance.diagonal()
    loudest = power.argmax()
    opposed = covariance[loudest] < -0.5 * np.sqrt(power * power[loudest])
    return (np.where(opposed, -1, 1) / len(power)).astype(np.float32)
