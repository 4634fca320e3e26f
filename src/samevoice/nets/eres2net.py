"""ERes2NetV2 (Chen and others, 2024): Res2Net blocks with attentional fusion."""

import torch
from torch import Tensor, nn
from torch.nn.functional import hardtanh

from samevoice.nets.layers import BlockSequence, Lengths, as_image, conv2d, masked, shortcut, statistics, strided


def _activation(x: Tensor, lengths: Lengths) -> Tensor:
    return masked(hardtanh(x, 0.0, 20.0), lengths)


class Fusion(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.local_att = nn.Sequential(
            nn.Conv2d(2 * channels, channels // 4, 1),
            nn.BatchNorm2d(channels // 4),
            nn.SiLU(),
            nn.Conv2d(channels // 4, channels, 1),
            nn.BatchNorm2d(channels),
        )

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        lean: Tensor = self.local_att(torch.cat([first, second], 1)).tanh()
        return first + second + lean * (first - second)


class Res2NetBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int, fused: bool) -> None:
        super().__init__()
        self.width = width = outputs * 26 // 128
        self.conv1 = conv2d(inputs, 2 * width, 1, stride)
        self.bn1 = nn.BatchNorm2d(2 * width)
        self.convs = nn.ModuleList(conv2d(width, width, 3) for _ in range(2))
        self.bns = nn.ModuleList(nn.BatchNorm2d(width) for _ in range(2))
        self.fuse_models = nn.ModuleList([Fusion(width)] if fused else [])
        self.conv3 = conv2d(2 * width, outputs, 1)
        self.bn3 = nn.BatchNorm2d(outputs)
        self.shortcut = shortcut(inputs, outputs, (stride, stride))

    def forward(self, x: Tensor, lengths: Lengths) -> Tensor:
        first, second = torch.split(_activation(self.bn1(self.conv1(x)), lengths), self.width, 1)
        first = _activation(self.bns[0](self.convs[0](first)), lengths)
        second = self.fuse_models[0](first, second) if self.fuse_models else first + second
        second = _activation(self.bns[1](self.convs[1](second)), lengths)
        return _activation(self.bn3(self.conv3(torch.cat([first, second], 1))) + self.shortcut(x), lengths)


def _stage(inputs: int, blocks: int, stride: int, fused: bool) -> BlockSequence:
    outputs = 2 * inputs
    return BlockSequence(
        Res2NetBlock(inputs, outputs, stride, fused),
        *(Res2NetBlock(outputs, outputs, 1, fused) for _ in range(blocks - 1)),
    )


class ERes2NetV2(nn.Module):
    def __init__(self, dimensions: int = 192) -> None:
        super().__init__()
        self.conv1 = conv2d(1, 64, 3)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1 = _stage(64, blocks=3, stride=1, fused=False)
        self.layer2 = _stage(128, blocks=4, stride=2, fused=False)
        self.layer3 = _stage(256, blocks=6, stride=2, fused=True)
        self.layer4 = _stage(512, blocks=3, stride=2, fused=True)
        self.layer3_ds = conv2d(512, 1024, 3, 2)
        self.fuse34 = Fusion(1024)
        self.seg_1 = nn.Linear(20480, dimensions)

    def forward(self, features: Tensor, lengths: Lengths = None) -> Tensor:
        x = masked(self.bn1(self.conv1(as_image(features, lengths))).relu(), lengths)
        x = self.layer2(self.layer1(x, lengths), strided(lengths, 2))
        x = self.layer3(x, strided(lengths, 4))
        lengths = strided(lengths, 8)
        x = self.fuse34(self.layer4(x, lengths), self.layer3_ds(x))
        embedding: Tensor = self.seg_1(statistics(x.flatten(1, 2), lengths, eps=1e-8).flatten(1))
        return embedding


NETWORK = ERes2NetV2
