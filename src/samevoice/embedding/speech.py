"""How much speech a recording holds and how clear it is, judged two seconds at a time by a very small network."""

from dataclasses import replace
from functools import cache
from itertools import compress
from math import ceil
from pathlib import Path
from typing import NamedTuple

import numpy as np
from onnxruntime import InferenceSession

from samevoice.audio.samples import MIN_SECONDS, is_silent
from samevoice.embedding.pauses import without_pauses
from samevoice.embedding.windows import WHOLE_CLIP_SAMPLES
from samevoice.features import FILTERBANKS
from samevoice.runtime.session import open_session
from samevoice.scoring import Quality
from samevoice.support.arrays import SAMPLE_RATE, Floats

NETWORK = Path(__file__).with_name("speech.onnx")
NO_SPEECH = "no speech"
FILTERBANK = FILTERBANKS["3d-speaker"]
"""The default model's, so that it is computed once for both networks."""

_WITHOUT_FLOOR = replace(FILTERBANK, floor=1e-30)  # Kaldi's floor would make the measures depend on loudness
_PIECE_FRAMES = 2 * SAMPLE_RATE // FILTERBANK.hop_samples
_DYNAMIC_RANGE = 14.0  # 60 dB, in natural logs of energy
_LEAST_PRESENCE = 0.35  # a little under even, since refusing a person is the worse mistake
_SURELY_SPEECH = 0.9  # short of this in any piece, the pieces must agree, since each is a chance to be fooled
_SURELY_NO_SPEECH = 0.03  # a piece with less presence is cut out, as a pause is


class SpokenPart(NamedTuple):
    """A clip without its pauses, and without stretches of other sounds alone."""

    samples: Floats
    log_energies: Floats
    quality: Quality

    @property
    def features(self) -> Floats:
        """The same as `FILTERBANK(samples)`."""
        floored = np.maximum(self.log_energies, np.log(np.float32(FILTERBANK.floor)))
        return np.asarray(floored - floored.mean(axis=0), np.float32)


def measure_speech(samples: Floats) -> Quality:
    """The quality of 16 kHz samples."""
    parts = np.array_split(samples, max(1, ceil(len(samples) / WHOLE_CLIP_SAMPLES)))
    usable = (part for part in parts if len(part) >= MIN_SECONDS * SAMPLE_RATE and not is_silent(part))
    return Quality.stack(find_speech(part).quality for part in usable).total()


def find_speech(clip: Floats) -> SpokenPart:
    """For a clip that `check_usable` accepts."""
    samples = without_pauses(clip)
    energies = log_energies(samples)
    pieces = spectrograms(energies)
    presence, share, clarity = _network().run(None, {"spectrogram": pieces})[0].T
    audible = len(samples) / SAMPLE_RATE
    is_spoken = presence.max() >= _SURELY_SPEECH or presence.mean() >= _LEAST_PRESENCE
    spoken = share * (is_spoken & (presence >= _LEAST_PRESENCE)) * (audible / len(pieces))
    is_kept = presence >= _SURELY_NO_SPEECH
    if is_spoken and not is_kept.all():
        samples = np.concatenate(list(compress(np.array_split(samples, len(pieces)), is_kept)))
        energies = log_energies(samples)
    return SpokenPart(samples, energies, Quality.of([audible, spoken.sum(), spoken @ clarity]))


def log_energies(samples: Floats) -> Floats:
    return _WITHOUT_FLOOR.log_energies(samples)


def spectrograms(energies: Floats) -> Floats:
    """Equal pieces of about 2 s, as [pieces, frames, bins], that depend on neither loudness nor a steady filter."""
    count = max(1, round(len(energies) / _PIECE_FRAMES))
    pieces = energies[: len(energies) // count * count].reshape(count, -1, energies.shape[1])
    pieces = np.maximum(pieces, pieces.max(axis=(1, 2), keepdims=True) - _DYNAMIC_RANGE)
    return np.asarray(pieces - pieces.mean(axis=1, keepdims=True), np.float32)


@cache
def _network() -> InferenceSession:
    """For each piece, from 0 to 1: the chance that anyone speaks, for what share of the time, and how clearly."""
    return open_session(NETWORK.read_bytes())
