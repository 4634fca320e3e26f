"""WeSpeaker's ResNet34."""

from torch import Tensor, nn

from samevoice.nets.layers import BasicBlock, Lengths, Stage, as_image, conv2d, masked, statistics, strided


def _stage(inputs: int, outputs: int, blocks: int, stride: int) -> Stage:
    return Stage(
        BasicBlock(inputs, outputs, (stride, stride)), *(BasicBlock(outputs, outputs) for _ in range(blocks - 1))
    )


class ResNet(nn.Module):
    def __init__(self, dimensions: int = 256) -> None:
        super().__init__()
        self.conv1 = conv2d(1, 32, 3)
        self.bn1 = nn.BatchNorm2d(32)
        self.layer1 = _stage(32, 32, blocks=3, stride=1)
        self.layer2 = _stage(32, 64, blocks=4, stride=2)
        self.layer3 = _stage(64, 128, blocks=6, stride=2)
        self.layer4 = _stage(128, 256, blocks=3, stride=2)
        self.seg_1 = nn.Linear(5120, dimensions)

    def forward(self, features: Tensor, lengths: Lengths = None) -> Tensor:
        x = masked(self.bn1(self.conv1(as_image(features, lengths))).relu(), lengths)
        x = self.layer1(x, lengths)
        for stage in (self.layer2, self.layer3, self.layer4):
            lengths = strided(lengths, 2)
            x = stage(x, lengths)
        embedding: Tensor = self.seg_1(statistics(x.flatten(1, 2), lengths, eps=1e-7).flatten(1))
        return embedding


NETWORK = ResNet
