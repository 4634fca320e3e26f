"""Noise, music and rooms made from random numbers, for when there are no recordings of them."""

import numpy as np
import scipy.fft

from samevoice.support.arrays import SAMPLE_RATE, Floats


def coloured(samples: Floats, rng: np.random.Generator, spread_db: float, slope_db: float = 0) -> Floats:
    """Through a random smooth filter, tilted by `slope_db` an octave."""
    size = scipy.fft.next_fast_len(len(samples), real=True)
    octaves = np.linspace(0, 7, 12)
    gains = 10 ** ((rng.normal(0, spread_db, len(octaves)) + slope_db * octaves) / 20)
    curve = np.interp(np.arange(size // 2 + 1), size / 2 * 2 ** (octaves - 7), gains).astype(np.float32)
    return np.asarray(scipy.fft.irfft(scipy.fft.rfft(samples, size) * curve, size)[: len(samples)], np.float32)


def noise(length: int, rng: np.random.Generator) -> Floats:
    """From hiss to rumble, and from steady to clattering."""
    steady = coloured(rng.standard_normal(length, np.float32), rng, spread_db=5, slope_db=rng.uniform(-6, 1))
    swells = np.exp(rng.normal(0, rng.uniform(0, 1.5), rng.integers(2, 40)))
    return steady * np.interp(np.linspace(0, len(swells) - 1, length), range(len(swells)), swells).astype(np.float32)


def music(length: int, rng: np.random.Generator) -> Floats:
    """Overlapping notes that fade, all with one random timbre."""
    harmonics = np.arange(1, 13)
    timbre = rng.uniform(0, 1, len(harmonics)) / harmonics ** rng.uniform(0.5, 2)
    cycle = (timbre @ np.sin(np.outer(harmonics, np.linspace(0, 2 * np.pi, 1024, endpoint=False)))).astype(np.float32)
    ticks = np.arange(SAMPLE_RATE)
    fade = np.exp(-rng.uniform(2, 10) * ticks / SAMPLE_RATE).astype(np.float32)
    notes = np.zeros(length + 2 * SAMPLE_RATE, np.float32)
    for start in rng.integers(length + SAMPLE_RATE, size=int(rng.uniform(3, 8) * (1 + length / SAMPLE_RATE))):
        hertz = 65.4 * 2 ** (rng.integers(48) / 12)
        notes[start : start + SAMPLE_RATE] += cycle[(ticks * (1024 * hertz / SAMPLE_RATE)).astype(int) & 1023] * fade
    return notes[SAMPLE_RATE:-SAMPLE_RATE]


def room(rng: np.random.Generator) -> Floats:
    """An impulse response: the direct sound, a few early reflections and a tail that dies away."""
    length = int(rng.uniform(0.15, 1.0) * SAMPLE_RATE)
    tail = rng.standard_normal(length, np.float32)
    tail[rng.integers(40, 800, size=8)] += rng.normal(0, 8, 8)
    tail = coloured(tail, rng, spread_db=3, slope_db=rng.uniform(-2, 0)) * np.logspace(0, -3, length, dtype=np.float32)
    tail[0] = np.linalg.norm(tail) * 10 ** (rng.uniform(-10, 10) / 20)
    return tail
