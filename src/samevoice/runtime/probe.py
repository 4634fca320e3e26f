"""Synthesised speech on which int8 ranges are measured, and prepared or exported graphs are checked.

It is the same everywhere, so a clip's vector does not depend on what was embedded before it.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from samevoice.audio.samples import read_audio
from samevoice.support.arrays import SAMPLE_RATE, Floats

PROBE = Path(__file__).with_name("probe.opus")
PROBE_CLIPS = 16

_SPEEDS = (0.8, 1.25, 1.1, 0.9)
_BANDS_HERTZ = ((300, 3400), (0, 4000), (0, 2500), (100, 5500))
# 98, 150, 301 and 523 frames: odd lengths, and partial last segments of CAM++, are where graphs go wrong.
_CHECK_LENGTHS = (15_920, 24_321, 48_400, 83_920)


def calibration_clips() -> list[Floats]:
    """The probe's clips, and a second of each at another speed and as a harder recording would have it."""
    clips, rng = np.array_split(read_audio(PROBE), PROBE_CLIPS), np.random.default_rng(0)
    harder = []
    for number, (speed, band) in enumerate(zip(_SPEEDS, _BANDS_HERTZ, strict=True)):
        silent, noisy, narrow, shouted = (_at_speed(clip, speed) for clip in clips[number :: len(_SPEEDS)])
        harder += [
            np.pad(silent, (0, (number + 1) * SAMPLE_RATE // 5)),
            noisy + rng.normal(0, (number + 1) * noisy.std() / 2, len(noisy)),
            _within(narrow, *band),
            np.clip(30 * shouted * np.abs(shouted), -1, 1),
        ]
    return clips + [clip.astype(np.float32) for clip in harder]


def _at_speed(clip: Floats, speed: float) -> NDArray[np.float64]:
    return np.asarray(np.interp(np.arange(SAMPLE_RATE) * speed, np.arange(len(clip)), clip))


def _within(clip: NDArray[np.float64], low_hertz: int, high_hertz: int) -> NDArray[np.float64]:
    hertz = np.fft.rfftfreq(len(clip), 1 / SAMPLE_RATE)
    return np.fft.irfft(np.fft.rfft(clip) * ((low_hertz <= hertz) & (hertz <= high_hertz)))


def check_clips() -> list[Floats]:
    """Cut elsewhere and with fresh noise, because the ranges are measured on this very speech."""
    speech = read_audio(PROBE)
    speech += 0.1 * speech.std() * np.random.default_rng(0).standard_normal(len(speech), np.float32)
    clips = np.split(speech, np.cumsum(_CHECK_LENGTHS))[:-1]
    clips[1] *= np.float32(0.01)  # a quiet recording
    return clips
