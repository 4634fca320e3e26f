"""WeSpeaker's ResNets (Wang and others, 2023): ResNet34 of basic blocks, and the deeper ones of bottlenecks."""

from collections.abc import Sequence

from torch import Tensor, nn

from samevoice.nets.layers import BasicBlock, Lengths, as_image, conv2d, masked, shortcut, statistics, strided

BASIC_BLOCKS = (3, 4, 6, 3)
EXPANSION = 4
POOLED_BINS = 10


class Bottleneck(nn.Module):
    """A 3x3 convolution at a quarter of the channels, between two 1x1 ones (He and others, 2016)."""

    def __init__(self, inputs: int, outputs: int, stride: tuple[int, int] = (1, 1)) -> None:
        super().__init__()
        width = outputs // EXPANSION
        self.time_stride = stride[1]
        self.conv1 = conv2d(inputs, width, 1)
        self.bn1 = nn.BatchNorm2d(width)
        self.conv2 = conv2d(width, width, 3, stride)
        self.bn2 = nn.BatchNorm2d(width)
        self.conv3 = conv2d(width, outputs, 1)
        self.bn3 = nn.BatchNorm2d(outputs)
        self.shortcut = shortcut(inputs, outputs, stride)

    def forward(self, x: Tensor, lengths: Lengths) -> Tensor:
        y = masked(self.bn1(self.conv1(x)).relu(), lengths)
        y = self.bn3(self.conv3(self.bn2(self.conv2(y)).relu()))
        return masked((y + self.shortcut(x)).relu(), strided(lengths, self.time_stride))


class ResNet(nn.Module):
    def __init__(self, dimensions: int = 256, bottlenecks: Sequence[int] = ()) -> None:
        """`bottlenecks` has the number of blocks in each of the four stages. Without it, this is ResNet34."""
        super().__init__()
        block, expansion = (Bottleneck, EXPANSION) if bottlenecks else (BasicBlock, 1)
        self.conv1 = conv2d(1, 32, 3)
        self.bn1 = nn.BatchNorm2d(32)
        inputs = 32
        for stage, blocks in enumerate(bottlenecks or BASIC_BLOCKS):
            outputs, stride = 32 * 2**stage * expansion, 2 if stage else 1
            rest = (block(outputs, outputs) for _ in range(blocks - 1))
            self.add_module(f"layer{stage + 1}", nn.Sequential(block(inputs, outputs, (stride, stride)), *rest))
            inputs = outputs
        self.seg_1 = nn.Linear(2 * inputs * POOLED_BINS, dimensions)

    def forward(self, features: Tensor, lengths: Lengths = None) -> Tensor:
        x = masked(self.bn1(self.conv1(as_image(features, lengths))).relu(), lengths)
        for block in self.modules():
            if isinstance(block, BasicBlock | Bottleneck):
                x, lengths = block(x, lengths), strided(lengths, block.time_stride)
        embedding: Tensor = self.seg_1(statistics(x.flatten(1, 2), lengths, eps=1e-7).flatten(1))
        return embedding


NETWORK = ResNet
