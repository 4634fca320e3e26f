"""Log mel energies, in Kaldi's convention and in torchaudio's."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from samevoice.support.arrays import SAMPLE_RATE, Floats

BINS = 80
FRAME_SAMPLES = 400
FFT_SIZE = 512
FFT_HERTZ = np.arange(FFT_SIZE // 2 + 1, dtype=np.float64) * SAMPLE_RATE / FFT_SIZE
KALDI_FLOOR = float(np.finfo(np.float32).eps)
PREEMPHASIS = 0.97


@dataclass(frozen=True, eq=False)
class Filterbank:
    """Turns [..., samples] into [..., frames, bins]. Its fields are all that another runtime needs to do the same."""

    window: Floats  # as long as a frame
    mel: Floats  # [257, bins]
    floor: float
    hop_samples: int = 160
    reflected_samples: int = 0  # added at each end
    remove_offset: bool = False  # each frame's mean
    preemphasis: float = 0.0  # within each frame, as in Kaldi
    log_scale: float = 1.0
    dynamic_range: float | None = None  # below the clip's maximum
    subtract_mean: bool = False  # each bin's, over the clip

    @property
    def frame_samples(self) -> int:
        return len(self.window)

    @property
    def bins(self) -> int:
        return int(self.mel.shape[1])

    def __call__(self, samples: Floats) -> Floats:
        features = self.log_energies(samples)
        if self.dynamic_range is not None:
            np.maximum(features, features.max(axis=(-2, -1), keepdims=True) - self.dynamic_range, out=features)
        if self.subtract_mean:
            features -= features.mean(axis=-2, keepdims=True)
        return features

    def log_energies(self, samples: Floats) -> Floats:
        """The features before anything that depends on the whole clip."""
        energies = self.energies(samples)
        np.log(np.maximum(energies, self.floor, out=energies), out=energies)
        return energies if self.log_scale == 1 else energies * np.float32(self.log_scale)

    def energies(self, samples: Floats) -> Floats:
        if self.reflected_samples:
            samples = np.pad(samples, [(0, 0)] * (samples.ndim - 1) + [(self.reflected_samples,) * 2], "reflect")
        # An unscaled float32 transform takes NumPy's float64 loop, at a third of the speed.
        spectrum = np.fft.rfft(self.windowed(samples), norm="forward").view(np.float32)
        energies: Floats = np.square(spectrum, out=spectrum) @ self._mel_of_squares
        return energies

    def windowed(self, samples: Floats) -> Floats:
        """The frames made ready for the FFT, as [..., frames, 512]. The map is linear."""
        # Frames overlap, so the samples are emphasised once, and then each frame's first and its mean are put right.
        frames = self._framed(samples, self.frame_samples)
        emphasised = self._framed(samples[..., 1:] - self.preemphasis * samples[..., :-1], self.frame_samples - 1)
        gain = 1 - self.preemphasis  # of a constant
        offsets = np.einsum("...i->...", frames) * (gain * self.remove_offset / self.frame_samples)
        padded = np.zeros((*frames.shape[:-1], FFT_SIZE), np.float32)
        padded[..., 0] = gain * frames[..., 0] - offsets
        np.subtract(emphasised, offsets[..., None], out=padded[..., 1 : self.frame_samples])
        padded[..., : self.frame_samples] *= self.window
        return padded

    def _framed(self, samples: Floats, length: int) -> Floats:
        return sliding_window_view(samples, length, axis=-1)[..., :: self.hop_samples, :]

    @cached_property
    def _mel_of_squares(self) -> Floats:
        """For real and imaginary parts in turn, and undoing the transform's scaling."""
        return np.repeat(self.mel, 2, axis=0) * np.float32(FFT_SIZE**2)


def kaldi_fbank(window: Literal["povey", "hamming"], scale: float, top_hertz: float = 8000) -> Filterbank:
    """Kaldi's fbank without dither on samples times `scale`, less each bin's mean over the clip."""
    taper = np.hanning(FRAME_SAMPLES) ** 0.85 if window == "povey" else np.hamming(FRAME_SAMPLES)
    return Filterbank(
        (scale * taper).astype(np.float32),
        triangles(_mel(FFT_HERTZ), _mel_corners(top_hertz)),
        KALDI_FLOOR,
        remove_offset=True,
        preemphasis=PREEMPHASIS,
        subtract_mean=True,
    )


def log_mel() -> Filterbank:
    """Decibels of centred Hann frames, with a floor 80 dB under the clip's own maximum."""
    return Filterbank(
        periodic_hann(FRAME_SAMPLES),
        triangles(FFT_HERTZ, 700 * np.expm1(_mel_corners(7600))),
        floor=1e-10,
        reflected_samples=FRAME_SAMPLES // 2,
        log_scale=10 / np.log(10),
        dynamic_range=80.0,
    )


def periodic_hann(samples: int) -> Floats:
    return np.hanning(samples + 1)[:-1].astype(np.float32)


def triangles(positions: NDArray[np.float64], corners: NDArray[np.float64]) -> Floats:
    """[positions, bins]: each bin rises from one corner to a peak of one at the next, and falls to the third."""
    peaks = np.eye(len(corners))[1:-1]
    return np.stack([np.interp(positions, corners, peak) for peak in peaks], axis=1).astype(np.float32)


def _mel(hertz: NDArray[np.float64]) -> NDArray[np.float64]:
    """HTK's scale, without its factor of 1127."""
    return np.log1p(hertz / 700)


def _mel_corners(top_hertz: float) -> NDArray[np.float64]:
    low, high = _mel(np.array([20.0, top_hertz])).tolist()
    return np.linspace(low, high, BINS + 2, dtype=np.float64)
