"""A graph's LSTMs in 8-bit integers. They are half of the segmentation network's work."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from samevoice.runtime.int8.rounding import int8_columns

_LSTM_INPUTS = 8


def with_int8_lstms(graph: bytes) -> bytes:
    model = onnx.load_from_string(graph)
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == "LSTM" and all(name in tensors for name in node.input[1:3]):
            node.op_type, node.domain = "DynamicQuantizeLSTM", "com.microsoft"
            node.input.extend([""] * (_LSTM_INPUTS - len(node.input)))
            for name in node.input[1:3]:
                directions = [int8_columns(weights.T) for weights in numpy_helper.to_array(tensors[name])]
                levels, steps = map(np.stack, zip(*directions, strict=True))
                tensors[name].CopyFrom(numpy_helper.from_array(levels, name))
                for part, values in {f"{name}.scale": steps, f"{name}.zero": np.zeros_like(steps, np.int8)}.items():
                    model.graph.initializer.append(numpy_helper.from_array(values, part))
                    node.input.append(part)
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    quantised: bytes = model.SerializeToString()
    return quantised
