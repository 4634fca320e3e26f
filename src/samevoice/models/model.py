"""A model: a network's shape, its tensors and its front end."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np

from samevoice.features import FRONT_ENDS
from samevoice.models.families import ARCHITECTURES, FAMILIES, Family, Network
from samevoice.support.arrays import Floats
from samevoice.support.derived import derived
from samevoice.support.errors import ModelError, first_few, require_extra

GRAPHS = Path(__file__).parent / "graphs"
_TRACE_VERSION = 2  # raise it when a network in samevoice.nets changes
_TRACED_SAMPLES = 4000

Tensors = dict[str, Floats]


@dataclass(frozen=True, eq=False)
class Model:
    """Everything that decides a clip's vector. `source` is the `--model` value that finds the model again."""

    source: str
    network: Network
    front_end: str
    tensors: Mapping[str, Floats] = field(repr=False)
    folder: Path | None = None  # a bundle's folder
    own_graph: bytes | None = field(default=None, repr=False)  # for a network outside ARCHITECTURES

    @property
    def family(self) -> Family:
        return FAMILIES[self.network.family]

    @property
    def dimensions(self) -> int:
        return int(self.network.sizes["dimensions"])

    @cached_property
    def identity(self) -> str:
        """A digest that is the same for the same weights and front end, whichever file they came in."""
        digest = hashlib.sha256(msgspec.json.encode([self.network, self.front_end], order="sorted"))
        for name in sorted(self.tensors):
            digest.update(name.encode())
            digest.update(np.ascontiguousarray(self.tensors[name]).data)
        return digest.hexdigest()[:32]

    def graph(self) -> bytes:
        """The weightless ONNX graph: the model's own, the package's, or else one traced with torch."""
        key = f"graph {_TRACE_VERSION} {self.network}"
        return self.own_graph or shipped_graph(self.network) or derived(key, self._trace)

    def check_against_torch(self) -> None:
        """Raise unless `samevoice.nets` can be imported and builds a network that takes these tensors."""
        require_extra("torch", "torch", "transformers")
        from samevoice.nets import tensor_shapes

        try:
            expected = tensor_shapes(self.network.family, self.network.sizes)
        except (KeyError, TypeError, ValueError) as error:
            raise ModelError(f"{self.source} describes a network that cannot be built ({error}).") from error
        self.check_tensors(expected)

    def _trace(self) -> bytes:
        self.check_against_torch()
        from samevoice.nets import trace

        example = FRONT_ENDS[self.front_end](np.zeros(_TRACED_SAMPLES, np.float32))
        return trace(self.network.family, self.network.sizes, self.tensors, example)

    def check_tensors(self, expected: Mapping[str, tuple[int, ...]]) -> None:
        """Raise ModelError, naming the tensor, unless the model has exactly these, all finite."""
        faults = [f"tensor {name} is missing" for name in expected if name not in self.tensors]
        for name, tensor in self.tensors.items():
            if name not in expected:
                faults.append(f"tensor {name} is unexpected")
            elif tensor.shape != expected[name]:
                faults.append(f"tensor {name} has shape {list(tensor.shape)}, not {list(expected[name])}")
            elif not np.isfinite(tensor).all():
                faults.append(f"tensor {name} holds NaN or infinity")
        if faults:
            raise ModelError(
                f"{self.source} does not fit the {self.network.family} network: {first_few(faults, '; ')}."
            )


def shipped_graph(network: Network) -> bytes | None:
    """The package's graph for this network, if it has one."""
    name = next((name for name, shipped in ARCHITECTURES.items() if shipped == network), None)
    return (GRAPHS / f"{name}.onnx").read_bytes() if name else None
