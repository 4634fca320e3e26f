"""Regenerate the weightless ONNX graphs that ship in the package. Run it after changing a network."""

from samevoice.models.families import ARCHITECTURES
from samevoice.models.model import GRAPHS
from samevoice.nets import build
from samevoice.nets.tracing import weightless_graph

for name, network in ARCHITECTURES.items():
    module = build(network.family, network.sizes)
    (GRAPHS / f"{name}.onnx").write_bytes(weightless_graph(module))
