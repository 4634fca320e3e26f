"""Layers that several networks share. Time is always the last axis."""

import torch
from torch import Tensor, nn

Lengths = Tensor | None
"""Each clip's true number of frames in a padded batch, or None when nothing is padded."""


def is_real(x: Tensor, lengths: Tensor) -> Tensor:
    """True at real frames and False at padding, in a shape that broadcasts over x."""
    return torch.arange(x.shape[-1], device=x.device) < lengths.view(-1, *[1] * (x.dim() - 1))


def masked(x: Tensor, lengths: Lengths) -> Tensor:
    """Zeros in the padding, which is what a convolution sees beyond the end of a lone clip."""
    return x if lengths is None else torch.where(is_real(x, lengths), x, 0)


def strided(lengths: Lengths, stride: int) -> Lengths:
    """The lengths after a convolution with this stride."""
    return None if lengths is None else (lengths + stride - 1) // stride


def time_mean(x: Tensor, lengths: Lengths) -> Tensor:
    """Each clip's mean over its frames, as [batch, channels, 1]."""
    if lengths is None:
        return x.mean(-1, keepdim=True)
    return (masked(x, lengths).sum(-1, keepdim=True, dtype=torch.float32) / lengths.view(-1, 1, 1)).to(x.dtype)


def statistics(x: Tensor, lengths: Lengths, eps: float = 1e-12) -> Tensor:
    """Each clip's means, then its unbiased standard deviations."""
    x = x.float()  # squares overflow in half precision
    frames = x.shape[-1] if lengths is None else lengths.view(-1, 1, 1)
    mean = time_mean(x, lengths)
    centred = x - mean
    variance = time_mean(centred * centred, lengths) * (frames / (frames - 1))
    return torch.cat([mean, (variance + eps).sqrt()], 1)


def conv2d(inputs: int, outputs: int, kernel: int, stride: int | tuple[int, int] = 1) -> nn.Conv2d:
    """A convolution over frequency and time that keeps their size, but for the stride."""
    return nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False)


def shortcut(inputs: int, outputs: int, stride: tuple[int, int]) -> nn.Sequential:
    """The identity, or a projection where the shape changes."""
    if inputs == outputs and stride == (1, 1):
        return nn.Sequential()
    return nn.Sequential(conv2d(inputs, outputs, 1, stride), nn.BatchNorm2d(outputs))


def as_image(features: Tensor, lengths: Lengths) -> Tensor:
    """[batch, frames, 80] to [batch, 1, 80, frames]."""
    return masked(features.transpose(1, 2).unsqueeze(1), lengths)


class BasicBlock(nn.Module):
    """ResNet's block of two 3x3 convolutions."""

    def __init__(self, inputs: int, outputs: int, stride: tuple[int, int] = (1, 1)) -> None:
        super().__init__()
        self.time_stride = stride[1]
        self.conv1 = conv2d(inputs, outputs, 3, stride)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = conv2d(outputs, outputs, 3)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.shortcut = shortcut(inputs, outputs, stride)

    def forward(self, x: Tensor, lengths: Lengths) -> Tensor:
        lengths = strided(lengths, self.time_stride)
        y = masked(self.bn1(self.conv1(x)).relu(), lengths)
        return masked((self.bn2(self.conv2(y)) + self.shortcut(x)).relu(), lengths)


class BlockSequence(nn.Sequential):
    """Blocks in a row, all told the same lengths."""

    def forward(self, x: Tensor, lengths: Lengths = None) -> Tensor:
        for block in self:
            x = block(x, lengths)
        return x
