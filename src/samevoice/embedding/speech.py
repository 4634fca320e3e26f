"""How much speech a recording holds and how clear it is, judged two seconds at a time by a very small network."""

from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy
from numpy.lib.stride_tricks import sliding_window_view

from samevoice.audio.samples import MIN_SECONDS, is_silent
from samevoice.features import FILTERBANKS
from samevoice.scoring import Quality
from samevoice.support.arrays import SAMPLE_RATE, Floats

WEIGHTS = Path(__file__).with_name("speech.safetensors")
LAYERS = (((2, 2), 2), ((2, 2), 1), ((2, 1), 1), ((1, 2), 0), ((1, 1), 0))
"""Each convolution's strides in frequency and time, and its padding in frequency."""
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
    weights, maps = _weights(), frames.T[..., None]
    for layer, ((band_step, time_step), padding) in enumerate(LAYERS):
        kernel = weights[f"convolutions.{layer}.weight"]
        padded = np.zeros((len(maps) + 2 * padding, maps.shape[1] + 2, maps.shape[2]), np.float32)
        padded[padding : padding + len(maps), 1:-1] = maps
        windows = sliding_window_view(padded, kernel.shape[:3])[::band_step, ::time_step, 0]
        maps = np.maximum(np.tensordot(windows, kernel, 3) + weights[f"convolutions.{layer}.bias"], 0)
    logits = weights["output.weight"] @ np.concatenate([maps[0].mean(axis=0), maps[0].max(axis=0)])
    return np.asarray((1 + np.tanh((logits + weights["output.bias"]) / 2)) / 2, np.float32)


@cache
def _weights() -> dict[str, Floats]:
    """With kernels as [frequency, time, channels in, channels out]."""
    return {
        name: np.ascontiguousarray(tensor.transpose(2, 3, 1, 0) if tensor.ndim == 4 else tensor, np.float32)
        for name, tensor in safetensors.numpy.load_file(WEIGHTS).items()
    }
