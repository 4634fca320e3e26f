"""Front ends that only ONNX files use: NeMo's, and sherpa-onnx's own versions of Kaldi's and of NeMo's."""

from dataclasses import replace

import numpy as np

from samevoice.features import FrontEnd
from samevoice.features.filterbank import (
    FFT_HERTZ,
    KALDI_FLOOR,
    PREEMPHASIS,
    Filterbank,
    kaldi_fbank,
    periodic_hann,
    triangles,
)
from samevoice.support.arrays import SAMPLE_RATE, Floats

_SHERPA_TOP_HERTZ = 7600
_NEMO_LOG_GUARD = 2.0**-24
_NEMO_DEVIATION_GUARD = 1e-5


def nemo(bins: int, frame_samples: int, hop_samples: int) -> FrontEnd:
    """NeMo's `FilterbankFeatures` at inference, normalised `per_feature`."""
    window, mel = np.hanning(frame_samples).astype(np.float32), _slaney_mel(bins, SAMPLE_RATE / 2)
    filterbank = Filterbank(window, mel, 0, hop_samples, reflected_samples=frame_samples // 2)

    def front_end(samples: Floats) -> Floats:
        emphasised = np.concatenate([samples[:1], samples[1:] - np.float32(PREEMPHASIS) * samples[:-1]])
        return _standardised(np.log(filterbank.energies(emphasised) + np.float32(_NEMO_LOG_GUARD)), ddof=1)

    return front_end


def sherpa_nemo(bins: int, frame_samples: int, hop_samples: int) -> FrontEnd:
    """sherpa-onnx gives NeMo's models Kaldi's frames."""
    window, mel = periodic_hann(frame_samples), _slaney_mel(bins, _SHERPA_TOP_HERTZ)
    filterbank = Filterbank(window, mel, KALDI_FLOOR, hop_samples, preemphasis=PREEMPHASIS)
    return lambda samples: _standardised(filterbank(samples), ddof=0)


def sherpa_kaldi(scale: float, *, subtract_mean: bool) -> FrontEnd:
    """Always with Povey's window, and with Kaldi's `snip_edges` off: a frame is centred on the middle of each hop."""
    filterbank = replace(kaldi_fbank("povey", scale, _SHERPA_TOP_HERTZ), subtract_mean=subtract_mean)
    frame, hop = filterbank.frame_samples, filterbank.hop_samples
    return lambda samples: filterbank(np.pad(samples, ((frame - hop) // 2, frame // 2), "symmetric"))


def _standardised(features: Floats, ddof: int) -> Floats:
    deviation = features.std(axis=0, ddof=ddof, dtype=np.float64) + _NEMO_DEVIATION_GUARD
    return np.asarray((features - features.mean(axis=0, dtype=np.float64)) / deviation, np.float32)


def _slaney_mel(bins: int, top_hertz: float) -> Floats:
    """librosa's default: triangles of equal area, on a scale that is linear up to 1 kHz and logarithmic above."""
    mels_to_1_khz, mels_per_neper = 15, 27 / np.log(6.4)
    mels = np.linspace(0, mels_to_1_khz + mels_per_neper * np.log(top_hertz / 1000), bins + 2)
    kilohertz = np.where(mels < mels_to_1_khz, mels / mels_to_1_khz, np.exp((mels - mels_to_1_khz) / mels_per_neper))
    corners = 1000 * kilohertz
    return np.asarray(triangles(FFT_HERTZ, corners) * 2 / (corners[2:] - corners[:-2]), np.float32)
