"""Synthesised speech on which int8 ranges are measured, and prepared or exported graphs are checked.

It is the same everywhere, so a clip's vector does not depend on what was embedded before it.
"""

from pathlib import Path

import numpy as np

from samevoice.audio.samples import read_audio
from samevoice.support.arrays import Floats

PROBE = Path(__file__).with_name("probe.opus")
PROBE_CLIPS = 16

# 98, 150, 301 and 523 frames: odd lengths, and partial last segments of CAM++, are where graphs go wrong.
_CHECK_LENGTHS = (15_920, 24_321, 48_400, 83_920)


def calibration_clips() -> list[Floats]:
    return np.array_split(read_audio(PROBE), PROBE_CLIPS)


def check_clips() -> list[Floats]:
    """Cut elsewhere and with fresh noise, because the ranges are measured on this very speech."""
    speech = read_audio(PROBE)
    speech += 0.1 * speech.std() * np.random.default_rng(0).standard_normal(len(speech), np.float32)
    clips = np.split(speech, np.cumsum(_CHECK_LENGTHS))[:-1]
    clips[1] *= np.float32(0.01)  # a quiet recording
    return clips
