"""Layers that several networks share. Time is always the last axis."""

import torch
from torch import Tensor, nn

Lengths = Tensor | None
"""Each clip's true number of frames in a padded batch, or None when nothing is padded."""


class Packing:
    """Several clips along the time axis of one row, with gaps wider than any convolution's reach."""

    def __init__(self, starts: Tensor, lengths: Tensor, frame_count: int) -> None:
        self.starts, self.lengths, self.frame_count = starts, lengths, frame_count
        self.positions = torch.arange(frame_count, dtype=starts.dtype) - starts.unsqueeze(1)  # [clips, frames]
        self.members = ((self.positions >= 0) & (self.positions < lengths.unsqueeze(1))).float()
        self.real = self.members.sum(0)
        self.averages = (self.members / lengths.clamp(min=1).unsqueeze(1)).T


Layout = Lengths | Packing
"""Where the clips are. Whatever is computed for each clip is [clips, channels, 1] in every layout."""


def is_real(x: Tensor, layout: Tensor | Packing) -> Tensor:
    """True at real frames and False at padding, in a shape that broadcasts over x."""
    if isinstance(layout, Packing):
        return layout.real > 0
    return torch.arange(x.shape[-1], device=x.device) < layout.view(-1, *[1] * (x.dim() - 1))


def masked(x: Tensor, layout: Layout) -> Tensor:
    """Zeros in the padding, which is what a convolution sees beyond the end of a lone clip."""
    if isinstance(layout, Packing):
        return x * layout.real.view(*[1] * (x.dim() - 1), -1)
    return x if layout is None else torch.where(is_real(x, layout), x, 0)


def strided(layout: Layout, stride: int) -> Layout:
    """The layout after a convolution with this stride."""
    if isinstance(layout, Packing):
        return Packing(layout.starts // stride, (layout.lengths + stride - 1) // stride, layout.frame_count // stride)
    return None if layout is None else (layout + stride - 1) // stride


def time_mean(x: Tensor, layout: Layout) -> Tensor:
    """Each clip's mean over its frames."""
    if layout is None:
        return x.mean(-1, keepdim=True)
    if isinstance(layout, Packing):
        return (x @ layout.averages).permute(2, 1, 0)
    return (masked(x, layout).sum(-1, keepdim=True, dtype=torch.float32) / layout.view(-1, 1, 1)).to(x.dtype)


def at_frames(values: Tensor, layout: Layout) -> Tensor:
    """Each clip's values, in a form that broadcasts over its frames."""
    return values.permute(2, 1, 0) @ layout.members if isinstance(layout, Packing) else values


def statistics(x: Tensor, layout: Layout, eps: float = 1e-12) -> Tensor:
    """Each clip's means, then its unbiased standard deviations."""
    x = x.float()  # squares overflow in half precision
    lengths = layout.lengths if isinstance(layout, Packing) else layout
    frames = x.shape[-1] if lengths is None else lengths.view(-1, 1, 1)
    mean = time_mean(x, layout)
    centred = x - at_frames(mean, layout)
    variance = time_mean(centred * centred, layout) * (frames / (frames - 1))
    return torch.cat([mean, (variance + eps).sqrt()], 1)


def conv2d(inputs: int, outputs: int, kernel: int, stride: int | tuple[int, int] = 1) -> nn.Conv2d:
    """A convolution over frequency and time that keeps their size, but for the stride."""
    return nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False)


def shortcut(inputs: int, outputs: int, stride: tuple[int, int]) -> nn.Sequential:
    """The identity, or a projection where the shape changes."""
    if inputs == outputs and stride == (1, 1):
        return nn.Sequential()
    return nn.Sequential(conv2d(inputs, outputs, 1, stride), nn.BatchNorm2d(outputs))


def as_image(features: Tensor, layout: Layout) -> Tensor:
    """[batch, frames, 80] to [batch, 1, 80, frames]."""
    return masked(features.transpose(1, 2).unsqueeze(1), layout)


class BasicBlock(nn.Module):
    """ResNet's block of two 3x3 convolutions."""

    def __init__(self, inputs: int, outputs: int, stride: tuple[int, int] = (1, 1)) -> None:
        super().__init__()
        self.conv1 = conv2d(inputs, outputs, 3, stride)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = conv2d(outputs, outputs, 3)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.shortcut = shortcut(inputs, outputs, stride)

    def forward(self, x: Tensor, layout: Layout) -> Tensor:
        """`layout` is that of the output."""
        y = masked(self.bn1(self.conv1(x)).relu(), layout)
        return masked((self.bn2(self.conv2(y)) + self.shortcut(x)).relu(), layout)


class Stage(nn.Sequential):
    """Blocks in a row, each told the layout of the stage's output."""

    def forward(self, x: Tensor, layout: Layout = None) -> Tensor:
        for block in self:
            x = block(x, layout)
        return x
