"""The front ends of `samevoice.features` in torch, for padded batches on any device."""

import torch
from torch import Tensor, nn

from samevoice.features import FILTERBANKS
from samevoice.features.basis import spectral_matrices
from samevoice.features.filterbank import Filterbank
from samevoice.nets.layers import Lengths, masked, statistics, time_mean


def front_end(name: str) -> nn.Module:
    """Maps [batch, samples] and their lengths to a network's two arguments. It stays in float32 under autocast."""
    return LogMel(FILTERBANKS[name]) if name in FILTERBANKS else StandardWaveform()


class StandardWaveform(nn.Module):
    def forward(self, samples: Tensor, lengths: Lengths = None) -> tuple[Tensor, Lengths]:
        mean, deviation = statistics(samples.unsqueeze(1), lengths, eps=1e-24).unbind(1)
        return masked((samples - mean) / deviation, lengths), lengths


class LogMel(nn.Module):
    def __init__(self, filterbank: Filterbank) -> None:
        super().__init__()
        self.filterbank = filterbank
        self.spectrum, self.mel = (
            nn.Buffer(torch.from_numpy(matrix), persistent=False) for matrix in spectral_matrices(filterbank)
        )

    def forward(self, samples: Tensor, lengths: Lengths = None) -> tuple[Tensor, Lengths]:
        bank = self.filterbank
        if bank.reflected_samples:
            samples = _reflected(samples, lengths, bank.reflected_samples)
        if lengths is not None:
            lengths = (lengths + 2 * bank.reflected_samples - bank.frame_samples) // bank.hop_samples + 1
        with torch.autocast(samples.device.type, enabled=False):
            energies = (samples.unfold(1, bank.frame_samples, bank.hop_samples) @ self.spectrum).square() @ self.mel
        x = (masked(energies.transpose(1, 2), lengths).clamp(min=bank.floor)).log() * bank.log_scale
        if bank.dynamic_range is not None:
            x = x.maximum(x.amax((1, 2), keepdim=True) - bank.dynamic_range)
        if bank.subtract_mean:
            x = x - time_mean(x, lengths)
        return masked(x, lengths).transpose(1, 2), lengths


def _reflected(samples: Tensor, lengths: Lengths, count: int) -> Tensor:
    """Each clip mirrored about its own first and last sample."""
    batch, width = samples.shape
    last = width - 1 if lengths is None else lengths.unsqueeze(1) - 1
    places = torch.arange(-count, width + count, device=samples.device).abs()
    return samples.gather(1, (last - (last - places).abs()).clamp(min=0).expand(batch, -1))
