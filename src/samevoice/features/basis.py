"""A filterbank's framing and Fourier transform as one matrix, for runtimes that are best at matrix products."""

import numpy as np

from samevoice.features.filterbank import Filterbank
from samevoice.support.arrays import Floats


def spectral_matrices(filterbank: Filterbank) -> tuple[Floats, Floats]:
    """The pair for which `(frames @ first) ** 2 @ second` is the mel energies of raw frames."""
    impulses = filterbank.windowed(np.eye(filterbank.frame_samples, dtype=np.float32))[:, 0]
    spectra = np.fft.rfft(impulses.astype(np.float64))
    return np.hstack([spectra.real, spectra.imag]).astype(np.float32), np.vstack([filterbank.mel] * 2)
