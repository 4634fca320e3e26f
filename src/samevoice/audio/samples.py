"""Any recording as 16 kHz mono float32 samples in [-1, 1], on the clock that a player shows."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from numbers import Real
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np
from numpy.typing import NDArray

from samevoice.audio.conversion import BLOCK_VALUES, Block, Converter, as_frames, check_rate, conformed
from samevoice.audio.decoders import decode, header_seconds
from samevoice.support.arrays import SAMPLE_RATE, Floats
from samevoice.support.cancellation import check_cancelled
from samevoice.support.errors import AudioError, UsageError
from samevoice.support.storage import PathLike

Source = PathLike | bytes | BinaryIO | tuple[NDArray[Any], int]
"""A path, a file's bytes, an open binary file, or an array with its sample rate."""

MIN_SECONDS = 0.25
MAX_HOURS = 100
_SILENCE_RMS = 5e-5  # above 16-bit dither, below any recording of speech
_MIN_AUDIBLE_SECONDS = 0.1
_RESAMPLER_REACH_SECONDS = 0.1


@dataclass(frozen=True, slots=True)
class Segment:
    """A stretch of a recording, in seconds. Channels count from 0 through all tracks; without one, they are mixed."""

    source: Source
    start: float = 0.0
    end: float | None = None
    channel: int | None = None

    @property
    def origin(self) -> int:
        """Where decoding begins: at a whole second, the samples of every rate coincide."""
        return max(0, int(self.start - _RESAMPLER_REACH_SECONDS))

    def span(self, rate: int = SAMPLE_RATE) -> range:
        """Which of the recording's samples it holds."""
        return range(round(self.start * rate), round(min(self.end or np.inf, sys.maxsize // 2 / rate) * rate))

    def check(self) -> None:
        if not 0 <= self.start < MAX_HOURS * 3600 or not (self.end is None or self.end > self.start):
            raise AudioError(f"no audio lies from {self.start} s to {self.end or 0} s")

    def empty_error(self) -> AudioError:
        return AudioError(f"the recording ends before {self.start:g} s" if self.start else "empty: it holds no audio")


Audio = Source | Segment


def read_audio(audio: Audio) -> Floats:
    """The whole recording. Raises AudioError if it cannot be decoded, or holds no samples."""
    return np.concatenate(list(read_blocks(audio)))


def read_blocks(audio: Audio) -> Iterator[Floats]:
    """The recording in consecutive blocks of varying size, in bounded memory."""
    segment = as_segment(audio)
    yield from cut(Converter(channel=segment.channel).convert(stored_blocks(segment.source, segment.origin)), segment)


def read_channels(audio: Audio) -> Iterator[Floats]:
    """Like `read_blocks`, but as [samples, channels], with every channel of every track that is heard."""
    segment = as_segment(audio)
    if segment.channel is not None:
        yield from (samples[:, None] for samples in read_blocks(segment))
        return
    blocks = stored_blocks(segment.source, segment.origin)
    if (first := next(blocks, None)) is None:
        raise segment.empty_error()
    yield from cut(conformed(chain([first], blocks), SAMPLE_RATE, first[0].shape[1]), segment)


def stated_seconds(audio: Audio) -> float | None:
    """The duration without decoding, for a progress bar: it may be wrong, and is None if unknown or unreadable."""
    audio = checked(audio)
    if isinstance(audio, Segment):
        end = stated_seconds(audio.source) if audio.end is None else audio.end
        return None if end is None else max(0, end - audio.start)
    if isinstance(audio, tuple):
        return max(np.shape(audio[0]), default=0) / max(audio[1], 1)
    if not isinstance(audio, str | os.PathLike | bytes) and not is_rereadable(audio):
        return None  # looking would use it up
    try:
        with opened(audio) as file:
            return header_seconds(file)
    except AudioError:
        return None


def checked(audio: object) -> Audio:
    """The argument itself if it is a kind of Audio; otherwise a UsageError says what to pass."""
    source = audio.source if isinstance(audio, Segment) else audio
    is_file = hasattr(source, "read") and not isinstance(source, io.TextIOBase)
    is_array = isinstance(source, tuple) and len(source) == 2 and np.ndim(source[0]) and isinstance(source[1], Real)
    if not (is_file or is_array or isinstance(source, str | os.PathLike | bytes)):
        raise UsageError(
            "Audio is a path, a file's bytes, a file opened with 'rb', or an array with its rate: (samples, 16000). "
            f"This is of type {type(source).__name__}."
        )
    return cast(Audio, audio)


def as_segment(audio: Audio) -> Segment:
    segment = audio if isinstance(audio, Segment) else Segment(audio)
    segment.check()
    return segment


def stored_blocks(source: Source, start: int) -> Iterator[Block]:
    """The sound from `start` seconds on, at its own rate and with its own channels."""
    checked(source)
    seconds: float = start
    for frames, rate in _array_blocks(*source, start) if isinstance(source, tuple) else _file_blocks(source, start):
        check_cancelled()
        if (seconds := seconds + len(frames) / rate) > MAX_HOURS * 3600:
            raise AudioError(f"longer than the limit of {MAX_HOURS} hours")
        yield frames, rate


def cut(blocks: Iterable[Floats], segment: Segment, rate: int = SAMPLE_RATE) -> Iterator[Floats]:
    """The segment's part of blocks that begin at its origin."""
    span, position = segment.span(rate), segment.origin * rate
    for block in blocks:
        if len(piece := block[max(0, span.start - position) : span.stop - position]):
            yield piece
        if (position := position + len(block)) >= span.stop:
            break
    if not span or position <= span.start:
        raise segment.empty_error()


@contextmanager
def opened(audio: PathLike | bytes | BinaryIO) -> Iterator[BinaryIO]:
    """A seekable file at its start; a failure to open or read it is an AudioError."""
    checked(audio)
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


def frame_powers(samples: Floats, frame_samples: int) -> Floats:
    """The variance of each whole frame, in fewer passes than `np.var` takes."""
    frames = samples[: len(samples) // frame_samples * frame_samples].reshape(-1, frame_samples)
    centred = frames - np.einsum("ij->i", frames)[:, None] / frame_samples
    return np.asarray(np.vecdot(centred, centred) / frame_samples, np.float32)


def audible_seconds(samples: Floats) -> float:
    """How much of the clip is above digital silence."""
    return int(np.count_nonzero(frame_powers(samples, SAMPLE_RATE // 100) > _SILENCE_RMS**2)) / 100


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


def _file_blocks(source: PathLike | bytes | BinaryIO, start: int) -> Iterator[Block]:
    with opened(source) as file:
        yield from decode(file, start)


def _array_blocks(array: NDArray[Any], rate: int, start: int) -> Iterator[Block]:
    check_rate(rate)
    frames = np.asarray(array)
    if frames.ndim == 2 and frames.shape[1] > frames.shape[0]:
        frames = frames.T
    for first in range(start * int(rate), len(frames) if frames.size else 0, BLOCK_VALUES):
        yield as_frames(frames[first : first + BLOCK_VALUES]), int(rate)
