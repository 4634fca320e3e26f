"""Front ends: what each network hears of 16 kHz samples."""

from collections.abc import Callable

import numpy as np

from samevoice.features.filterbank import Filterbank, kaldi_fbank, log_mel
from samevoice.support.arrays import Floats

FrontEnd = Callable[[Floats], Floats]


def standard_waveform(samples: Floats) -> Floats:
    """The samples themselves, with zero mean and unit variance over each clip."""
    centred = samples - samples.mean(axis=-1, keepdims=True)
    return np.asarray(centred / np.maximum(centred.std(axis=-1, ddof=1, keepdims=True), 1e-12), np.float32)


FILTERBANKS: dict[str, Filterbank] = {
    "3d-speaker": kaldi_fbank("povey", scale=1),
    "wespeaker": kaldi_fbank("hamming", scale=32768),
    "log-mel": log_mel(),
}
FRONT_ENDS: dict[str, FrontEnd] = {**FILTERBANKS, "waveform": standard_waveform}
