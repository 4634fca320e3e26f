"""Decoded files, kept in memory while there is room."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from samevoice.audio.samples import Audio, Segment, check_usable, is_silent, read_blocks
from samevoice.support.arrays import SAMPLE_RATE, Floats

MAX_SECONDS = 600
_PIECE_TRIES = 5


class DecodedFiles:
    """Reads the first ten minutes of each file. Files are drawn at random, so evicting one would gain nothing."""

    def __init__(self, room_bytes: float = 1e9) -> None:
        self._room_bytes = room_bytes
        self._kept: dict[Audio, NDArray[np.float16]] = {}

    def read(self, audio: Audio, check: Callable[[Floats], None] = check_usable) -> NDArray[np.float16]:
        """Raises AudioError for a file that is unreadable, silent or too short."""
        is_file = isinstance(audio.source if isinstance(audio, Segment) else audio, str)
        if is_file and (kept := self._kept.get(audio)) is not None:
            return kept
        blocks, missing = [np.empty(0, np.float32)], MAX_SECONDS * SAMPLE_RATE
        for block in read_blocks(audio):
            blocks.append(block[:missing])
            if (missing := missing - len(block)) <= 0:
                break
        samples = np.concatenate(blocks)
        check(samples)
        halves = within_full_scale(samples).astype(np.float16)
        if is_file and halves.nbytes <= self._room_bytes:
            self._room_bytes -= halves.nbytes
            self._kept[audio] = halves
        return halves


def within_full_scale(samples: Floats) -> Floats:
    return samples / np.float32(max(1.0, np.abs(samples).max()))


def piece(samples: NDArray[np.floating], length: int, rng: np.random.Generator) -> Floats:
    """A random stretch of exactly this length, audible if one can be found. A shorter recording is looped."""
    if len(samples) < length:
        return np.resize(np.roll(samples, rng.integers(len(samples))).astype(np.float32), length)
    for start in rng.integers(len(samples) - length + 1, size=_PIECE_TRIES):
        if not is_silent(stretch := samples[start : start + length].astype(np.float32)):
            break
    return stretch
