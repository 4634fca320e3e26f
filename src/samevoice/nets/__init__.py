"""Each network, written once in PyTorch with its authors' tensor names. A family's module names its class `NETWORK`.

Every network maps a front end's output, [batch, frames, 80] or for WavLM [batch, samples], to [batch, dimensions], not
normalised. For a padded batch, pass each clip's true length as well: the padding then changes nothing.
"""

import warnings
from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.util import find_spec

import torch
from torch import nn

from samevoice.nets.tracing import weightless_graph
from samevoice.support.arrays import Floats


def build(
    family: str, sizes: Mapping[str, object], tensors: Mapping[str, Floats] | None = None, *, copy: bool = True
) -> nn.Module:
    """A network in eval mode, with these tensors or freshly initialised. Without `copy` it must not be trained."""
    if tensors is None:
        return _network_class(family)(**sizes).eval()
    network = _hollow(family, sizes)
    with warnings.catch_warnings(action="ignore"):  # torch warns of arrays that are read-only
        state = {name: torch.asarray(value, copy=copy) for name, value in tensors.items()}
    network.load_state_dict(state, assign=True)
    return network


def tensors_of(network: nn.Module) -> dict[str, Floats]:
    """A copy of the network's weights in float32, without batch counters."""
    return {name: value.to("cpu", torch.float32, copy=True).numpy() for name, value in _weights(network).items()}


def tensor_shapes(family: str, sizes: Mapping[str, object]) -> dict[str, tuple[int, ...]]:
    """The tensors that `build` takes."""
    return {name: tuple(value.shape) for name, value in _weights(_hollow(family, sizes)).items()}


def trace(family: str, sizes: Mapping[str, object], tensors: Mapping[str, Floats], example: Floats) -> bytes:
    """The network's weightless ONNX graph. `example` is what its front end gives for some clip."""
    with torch.no_grad():
        return weightless_graph(build(family, sizes, tensors, copy=False), torch.tensor(example)[None])


def on_arrays(module: nn.Module) -> Callable[[Floats], Floats]:
    """Anyone's module, put in eval mode, as a function of NumPy arrays."""
    module.eval()

    def run(inputs: Floats) -> Floats:
        weights = next(module.parameters(), torch.empty(0))
        with torch.no_grad():
            outputs: Floats = module(torch.tensor(inputs).to(weights)).float().cpu().numpy()
        return outputs

    return run


def _network_class(family: str) -> type[nn.Module]:
    if not (family.isidentifier() and find_spec(f"{__name__}.{family}")):
        raise KeyError(family)
    network_class: type[nn.Module] = vars(import_module(f"{__name__}.{family}"))["NETWORK"]
    return network_class


def _hollow(family: str, sizes: Mapping[str, object]) -> nn.Module:
    """The network with no memory behind its weights."""
    network_class = _network_class(family)
    with torch.device("meta"):
        return network_class(**sizes).eval()


def _weights(network: nn.Module) -> dict[str, torch.Tensor]:
    return {name: value for name, value in network.state_dict().items() if value.is_floating_point()}
