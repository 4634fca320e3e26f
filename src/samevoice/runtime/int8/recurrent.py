"""The segmentation network with its recurrent layers, half of its work, in 8-bit integers."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

_LARGEST_WEIGHT = 63  # with more, the sums of two products overflow on processors without VNNI
_LSTM_INPUTS = 8


def with_int8_lstms(graph: bytes) -> bytes:
    model = onnx.load_from_string(graph)
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == "LSTM" and all(name in tensors for name in node.input[1:3]):
            node.op_type, node.domain = "DynamicQuantizeLSTM", "com.microsoft"
            node.input.extend([""] * (_LSTM_INPUTS - len(node.input)))
            for name in node.input[1:3]:
                weights = numpy_helper.to_array(tensors[name]).transpose(0, 2, 1)
                scales = np.maximum(np.abs(weights).max(axis=1) / _LARGEST_WEIGHT, 1e-12)
                tensors[name].CopyFrom(numpy_helper.from_array((weights / scales[:, None]).round().astype("i1"), name))
                for part, values in {f"{name}.scale": scales, f"{name}.zero": np.zeros_like(scales, "i1")}.items():
                    model.graph.initializer.append(numpy_helper.from_array(values, part))
                    node.input.append(part)
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    quantised: bytes = model.SerializeToString()
    return quantised
