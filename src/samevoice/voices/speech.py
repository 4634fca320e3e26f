"""How much speech a recording holds and how clear it is, judged two seconds at a time by a very small network."""

import zlib
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy
from numpy.lib.stride_tricks import sliding_window_view

from samevoice.audio.inputs import Inputs, Recording
from samevoice.audio.samples import MIN_SECONDS, is_silent
from samevoice.embedding import Embedder, Embeddings
from samevoice.features import FILTERBANKS
from samevoice.support.arrays import SAMPLE_RATE, Bools, Floats
from samevoice.support.storage import PathLike

WEIGHTS = Path(__file__).with_name("speech.safetensors")
LAYERS = (((2, 2), 2), ((2, 2), 1), ((2, 1), 1), ((1, 2), 0), ((1, 1), 0))
"""Each convolution's strides in frequency and time, and its padding in frequency."""
MEASURES = ("audible seconds", "speech seconds", "speech seconds times clarity")
NO_SPEECH = "no speech"

_PIECE_SAMPLES = 2 * SAMPLE_RATE
_DYNAMIC_RANGE = 14.0  # 60 dB
_LEAST_PRESENCE = 0.1
_LEAST_SPEECH_SECONDS = 0.1
_LEAST_SPEECH_SHARE = 0.03  # a long noise is mistaken for speech now and then


def measure_speech(samples: Floats) -> Floats:
    """The MEASURES of 16 kHz samples. Those of a recording's parts add up to the whole's."""
    measures = np.zeros(len(MEASURES), np.float32)
    for piece in np.array_split(samples, max(1, round(len(samples) / _PIECE_SAMPLES))):
        if len(piece) >= MIN_SECONDS * SAMPLE_RATE and not is_silent(piece):
            presence, share, clarity = judge(spectrogram(piece))
            share *= presence >= _LEAST_PRESENCE
            measures += np.array([1, share, share * clarity], np.float32) * (len(piece) / SAMPLE_RATE)
    return measures


def speech_seconds(measures: Floats) -> Floats:
    return measures[..., 1]


def clarity(measures: Floats) -> Floats:
    """The likely correlation of the spectrogram with that of the same speech undistorted: 1 in a studio."""
    return np.asarray(measures[..., 2] / np.maximum(speech_seconds(measures), 1e-6), np.float32)


def has_speech(measures: Floats) -> Bools:
    least = np.maximum(_LEAST_SPEECH_SECONDS, _LEAST_SPEECH_SHARE * measures[..., 0])
    return np.asarray(speech_seconds(measures) >= least)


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


class _Meter:
    def __init__(self) -> None:
        self.name = f"speech {_LEAST_PRESENCE} {zlib.crc32(_weights()['output.weight'].data)}"

    def __call__(self, samples: Floats) -> Floats:
        return measure_speech(samples)


def embed_speech(
    embedder: Embedder, inputs: Inputs | Iterable[Recording], *, root: PathLike | None = None, cache: bool
) -> tuple[Embeddings, Floats]:
    """Vectors and measures from one decoding. A recording without speech is unusable like any other."""
    heard = embedder.embed(inputs, root=root, cache=cache, meter=_Meter())
    measures = np.zeros((len(heard.paths), len(MEASURES)), np.float32)
    if heard.measures is not None and heard.measures.size:
        measures = heard.measures
    speechless = np.flatnonzero(~has_speech(measures)).tolist()
    heard.vectors[speechless] = np.nan
    causes = {row: heard.problems.get(row, NO_SPEECH) for row in speechless}
    problems = {row: f"{NO_SPEECH} (silent)" if cause == "silent" else cause for row, cause in causes.items()}
    return replace(heard, problems=problems), measures
