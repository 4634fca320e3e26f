"""Log mel energies every 10 ms, in Kaldi's convention and in torchaudio's."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from samevoice.support.arrays import SAMPLE_RATE, Floats

BINS = 80
FRAME_SAMPLES = 400
HOP_SAMPLES = 160
FFT_SIZE = 512


@dataclass(frozen=True, eq=False)
class Filterbank:
    """Turns [..., samples] into [..., frames, 80]. Its fields are all that another runtime needs to do the same."""

    window: Floats
    mel: Floats  # [257, 80]
    floor: float
    reflected_samples: int = 0  # added at each end
    preemphasis: float | None = None  # comes after each frame has lost its mean, as in Kaldi
    log_scale: float = 1.0
    dynamic_range: float | None = None  # below the clip's maximum
    subtract_mean: bool = False

    def __call__(self, samples: Floats) -> Floats:
        features = self.log_energies(samples)
        if self.dynamic_range is not None:
            np.maximum(features, features.max(axis=(-2, -1), keepdims=True) - self.dynamic_range, out=features)
        if self.subtract_mean:
            features -= features.mean(axis=-2, keepdims=True)
        return features

    def log_energies(self, samples: Floats) -> Floats:
        """The features before anything that depends on the whole clip."""
        if self.reflected_samples:
            samples = np.pad(samples, [(0, 0)] * (samples.ndim - 1) + [(self.reflected_samples,) * 2], "reflect")
        frames = sliding_window_view(samples, FRAME_SAMPLES, axis=-1)[..., ::HOP_SAMPLES, :]
        # An unscaled float32 transform takes NumPy's float64 loop, at a third of the speed.
        spectrum = np.fft.rfft(self.windowed(frames), norm="forward").view(np.float32)
        np.square(spectrum, out=spectrum)
        energies = (spectrum[..., ::2] + spectrum[..., 1::2]) @ self.mel * np.float32(FFT_SIZE**2)
        features: Floats = np.log(np.maximum(energies, self.floor, out=energies), out=energies)
        return features * np.float32(self.log_scale)

    def windowed(self, frames: Floats) -> Floats:
        """[..., 400] frames made ready for the FFT, as [..., 512]. The map is linear."""
        padded = np.zeros((*frames.shape[:-1], FFT_SIZE), np.float32)
        ready = padded[..., :FRAME_SAMPLES]
        if self.preemphasis is None:
            ready[:] = frames
        else:
            centred = frames - frames.mean(axis=-1, keepdims=True)
            np.multiply(centred[..., :-1], -self.preemphasis, out=ready[..., 1:])
            ready[..., 0] = -self.preemphasis * centred[..., 0]
            ready += centred
        ready *= self.window
        return padded


def kaldi_fbank(window: Literal["povey", "hamming"], scale: float) -> Filterbank:
    """Kaldi's fbank without dither on samples times `scale`, less each bin's mean over the clip."""
    taper = np.hanning(FRAME_SAMPLES) ** 0.85 if window == "povey" else np.hamming(FRAME_SAMPLES)
    mel = _triangles(_mel(_FFT_HERTZ), _mel_corners(8000))
    floor = float(np.finfo(np.float32).eps)
    return Filterbank((scale * taper).astype(np.float32), mel, floor, preemphasis=0.97, subtract_mean=True)


def log_mel() -> Filterbank:
    """Decibels of centred Hann frames, with a floor 80 dB under the clip's own maximum."""
    corners = 700 * np.expm1(_mel_corners(7600))
    return Filterbank(
        np.hanning(FRAME_SAMPLES + 1)[:-1].astype(np.float32),
        _triangles(_FFT_HERTZ, corners),
        floor=1e-10,
        reflected_samples=FRAME_SAMPLES // 2,
        log_scale=10 / np.log(10),
        dynamic_range=80.0,
    )


_FFT_HERTZ = np.arange(FFT_SIZE // 2 + 1, dtype=np.float64) * SAMPLE_RATE / FFT_SIZE


def _mel(hertz: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.log1p(hertz / 700)


def _mel_corners(top_hertz: float) -> NDArray[np.float64]:
    low, high = _mel(np.array([20.0, top_hertz])).tolist()
    return np.linspace(low, high, BINS + 2, dtype=np.float64)


def _triangles(positions: NDArray[np.float64], corners: NDArray[np.float64]) -> Floats:
    peaks = np.eye(BINS + 2)[1:-1]
    return np.stack([np.interp(positions, corners, peak) for peak in peaks], axis=1).astype(np.float32)
