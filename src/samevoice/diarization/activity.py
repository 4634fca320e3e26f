"""What a detector says of each frame of a recording."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from samevoice.support.arrays import SAMPLE_RATE, Floats, Ints

FRAME_SAMPLES = 270
FRAME_SECONDS = FRAME_SAMPLES / SAMPLE_RATE
FIRST_FRAME_SAMPLE = 360  # a frame stands for the middle of the 991 samples that the network hears for it
WINDOW_SAMPLES = 10 * SAMPLE_RATE
WINDOW_FRAMES = 589


class Window(NamedTuple):
    """How likely each of three voices is at each frame from `start` on. Their order holds in this window only."""

    start: int
    voices: Floats


class Activity(NamedTuple):
    """For each frame, the chance that anyone speaks, the chance that two do, and the level."""

    speech: Floats
    overlap: Floats
    decibels: Floats
    windows: list[Window]


def frames(seconds: float) -> int:
    return round(seconds / FRAME_SECONDS)


def sample_at(frame_numbers: Ints) -> Ints:
    return frame_numbers * FRAME_SAMPLES + FIRST_FRAME_SAMPLE


def decibels(samples: Floats) -> Floats:
    """Each frame's level."""
    count = max(0, len(samples) - FIRST_FRAME_SAMPLE) // FRAME_SAMPLES
    framed = samples[FIRST_FRAME_SAMPLE:][: count * FRAME_SAMPLES].reshape(count, FRAME_SAMPLES)
    return np.asarray(10 * np.log10(framed.var(axis=1) + 1e-12), np.float32)


def blend(starts: Sequence[int], values: Sequence[Floats], frame_count: int) -> Floats:
    """The mean over overlapping windows, each trusted most in its middle."""
    total, weight = np.zeros((2, frame_count + WINDOW_FRAMES), np.float32)
    taper = np.hamming(WINDOW_FRAMES).astype(np.float32)
    for start, own in zip(starts, values, strict=True):
        total[start : start + WINDOW_FRAMES] += taper * own
        weight[start : start + WINDOW_FRAMES] += taper
    return np.asarray(total / np.maximum(weight, 1e-6), np.float32)[:frame_count]
