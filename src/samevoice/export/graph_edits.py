"""What an exported graph gains: its front end before it, unit length after it, and weights stored in float16."""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from samevoice.features import FILTERBANKS
from samevoice.features.basis import spectral_matrices
from samevoice.features.filterbank import HOP_SAMPLES, Filterbank


class _Nodes:
    """Collects nodes. An input is a value's name, or else a constant."""

    def __init__(self, graph: onnx.GraphProto, prefix: str) -> None:
        self.added: list[onnx.NodeProto] = []
        self._graph, self._prefix = graph, prefix

    def __call__(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        output = output or f"{self._prefix}.{len(self.added)}"
        names = [value if isinstance(value, str) else f"{output}.{place}" for place, value in enumerate(inputs)]
        for name, value in zip(names, inputs, strict=True):
            if not isinstance(value, str):
                constant = np.asarray(value, np.float32 if isinstance(value, float) else None)
                self._graph.initializer.append(numpy_helper.from_array(constant, name))
        self.added.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def put_first(self) -> None:
        for place, node in enumerate(self.added):
            self._graph.node.insert(place, node)


def add_front_end(graph: onnx.GraphProto, front_end: str) -> None:
    """The graph's input becomes `samples`: [batch, samples] at 16 kHz, in [-1, 1]."""
    op = _Nodes(graph, "front_end")
    features = _filterbank(op, FILTERBANKS[front_end]) if front_end in FILTERBANKS else _standard_waveform(op)
    op("Identity", features, output="features")
    op.put_first()
    graph.input[0].CopyFrom(helper.make_tensor_value_info("samples", TensorProto.FLOAT, ["batch", "samples"]))


def add_unit_length(graph: onnx.GraphProto, dimensions: int) -> None:
    for node in graph.node:
        node.output[:] = ["raw_embedding" if name == "embedding" else name for name in node.output]
    op = _Nodes(graph, "unit")
    op("Div", "raw_embedding", op("Max", op("ReduceL2", "raw_embedding", axes=[1]), 1e-30), output="embedding")
    graph.node.extend(op.added)
    graph.output[0].CopyFrom(helper.make_tensor_value_info("embedding", TensorProto.FLOAT, ["batch", dimensions]))


def store_weights_in_float16(graph: onnx.GraphProto) -> None:
    """Half the size. The runtime widens them on loading and computes in float32."""
    op = _Nodes(graph, "widen")
    for place in reversed(range(len(graph.initializer))):
        name, weight = graph.initializer[place].name, numpy_helper.to_array(graph.initializer[place])
        if weight.dtype == np.float32 and weight.ndim > 1:
            del graph.initializer[place]
            op("Cast", weight.astype(np.float16), to=TensorProto.FLOAT, output=name)
    op.put_first()


def _filterbank(op: _Nodes, bank: Filterbank) -> str:
    spectrum, mel = spectral_matrices(bank)
    x = op("Pad", "samples", [0, bank.reflected_samples] * 2, mode="reflect") if bank.reflected_samples else "samples"
    x = op("Conv", op("Unsqueeze", x, [1]), spectrum.T[:, None], strides=[HOP_SAMPLES])
    x = op("MatMul", op("Transpose", op("Mul", x, x), perm=[0, 2, 1]), mel)
    x = op("Mul", op("Log", op("Max", x, bank.floor)), bank.log_scale)
    if bank.dynamic_range is not None:
        x = op("Max", x, op("Sub", op("ReduceMax", x, axes=[1, 2]), bank.dynamic_range))
    return op("Sub", x, op("ReduceMean", x, axes=[1])) if bank.subtract_mean else x


def _standard_waveform(op: _Nodes) -> str:
    centred = op("Sub", "samples", op("ReduceMean", "samples", axes=[1]))
    count = op("Cast", op("Shape", "samples", start=1), to=TensorProto.FLOAT)
    variance = op("Div", op("ReduceSumSquare", centred, axes=[1]), op("Sub", count, 1.0))
    return op("Div", centred, op("Max", op("Sqrt", variance), 1e-12))
