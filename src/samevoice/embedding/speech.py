"""How much speech a recording holds and how clear it is, judged two seconds at a time by a very small network."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from samevoice.audio.samples import MIN_SECONDS, is_silent
from samevoice.features import FILTERBANKS
from samevoice.scoring import Quality
from samevoice.support.arrays import SAMPLE_RATE, Floats

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

NETWORK = Path(__file__).with_name("speech.onnx")
NO_SPEECH = "no speech"

_PIECE_SAMPLES = 2 * SAMPLE_RATE
_DYNAMIC_RANGE = 14.0  # 60 dB
_LEAST_PRESENCE = 0.1


def measure_speech(samples: Floats) -> Quality:
    """The quality of 16 kHz samples."""
    measures = np.zeros(3, np.float32)
    for piece in np.array_split(samples, max(1, round(len(samples) / _PIECE_SAMPLES))):
        if len(piece) >= MIN_SECONDS * SAMPLE_RATE and not is_silent(piece):
            presence, share, clarity = judge(spectrogram(piece))
            share *= presence >= _LEAST_PRESENCE
            measures += np.array([1, share, share * clarity], np.float32) * (len(piece) / SAMPLE_RATE)
    return Quality.of(measures)


def spectrogram(piece: Floats) -> Floats:
    """Log mel energies that depend on neither loudness nor a steady filter."""
    energies = FILTERBANKS["3d-speaker"].log_energies(piece / np.abs(piece).max())
    energies = np.maximum(energies, energies.max() - _DYNAMIC_RANGE)
    return np.asarray(energies - energies.mean(axis=0), np.float32)


def judge(frames: Floats) -> Floats:
    """From 0 to 1: the chance that anyone speaks, for what share of the time, and how clearly."""
    judgement: Floats = _network().run(None, {"spectrogram": frames[None]})[0][0]
    return judgement


@cache
def _network() -> "InferenceSession":
    from samevoice.runtime.session import open_session

    return open_session(NETWORK.read_bytes())
