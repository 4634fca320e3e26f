"""1-D convolutions as 2-D ones of height one, since ONNX Runtime keeps its fastest kernels for those."""

import numpy as np
import onnx

from samevoice.runtime.editing import Editor, attributes

_FOLLOWERS = ("Relu", "Sigmoid", "Tanh", "BatchNormalization", "Add", "Mul", "Concat", "Split")


class Lifter(Editor):
    """Each lifted tensor is also squeezed back under its old name; where nothing uses that, it is dropped."""

    def __init__(self, model: onnx.ModelProto) -> None:
        super().__init__(model)
        self._lifted: dict[str, str] = {}
        self._blocked: set[str] = set()  # tensors that ONNX Runtime will hold in its blocked layout
        self._height = self.constant([2], np.int64)
        values = onnx.shape_inference.infer_shapes(model).graph.value_info
        self._shapes = {value.name: value.type.tensor_type.shape.dim for value in values}

    def rewrite(self) -> onnx.ModelProto:
        for node in self.model.graph.node:
            if node.op_type == "Conv" and self.constants[node.input[1]].ndim == 3:
                self._conv(node)
            elif node.op_type in _FOLLOWERS and node.input[0] in self._lifted and self._can_follow(node):
                self._follow(node)
            else:
                self.nodes.append(node)
        return self.finish()

    def _conv(self, node: onnx.NodeProto) -> None:
        settings = attributes(node)
        before, after = settings["pads"]
        settings |= {name: [1, *settings[name]] for name in ("kernel_shape", "strides", "dilations")}
        kernel = self.constant(self.constants[node.input[1]][:, :, None])
        inputs = [self._lift(node.input[0]), kernel, *node.input[2:]]
        self._replace(node, inputs, settings | {"pads": [0, before, 0, after]}, blocked=True)

    def _can_follow(self, node: onnx.NodeProto) -> bool:
        if node.op_type in ("Add", "Mul"):
            return len(self._shapes.get(node.input[1], ())) == 3
        return bool(attributes(node).get("axis", 1) == 1)

    def _follow(self, node: onnx.NodeProto) -> None:
        if node.op_type == "Concat" and node.input[0] in self._blocked:
            self._replace(node, [self._block(name) for name in node.input], attributes(node), blocked=True)
        else:
            inputs = [name if name in self.constants else self._lift(name) for name in node.input]
            blocked = node.op_type == "Relu" and node.input[0] in self._blocked
            self._replace(node, inputs, attributes(node), blocked=blocked)

    def _block(self, name: str) -> str:
        """One part in the plain layout would hold the whole concatenation in it; a convolution by one cures that."""
        channels = self._shapes[name][1].dim_value if self._shapes.get(name) else 0
        if name in self._blocked or not channels:
            return self._lift(name)
        return self.emit("Conv", [self._lift(name), self.constant(np.ones((channels, 1, 1, 1)))], group=channels)

    def _lift(self, name: str) -> str:
        if name not in self._lifted:
            self._lifted[name] = self.emit("Unsqueeze", [name, self._height])
        return self._lifted[name]

    def _replace(self, node: onnx.NodeProto, inputs: list[str], settings: dict[str, object], blocked: bool) -> None:
        outputs = [f"{name}.lifted" for name in node.output]
        self.nodes.append(onnx.helper.make_node(node.op_type, inputs, outputs, **settings))  # type: ignore[arg-type]
        for name, lifted in zip(node.output, outputs, strict=True):
            self._lifted[name] = lifted
            self.emit("Squeeze", [lifted, self._height], name)
            if blocked:
                self._blocked.add(name)
