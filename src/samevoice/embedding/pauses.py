"""Cutting the pauses out of a clip, by its level.

A pause says something of the room and the microphone and nothing of the voice, so it makes strangers seem alike.
"""

import numpy as np

from samevoice.audio.samples import MIN_SECONDS, frame_powers
from samevoice.support.arrays import SAMPLE_RATE, Floats

_FRAME_SAMPLES = SAMPLE_RATE // 50
_SILENCE_DB = 80  # this far under the loudest frame is digital silence, which goes even beside speech
_BACKGROUND_AND_SPEECH_QUANTILES = (0.1, 0.95)
_THRESHOLD_SHARE = 0.4  # of the way from the background's level up to the speech's
_THRESHOLD_DEPTH_DB = (20, 36)  # the least and most under the speech's level; the least spares speech in loud noise
_MARGIN_FRAMES = 10  # kept on each side of a loud frame, for soft consonants and the gaps between words


def without_pauses(samples: Floats) -> Floats:
    """The parts of a usable 16 kHz clip that stand out from its background, joined. Its loudness does not matter."""
    decibels = 10 * np.log10(frame_powers(samples, _FRAME_SAMPLES) + 1e-20)
    audible = decibels > decibels.max() - _SILENCE_DB
    levels = np.sort(decibels[audible])
    background, speech = (levels[int(quantile * len(levels))] for quantile in _BACKGROUND_AND_SPEECH_QUANTILES)
    depth = np.clip((1 - _THRESHOLD_SHARE) * (speech - background), *_THRESHOLD_DEPTH_DB)
    loud_nearby = np.convolve(decibels > speech - depth, np.ones(2 * _MARGIN_FRAMES + 1, bool))
    kept = audible & loud_nearby[_MARGIN_FRAMES:-_MARGIN_FRAMES]
    if kept.all() or kept.sum() * _FRAME_SAMPLES < MIN_SECONDS * SAMPLE_RATE:
        return samples
    frames = samples[: len(kept) * _FRAME_SAMPLES].reshape(-1, _FRAME_SAMPLES)
    return np.compress(kept, frames, axis=0).ravel()
