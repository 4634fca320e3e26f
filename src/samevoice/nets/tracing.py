"""A network's weightless ONNX graph: its first input is the features, and the rest are the tensors by name."""

import io
import warnings

import onnx
import torch
from torch import nn

from samevoice.nets.layers import Packing

OPSET = 17


def weightless_graph(network: nn.Module, example: torch.Tensor | None = None) -> bytes:
    """The graph for any batch and any number of frames, with BatchNorm left unfolded."""
    inputs = {"features": torch.zeros(1, 200, 80) if example is None else example}
    return _trace(network, inputs, {"features": {0: "batch", 1: "frames"}, "embedding": {0: "batch"}})


def packed_graph(network: nn.Module) -> bytes:
    """The graph for one row of several clips, with their `starts` and `lengths` as two more inputs."""
    spans = torch.tensor([[0, 200], [190, 190]], dtype=torch.int32)
    inputs = {"features": torch.zeros(1, 400, 80), "starts": spans[0], "lengths": spans[1]}
    axes = {"features": {1: "frames"}, "starts": {0: "clips"}, "lengths": {0: "clips"}, "embedding": {0: "clips"}}
    return _trace(_Packed(network).eval(), inputs, axes)


class _Packed(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, features: torch.Tensor, starts: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        embedding: torch.Tensor = self.network(features, Packing(starts, lengths, features.shape[1]))
        return embedding


def _trace(network: nn.Module, inputs: dict[str, torch.Tensor], axes: dict[str, dict[int, str]]) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter takes a second where the newer one takes a minute.
        torch.onnx.export(
            network,
            tuple(inputs.values()),
            buffer,  # type: ignore[arg-type]
            dynamo=False,
            export_params=False,
            keep_initializers_as_inputs=True,  # or tensors that happen to be equal are merged
            do_constant_folding=False,
            training=torch.onnx.TrainingMode.PRESERVE,
            opset_version=OPSET,
            input_names=list(inputs),
            output_names=["embedding"],
            dynamic_axes=axes,
        )
    model = onnx.load_from_string(buffer.getvalue())
    model.producer_name, model.producer_version = "samevoice", ""
    _shorten_names(model.graph)
    return bytes(model.SerializeToString())


def _shorten_names(graph: onnx.GraphProto) -> None:
    names = {"": ""}
    for value in (*graph.input, *graph.output):
        value.name = names.setdefault(value.name, value.name.removeprefix("network."))
    for node in graph.node:
        node.name = ""
        node.input[:] = [names[name] for name in node.input]
        node.output[:] = [names.setdefault(name, str(len(names))) for name in node.output]
