"""What an exported graph gains: its front end before it, unit length after it, and weights stored in float16."""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from samevoice.features import FILTERBANKS
from samevoice.features.basis import spectral_matrices
from samevoice.features.filterbank import Filterbank
from samevoice.runtime.editing import Builder


class Additions(Builder):
    """Changes a model in place, since rebuilding it would copy every weight several times."""

    def __init__(self, model: onnx.ModelProto) -> None:
        super().__init__()
        self._graph = model.graph

    def add_front_end(self, name: str) -> None:
        """The graph's input becomes `samples`: [batch, samples] at 16 kHz, in [-1, 1]."""
        features = self._filterbank(FILTERBANKS[name]) if name in FILTERBANKS else self._standard_waveform()
        self.emit("Identity", [features], "features")
        self._graph.input[0].CopyFrom(helper.make_tensor_value_info("samples", TensorProto.FLOAT, ["batch", "samples"]))

    def store_weights_in_float16(self) -> None:
        """Half the size. The runtime widens them on loading and computes in float32."""
        for place, tensor in reversed(list(enumerate(self._graph.initializer))):
            if tensor.data_type == TensorProto.FLOAT and len(tensor.dims) > 1:
                halves = self.constant(numpy_helper.to_array(tensor), np.float16)
                self.emit("Cast", [halves], tensor.name, to=TensorProto.FLOAT)
                del self._graph.initializer[place]

    def apply(self, dimensions: int) -> None:
        """Put what has been added before the network, and scaling to unit length after it."""
        graph, before = self._graph, len(self.nodes)
        for node in graph.node:
            node.output[:] = ["raw_embedding" if name == "embedding" else name for name in node.output]
        length = self._op("Max", self._op("ReduceL2", "raw_embedding", axes=[1]), 1e-30)
        self.emit("Div", ["raw_embedding", length], "embedding")
        for place, node in enumerate(self.nodes):
            graph.node.insert(place if place < before else len(graph.node), node)
        graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in self.constants.items())
        graph.output[0].CopyFrom(helper.make_tensor_value_info("embedding", TensorProto.FLOAT, ["batch", dimensions]))

    def _op(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """An input is a value's name, a list of whole numbers, or else a float32 constant."""
        names = [
            each if isinstance(each, str) else self.constant(each, np.int64 if isinstance(each, list) else np.float32)
            for each in inputs
        ]
        return self.emit(operator, names, **attributes)

    def _filterbank(self, bank: Filterbank) -> str:
        op, x = self._op, "samples"
        spectrum, mel = spectral_matrices(bank)
        if bank.reflected_samples:
            x = op("Pad", x, [0, bank.reflected_samples] * 2, mode="reflect")
        x = op("Conv", op("Unsqueeze", x, [1]), spectrum.T[:, None], strides=[bank.hop_samples])
        x = op("MatMul", op("Transpose", op("Mul", x, x), perm=[0, 2, 1]), mel)
        x = op("Mul", op("Log", op("Max", x, bank.floor)), bank.log_scale)
        if bank.dynamic_range is not None:
            x = op("Max", x, op("Sub", op("ReduceMax", x, axes=[1, 2]), bank.dynamic_range))
        return op("Sub", x, op("ReduceMean", x, axes=[1])) if bank.subtract_mean else x

    def _standard_waveform(self) -> str:
        op = self._op
        centred = op("Sub", "samples", op("ReduceMean", "samples", axes=[1]))
        count = op("Cast", op("Shape", "samples", start=1), to=TensorProto.FLOAT)
        variance = op("Div", op("ReduceSumSquare", centred, axes=[1]), op("Sub", count, 1.0))
        return op("Div", centred, op("Max", op("Sqrt", variance), 1e-12))
