"""CAM++ (Wang and others, 2023): a small 2-D head, then densely connected TDNN layers with context gates."""

from collections import OrderedDict
from typing import NamedTuple

import torch
from torch import Tensor, nn

from samevoice.nets.layers import BasicBlock, BlockSequence, Lengths, as_image, conv2d, masked, statistics, strided

SEGMENT_FRAMES = 100
GROWTH = 32
BOTTLENECK = 128


def _named(**layers: nn.Module) -> nn.Sequential:
    return nn.Sequential(OrderedDict(layers))


def _nonlinear(channels: int) -> nn.Sequential:
    return _named(batchnorm=nn.BatchNorm1d(channels), relu=nn.ReLU())


class Segments(NamedTuple):
    """A gate is constant within each segment, so it is computed once for each, between these two matrices."""

    pool: Tensor  # [batch, frames, segments]: the clip's mean plus the segment's mean
    spread: Tensor  # [batch, segments, frames]

    @classmethod
    def of(cls, x: Tensor, lengths: Lengths) -> "Segments":
        frames = torch.arange(x.shape[-1], device=x.device)
        starts = frames[::SEGMENT_FRAMES].view(1, -1, 1)
        spread = masked(((frames >= starts) & (frames < starts + SEGMENT_FRAMES)).float(), lengths)
        pool = _averaging(spread.sum(1, keepdim=True)) + _averaging(spread)
        return cls(pool.transpose(1, 2).to(x.dtype), spread.to(x.dtype))


def _averaging(members: Tensor) -> Tensor:
    """Weights that average over true lengths, which matters for a clip's last, shorter segment."""
    return members / members.sum(-1, keepdim=True).clamp(min=1)


class ResidualHead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1 = conv2d(1, 32, 3)
        self.bn1 = nn.BatchNorm2d(32)
        self.layer1 = BlockSequence(BasicBlock(32, 32, (2, 1)), BasicBlock(32, 32))
        self.layer2 = BlockSequence(BasicBlock(32, 32, (2, 1)), BasicBlock(32, 32))
        self.conv2 = conv2d(32, 32, 3, (2, 1))
        self.bn2 = nn.BatchNorm2d(32)

    def forward(self, features: Tensor, lengths: Lengths) -> Tensor:
        x = masked(self.bn1(self.conv1(as_image(features, lengths))).relu(), lengths)
        x = self.layer2(self.layer1(x, lengths), lengths)
        return masked(self.bn2(self.conv2(x)).relu(), lengths).flatten(1, 2)


class GatedConv(nn.Module):
    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.linear_local = nn.Conv1d(BOTTLENECK, GROWTH, 3, padding=dilation, dilation=dilation, bias=False)
        self.linear1 = nn.Conv1d(BOTTLENECK, BOTTLENECK // 2, 1)
        self.linear2 = nn.Conv1d(BOTTLENECK // 2, GROWTH, 1)

    def forward(self, x: Tensor, segments: Segments) -> Tensor:
        gate = self.linear2(self.linear1(x @ segments.pool).relu()).sigmoid()
        gated: Tensor = self.linear_local(x) * (gate @ segments.spread)
        return gated


class DenseLayer(nn.Module):
    def __init__(self, inputs: int, dilation: int) -> None:
        super().__init__()
        self.nonlinear1 = _nonlinear(inputs)
        self.linear1 = nn.Conv1d(inputs, BOTTLENECK, 1, bias=False)
        self.nonlinear2 = _nonlinear(BOTTLENECK)
        self.cam_layer = GatedConv(dilation)

    def forward(self, x: Tensor, segments: Segments, lengths: Lengths) -> Tensor:
        hidden = masked(self.nonlinear2(self.linear1(self.nonlinear1(x))), lengths)
        return torch.cat([x, self.cam_layer(hidden, segments)], 1)


class CamPlusPlus(nn.Module):
    def __init__(self, dimensions: int = 192) -> None:
        super().__init__()
        self.head = ResidualHead()
        channels = 128
        self.xvector = nn.ModuleDict()
        self.xvector["tdnn"] = _named(
            linear=nn.Conv1d(320, channels, 5, stride=2, padding=2, bias=False), nonlinear=_nonlinear(channels)
        )
        for block, (layers, dilation) in enumerate([(12, 1), (24, 2), (16, 2)], 1):
            dense = {f"tdnnd{n + 1}": DenseLayer(channels + n * GROWTH, dilation) for n in range(layers)}
            self.xvector[f"block{block}"] = nn.ModuleDict(dense)
            channels += layers * GROWTH
            self.xvector[f"transit{block}"] = _named(
                nonlinear=_nonlinear(channels), linear=nn.Conv1d(channels, channels // 2, 1, bias=False)
            )
            channels //= 2
        self.xvector["out_nonlinear"] = _nonlinear(channels)
        self.xvector["dense"] = _named(
            linear=nn.Conv1d(2 * channels, dimensions, 1, bias=False),
            nonlinear=_named(batchnorm=nn.BatchNorm1d(dimensions, affine=False)),
        )

    def forward(self, features: Tensor, lengths: Lengths = None) -> Tensor:
        x = self.xvector["tdnn"](self.head(features, lengths))
        lengths = strided(lengths, 2)
        segments = Segments.of(x, lengths)
        for block in (1, 2, 3):
            for layer in self.xvector[f"block{block}"].children():
                x = layer(x, segments, lengths)
            x = self.xvector[f"transit{block}"](x)
        embedding: Tensor = self.xvector["dense"](statistics(self.xvector["out_nonlinear"](x), lengths))
        return embedding.flatten(1)


NETWORK = CamPlusPlus
