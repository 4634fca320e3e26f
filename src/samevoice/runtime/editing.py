"""Building a new ONNX graph out of an old one."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import helper, numpy_helper


def attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


class Builder:
    """New nodes and constants, under names that no other kind of builder uses."""

    def __init__(self) -> None:
        self.constants: dict[str, NDArray[Any]] = {}
        self.nodes: list[onnx.NodeProto] = []

    def constant(self, value: ArrayLike, dtype: type[np.generic] = np.float32) -> str:
        name = f"{type(self).__name__}.constant.{len(self.constants)}"
        self.constants[name] = np.asarray(value).astype(dtype)
        return name

    def emit(self, operator: str, inputs: list[str], output: str | None = None, **settings: Any) -> str:
        """Add a node with one output, and return that output's name."""
        output = output or f"{type(self).__name__}.{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **settings))
        return output


class Editor(Builder):
    """Starts with the old graph's constants and none of its nodes."""

    def __init__(self, model: onnx.ModelProto) -> None:
        super().__init__()
        self.model = model
        self.constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}

    def finish(self) -> onnx.ModelProto:
        """The new model, without whatever its outputs do not need."""
        needed, nodes = {output.name for output in self.model.graph.output}, []
        for node in reversed(self.nodes):
            if needed.intersection(node.output):
                nodes.append(node)
                needed.update(node.input)
        constants = [numpy_helper.from_array(value, name) for name, value in self.constants.items() if name in needed]
        graph = helper.make_graph(nodes[::-1], "samevoice", self.model.graph.input, self.model.graph.output, constants)
        opsets = [
            *self.model.opset_import,
            *(helper.make_opsetid(name, 1) for name in {n.domain for n in nodes} - {""}),
        ]
        return helper.make_model(graph, opset_imports=opsets, ir_version=self.model.ir_version)
