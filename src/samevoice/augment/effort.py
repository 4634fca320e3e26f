"""What raising or lowering the voice does to 16 kHz speech."""

import numpy as np
from scipy import fft, signal

from samevoice.augment.effects import change_speed
from samevoice.support.arrays import Floats

_OCTAVES = (-0.15, 0.55)
_SPECTRUM_SAMPLES = 512
_ENVELOPE_QUEFRENCIES = 26  # shorter than any pitch period
_BRIGHTENING_BINS = 16  # above 500 Hz
_MOST_GAIN = 3  # in natural logs


def with_other_effort(speech: Floats, rng: np.random.Generator) -> Floats:
    """At another pitch with the same formants, and brighter and quicker the higher it is."""
    factor = 2 ** rng.uniform(*_OCTAVES)
    spectra = signal.stft(change_speed(speech, factor), nperseg=_SPECTRUM_SAMPLES)[2]
    cepstra = fft.irfft(np.log(np.abs(spectra) + 1e-5), axis=0)
    cepstra[_ENVELOPE_QUEFRENCIES : 1 - _ENVELOPE_QUEFRENCIES] = 0
    envelopes, bins = fft.rfft(cepstra, axis=0).real, np.arange(len(spectra))
    restored = envelopes[np.minimum((bins * factor).round().astype(int), bins[-1])]
    tilt = (1 + bins / _BRIGHTENING_BINS)[:, None] ** np.log2(factor)
    return np.asarray(
        signal.istft(spectra * np.exp(np.minimum(restored - envelopes, _MOST_GAIN)) * tilt)[1], np.float32
    )
