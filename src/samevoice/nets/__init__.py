"""Each network, written once in PyTorch with its authors' tensor names.

Every network maps a front end's output, [batch, frames, 80], to [batch, dimensions], not normalised. For a padded
batch, pass each clip's true length as well: the padding then changes nothing.
"""

from collections.abc import Mapping
from importlib import import_module

import torch
from torch import nn

from samevoice.support.arrays import Floats

_CLASSES = {"campplus": "CamPlusPlus", "resnet": "ResNet", "eres2net": "ERes2NetV2", "ecapa": "Ecapa"}


def build(family: str, sizes: Mapping[str, object], tensors: Mapping[str, Floats] | None = None) -> nn.Module:
    """A network in eval mode, with these tensors or freshly initialised."""
    network: nn.Module = getattr(import_module(f"{__name__}.{family}"), _CLASSES[family])(**sizes)
    if tensors is not None:
        network.load_state_dict({name: torch.tensor(value) for name, value in tensors.items()})
    return network.eval()


def tensors_of(network: nn.Module) -> dict[str, Floats]:
    """A copy of the network's weights in float32, without batch counters."""
    state = network.state_dict().items()
    return {
        name: value.to("cpu", torch.float32, copy=True).numpy() for name, value in state if value.is_floating_point()
    }
