"""Faults of microphones, lines and processing, each of a random severity. Chained, they teach damage in general."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.signal
from numpy.typing import NDArray

from samevoice.augment import effects, synthetic
from samevoice.support.arrays import SAMPLE_RATE, Floats

Damage = Callable[[Floats, np.random.Generator], NDArray[np.floating[Any]]]

_LONGEST_CHAIN = 3
_MILLISECOND = SAMPLE_RATE // 1000
_SPECTRUM_SAMPLES = 512


def damaged(samples: Floats, rng: np.random.Generator) -> Floats:
    """Through one to three different faults in a random order, at the same length and level."""
    loudness = effects.level(samples)
    for kind in rng.permutation(len(DAMAGES))[: rng.integers(1, _LONGEST_CHAIN + 1)]:
        samples = DAMAGES[kind](samples / effects.level(samples), rng).astype(np.float32)
    return samples * np.float32(loudness / effects.level(samples))


# Each of these takes samples whose root mean square is one.


def clipped(samples: Floats, rng: np.random.Generator) -> Floats:
    limit = 2 ** rng.uniform(-2, 1)
    return np.clip(samples, -limit, limit)


def saturated(samples: Floats, rng: np.random.Generator) -> Floats:
    """An overdriven amplifier, whose bias adds even harmonics."""
    bias = rng.uniform(0, 0.7)
    return np.asarray(np.tanh(2 ** rng.uniform(-1, 2) * samples + bias) - np.tanh(bias))


def quantised(samples: Floats, rng: np.random.Generator) -> Floats:
    step = 2 ** rng.uniform(-3, 0.3)
    return np.asarray(np.round(samples / step) * step)


def with_lost_packets(samples: Floats, rng: np.random.Generator) -> Floats:
    """Each leaves silence, or the packet before it is played again."""
    packet = int(rng.choice([10, 20, 40, 60])) * _MILLISECOND
    lost = np.repeat(rng.random(len(samples) // packet + 1) < rng.uniform(0.03, 0.25), packet)[: len(samples)]
    return np.where(lost, np.roll(samples, packet) * rng.integers(2), samples)


def with_echo(samples: Floats, rng: np.random.Generator) -> Floats:
    """One reflection: a short delay combs the spectrum, and a long one is heard apart."""
    delay = int(_MILLISECOND * 2 ** rng.uniform(0, 8))
    return samples + rng.uniform(0.3, 0.9) * np.roll(samples, delay)


def with_hum(samples: Floats, rng: np.random.Generator) -> Floats:
    """The mains, or a motor: a buzz with many harmonics."""
    cycle = rng.standard_normal(int(SAMPLE_RATE / rng.uniform(45, 130)), np.float32)
    buzz = synthetic.coloured(np.resize(cycle, len(samples)), rng, spread_db=4, slope_db=rng.uniform(-9, -2))
    return effects.mix(samples, buzz, rng.uniform(0, 20))


def with_crackle(samples: Floats, rng: np.random.Generator) -> Floats:
    clicks = rng.laplace(size=len(samples)) * (rng.random(len(samples)) < 2 ** rng.uniform(2, 8) / SAMPLE_RATE)
    return effects.mix(samples, clicks.astype(np.float32), rng.uniform(3, 20))


def equalised(samples: Floats, rng: np.random.Generator) -> Floats:
    """From muffled to tinny, with resonances."""
    return synthetic.coloured(samples, rng, spread_db=rng.uniform(3, 9), slope_db=rng.uniform(-5, 4))


def notched(samples: Floats, rng: np.random.Generator) -> Floats:
    low = 200 * 2 ** rng.uniform(0, 4.3)
    sections = scipy.signal.butter(3, [low, low * rng.uniform(1.2, 1.9)], "bandstop", fs=SAMPLE_RATE, output="sos")
    return np.asarray(scipy.signal.sosfilt(sections, samples))


def fading(samples: Floats, rng: np.random.Generator) -> Floats:
    """A moving talker, or a gain control that pumps."""
    gains_db = rng.normal(0, rng.uniform(3, 9), 2 + int(rng.uniform(1, 15) * len(samples) / SAMPLE_RATE))
    places = np.linspace(0, len(gains_db) - 1, len(samples))
    return np.asarray(samples * 10 ** (np.interp(places, range(len(gains_db)), gains_db) / 20))


def over_denoised(samples: Floats, rng: np.random.Generator) -> Floats:
    """Spectral subtraction (Boll, 1979) that takes the weak parts of the speech too, and leaves chirps."""
    spectrum = scipy.signal.stft(samples, nperseg=_SPECTRUM_SAMPLES)[2]
    floor = np.quantile(np.abs(spectrum), rng.uniform(0.3, 0.75), axis=1, keepdims=True)
    gains = np.maximum(1 - floor / (np.abs(spectrum) + 1e-9), 10 ** rng.uniform(-2, -0.7))
    return np.asarray(scipy.signal.istft(spectrum * gains)[1][: len(samples)])


DAMAGES: tuple[Damage, ...] = (
    clipped,
    saturated,
    quantised,
    with_lost_packets,
    with_echo,
    with_hum,
    with_crackle,
    equalised,
    notched,
    fading,
    over_denoised,
)
