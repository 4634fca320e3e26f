"""A network's weightless ONNX graph: its first input is the features, and the rest are the tensors by name."""

import io
import warnings

import onnx
import torch
from torch import nn

OPSET = 17


def weightless_graph(network: nn.Module, example: torch.Tensor | None = None) -> bytes:
    """The graph for any batch and any number of frames, with BatchNorm left unfolded."""
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter takes a second where the newer one takes a minute.
        torch.onnx.export(
            network,
            (torch.zeros(1, 200, 80) if example is None else example,),
            buffer,  # type: ignore[arg-type]
            dynamo=False,
            export_params=False,
            keep_initializers_as_inputs=True,  # or tensors that happen to be equal are merged
            do_constant_folding=False,
            training=torch.onnx.TrainingMode.PRESERVE,
            opset_version=OPSET,
            input_names=["features"],
            output_names=["embedding"],
            dynamic_axes={"features": {0: "batch", 1: "frames"}, "embedding": {0: "batch"}},
        )
    model = onnx.load_from_string(buffer.getvalue())
    model.producer_name, model.producer_version = "samevoice", ""
    _shorten_names(model.graph)
    return bytes(model.SerializeToString())


def _shorten_names(graph: onnx.GraphProto) -> None:
    names = {"": ""} | {value.name: value.name for value in (*graph.input, *graph.output)}
    for node in graph.node:
        node.name = ""
        node.input[:] = [names[name] for name in node.input]
        node.output[:] = [names.setdefault(name, str(len(names))) for name in node.output]
