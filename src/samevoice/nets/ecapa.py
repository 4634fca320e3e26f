"""ECAPA-TDNN (Desplanques and others, 2020), in the form used for the teacher and the student."""

from collections import OrderedDict

import torch
from torch import Tensor, nn

from samevoice.nets.layers import Lengths, is_real, masked, statistics, strided, time_mean

RES2NET_SCALE = 8


def _tdnn(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv1d(inputs, outputs, kernel, stride, padding=kernel // 2)
    return nn.Sequential(OrderedDict(conv=conv, bn=nn.BatchNorm1d(outputs), relu=nn.ReLU()))


class Res2Net(nn.Module):
    def __init__(self, channels: int, dilation: int) -> None:
        super().__init__()
        self.width = width = channels // RES2NET_SCALE
        self.convs = nn.ModuleList(
            nn.Sequential(nn.Conv1d(width, width, 3, padding=dilation, dilation=dilation), nn.BatchNorm1d(width))
            for _ in range(RES2NET_SCALE - 1)
        )

    def forward(self, x: Tensor, lengths: Lengths) -> Tensor:
        first, *chunks = torch.split(x, self.width, 1)
        outputs: list[Tensor] = []
        for conv, chunk in zip(self.convs, chunks, strict=True):
            outputs.append(conv(masked(chunk + outputs[-1] if outputs else chunk, lengths)).relu())
        return torch.cat([first, *outputs], 1)


class SqueezeExcite(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.fc = nn.Sequential(nn.Linear(channels, 128), nn.ReLU(), nn.Linear(128, channels), nn.Sigmoid())

    def forward(self, x: Tensor, lengths: Lengths) -> Tensor:
        gate: Tensor = self.fc(time_mean(x, lengths).flatten(1))
        return x * gate.unsqueeze(2)


class SeRes2Block(nn.Module):
    def __init__(self, channels: int, dilation: int) -> None:
        super().__init__()
        self.tdnn1 = _tdnn(channels, channels, 1)
        self.res2net = Res2Net(channels, dilation)
        self.tdnn2 = _tdnn(channels, channels, 1)
        self.se = SqueezeExcite(channels)
        self.bn = nn.BatchNorm1d(channels)

    def forward(self, x: Tensor, lengths: Lengths) -> Tensor:
        return torch.relu(self.bn(self.se(self.tdnn2(self.res2net(self.tdnn1(x), lengths)), lengths) + x))


class AttentivePool(nn.Module):
    def __init__(self, channels: int, attention: int) -> None:
        super().__init__()
        self.channels = channels
        self.attn = nn.Sequential(nn.Conv1d(3 * channels, attention, 1), nn.Tanh(), nn.Conv1d(attention, channels, 1))

    def forward(self, x: Tensor, lengths: Lengths) -> Tensor:
        # The clip's statistics are the same at every frame, so their part of the first layer is computed once.
        weight, bias = self.attn[0].get_parameter("weight"), self.attn[0].get_parameter("bias")
        for_frames, for_clip = torch.split(weight, [self.channels, 2 * self.channels], 1)
        context = torch.conv1d(statistics(x, lengths), for_clip, bias)
        scores = self.attn[2](self.attn[1](torch.conv1d(x, for_frames) + context)).float()
        if lengths is not None:
            scores = scores.masked_fill(~is_real(x, lengths), -1e30)
        attention, x = scores.softmax(-1), x.float()
        mean = (attention * x).sum(-1, keepdim=True)
        centred = x - mean
        variance = (attention * centred * centred).sum(-1, keepdim=True)
        return torch.cat([mean, variance.clamp(min=1e-9).sqrt()], 1).flatten(1)


class Ecapa(nn.Module):
    def __init__(self, channels: int = 512, dimensions: int = 192, stride: int = 1) -> None:
        """With a `stride`, all layers after the first work at that share of the frames, and look about as far."""
        super().__init__()
        self.stride = stride
        self.input_tdnn = _tdnn(80, channels, 5, stride)
        self.block1, self.block2, self.block3 = (SeRes2Block(channels, max(1, reach // stride)) for reach in (2, 3, 4))
        self.cat_tdnn = nn.Conv1d(3 * channels, 3 * channels, 1)
        self.cat_bn = nn.BatchNorm1d(3 * channels)
        self.pool = AttentivePool(3 * channels, max(64, channels // 2))
        self.bn_pool = nn.BatchNorm1d(6 * channels)
        self.fc_emb = nn.Linear(6 * channels, dimensions)
        self.bn_emb = nn.BatchNorm1d(dimensions)
        self.apply(_initialise)

    def forward(self, features: Tensor, lengths: Lengths = None) -> Tensor:
        return self.with_blocks(features, lengths)[0]

    def with_blocks(self, features: Tensor, lengths: Lengths = None) -> tuple[Tensor, list[Tensor]]:
        """The embedding, and the three blocks' outputs for distillation, each [batch, channels, frames]."""
        x = self.input_tdnn(masked(features.transpose(1, 2), lengths))
        lengths = lengths if self.stride == 1 else strided(lengths, self.stride)
        blocks = []
        for block in (self.block1, self.block2, self.block3):
            x = block(x, lengths)
            blocks.append(x)
        x = self.cat_bn(self.cat_tdnn(torch.cat(blocks, 1))).relu()
        return self.bn_emb(self.fc_emb(self.bn_pool(self.pool(x, lengths)))), blocks


def _initialise(layer: nn.Module) -> None:
    if isinstance(layer, nn.Conv1d):
        nn.init.kaiming_normal_(layer.weight, mode="fan_out", nonlinearity="relu")
    elif isinstance(layer, nn.Linear):
        nn.init.xavier_uniform_(layer.weight)
    if isinstance(layer, nn.Conv1d | nn.Linear) and layer.bias is not None:
        nn.init.zeros_(layer.bias)


NETWORK = Ecapa
