"""Rewriting a float32 graph node by node. Tensors stay in uint8 for as long as their operators allow."""

from typing import NamedTuple

import numpy as np
import onnx
from numpy.typing import ArrayLike

from samevoice.runtime.editing import Editor, attributes
from samevoice.runtime.int8.grids import Grid, Grids
from samevoice.runtime.int8.observation import Spread
from samevoice.runtime.int8.rounding import round_weights, step_sizes
from samevoice.support.arrays import Floats


class Codes(NamedTuple):
    """A uint8 tensor of the new graph that stands for a float32 one of the old."""

    name: str
    grid: Grid


class Rewriter(Editor):
    """ONNX allows one scale for a tensor, so each is given 1 and the channels' steps are folded into the kernels."""

    def __init__(self, model: onnx.ModelProto, spreads: dict[str, Spread], patches: dict[str, Floats]) -> None:
        super().__init__(model)
        self._spreads, self._patches = spreads, patches
        self._grids = Grids(model.graph, spreads)
        self._features = _feature_names(model.graph)
        self._codes: dict[str, Codes] = {}
        self._floats: set[str] = set()
        self._one = self.constant(1.0)
        self._zeros = {zero: self.constant(zero, np.uint8) for zero in (0, 128)}

    def rewrite(self) -> onnx.ModelProto:
        rules = {"Conv": self._conv, "Add": self._add, "Concat": self._concat, "Split": self._split}
        for node in self.model.graph.node:
            if node.output[0] in self._codes:
                continue  # an activation that saturation has done already
            if not (node.op_type in rules and node.input[0] in self._spreads and rules[node.op_type](node)):
                for name in node.input:
                    self._decode(name)
                self.nodes.append(node)
                self._floats.update(node.output)
        return self.finish()

    def _conv(self, node: onnx.NodeProto) -> bool:
        kernel = self.constants[node.input[1]]
        if node.input[0] in self._features:
            return False  # the first layer is cheap, and its input deserves every bit
        bias = self.constants[node.input[2]] if len(node.input) > 2 else np.zeros(len(kernel), np.float32)
        source = self._encode(node.input[0])
        output = self._grids.after_activation(node)
        grid = self._grids[output]

        input_steps = np.repeat(source.grid.steps, kernel[0, 0].size)
        weights, patches = kernel.reshape(len(kernel), -1) * input_steps, self._patches[node.output[0]] / input_steps
        steps = np.maximum(step_sizes(weights.reshape(kernel.shape)), 1e-9 * np.abs(bias) + 1e-20)
        weights /= steps[:, None]
        rounded = round_weights(weights, patches)
        bias = bias / steps + (weights - rounded) @ patches.mean(axis=0)  # rounding must not shift the mean
        inputs = [
            *(source.name, self._one, self._zeros[source.grid.zero]),
            self.constant(rounded.reshape(kernel.shape), np.int8),
            self.constant(steps / grid.steps),
            self.constant(np.zeros(len(kernel)), np.int8),
            *(self._one, self._zeros[grid.zero]),
            self.constant(np.rint(bias), np.int32),
        ]
        self._codes[output] = Codes(self.emit("QLinearConv", inputs, **attributes(node)), grid)
        return True

    def _add(self, node: onnx.NodeProto) -> bool:
        if not all(name in self._codes for name in node.input):
            return False
        output = self._grids.after_activation(node)
        grid, inputs = self._grids[output], []
        for term in (self._codes[name] for name in node.input):
            ratios = term.grid.steps / grid.steps
            if not np.allclose(ratios, ratios[0]):
                return False
            inputs += [term.name, self.constant(ratios[0]), self._zeros[term.grid.zero]]
        inputs += [self._one, self._zeros[grid.zero]]
        self._codes[output] = Codes(self.emit("QLinearAdd", inputs, domain="com.microsoft"), grid)
        return True

    def _concat(self, node: onnx.NodeProto) -> bool:
        parts = [self._codes[name] for name in node.input if name in self._codes]
        if attributes(node)["axis"] != 1 or len(parts) < len(node.input) or len({p.grid.zero for p in parts}) > 1:
            return False
        grid = Grid(np.concatenate([part.grid.steps for part in parts]), parts[0].grid.zero)
        self._codes[node.output[0]] = Codes(self.emit("Concat", [part.name for part in parts], axis=1), grid)
        return True

    def _split(self, node: onnx.NodeProto) -> bool:
        if attributes(node)["axis"] != 1 or node.input[0] not in self._codes:
            return False
        whole = self._codes[node.input[0]]
        parts = [f"{name}.codes" for name in node.output]
        self.nodes.append(onnx.helper.make_node("Split", [whole.name, node.input[1]], parts, axis=1))
        steps = np.split(whole.grid.steps, np.cumsum(self.constants[node.input[1]])[:-1])
        for output, part, part_steps in zip(node.output, parts, steps, strict=True):
            self._codes[output] = Codes(part, Grid(part_steps, whole.grid.zero))
        return True

    def _encode(self, name: str) -> Codes:
        if name not in self._codes:
            grid = self._grids[name]
            scaled = self.emit("Mul", [name, self._by_channel(1 / grid.steps, name)])
            self._codes[name] = Codes(self.emit("QuantizeLinear", [scaled, self._one, self._zeros[grid.zero]]), grid)
        return self._codes[name]

    def _decode(self, name: str) -> None:
        if name in self._codes and name not in self._floats:
            codes = self._codes[name]
            counts = self.emit("DequantizeLinear", [codes.name, self._one, self._zeros[codes.grid.zero]])
            self.emit("Mul", [counts, self._by_channel(codes.grid.steps, name)], name)
            self._floats.add(name)

    def _by_channel(self, values: ArrayLike, tensor: str) -> str:
        return self.constant(np.reshape(values, (-1, *[1] * (self._spreads[tensor].rank - 2))))


def _feature_names(graph: onnx.GraphProto) -> set[str]:
    """The graph's input under each name that it has before any arithmetic."""
    names = {graph.input[0].name}
    for node in graph.node:
        if node.op_type in ("Transpose", "Unsqueeze") and node.input[0] in names:
            names.add(node.output[0])
    return names
