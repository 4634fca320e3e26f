"""Rewriting a float32 graph node by node. Tensors stay in uint8 for as long as their operators allow."""

from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

from samevoice.runtime.int8.grids import Grid, Grids
from samevoice.runtime.int8.observation import Spread, attributes
from samevoice.runtime.int8.rounding import round_weights, step_sizes
from samevoice.support.arrays import Floats

_RUNTIME_DOMAIN = "com.microsoft"


class Codes(NamedTuple):
    """A uint8 tensor of the new graph that stands for a float32 one of the old."""

    name: str
    grid: Grid


class Rewriter:
    """ONNX allows one scale for a tensor, so each is given 1 and the channels' steps are folded into the kernels."""

    def __init__(self, model: onnx.ModelProto, spreads: dict[str, Spread], patches: dict[str, Floats]) -> None:
        self._model, self._spreads, self._patches = model, spreads, patches
        self._grids = Grids(model.graph, spreads)
        self._constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
        self._nodes: list[onnx.NodeProto] = []
        self._codes: dict[str, Codes] = {}
        self._floats: set[str] = set()
        self._one = self._constant(1.0)
        self._zeros = {zero: self._constant(zero, np.uint8) for zero in (0, 128)}

    def rewrite(self) -> onnx.ModelProto:
        rules = {"Conv": self._conv, "Add": self._add, "Concat": self._concat, "Split": self._split}
        for node in self._model.graph.node:
            if node.output[0] in self._codes:
                continue  # an activation that saturation has done already
            if not (node.op_type in rules and node.input[0] in self._spreads and rules[node.op_type](node)):
                for name in node.input:
                    self._decode(name)
                self._nodes.append(node)
                self._floats.update(node.output)
        used = {name for node in self._nodes for name in node.input}
        constants = [numpy_helper.from_array(value, name) for name, value in self._constants.items() if name in used]
        graph = helper.make_graph(self._nodes, "int8", self._model.graph.input, self._model.graph.output, constants)
        opsets = [*self._model.opset_import, helper.make_opsetid(_RUNTIME_DOMAIN, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=self._model.ir_version)

    def _conv(self, node: onnx.NodeProto) -> bool:
        kernel = self._constants[node.input[1]]
        if node.input[0] in self._features():
            return False  # the first layer is cheap, and its input deserves every bit
        bias = self._constants[node.input[2]] if len(node.input) > 2 else np.zeros(len(kernel), np.float32)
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
            self._constant(rounded.reshape(kernel.shape), np.int8),
            self._constant(steps / grid.steps),
            self._constant(np.zeros(len(kernel)), np.int8),
            *(self._one, self._zeros[grid.zero]),
            self._constant(np.rint(bias), np.int32),
        ]
        self._codes[output] = Codes(self._emit("QLinearConv", inputs, **attributes(node))[0], grid)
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
            inputs += [term.name, self._constant(ratios[0]), self._zeros[term.grid.zero]]
        inputs += [self._one, self._zeros[grid.zero]]
        self._codes[output] = Codes(self._emit("QLinearAdd", inputs, domain=_RUNTIME_DOMAIN)[0], grid)
        return True

    def _concat(self, node: onnx.NodeProto) -> bool:
        parts = [self._codes[name] for name in node.input if name in self._codes]
        if attributes(node)["axis"] != 1 or len(parts) < len(node.input) or len({p.grid.zero for p in parts}) > 1:
            return False
        grid = Grid(np.concatenate([part.grid.steps for part in parts]), parts[0].grid.zero)
        self._codes[node.output[0]] = Codes(self._emit("Concat", [part.name for part in parts], axis=1)[0], grid)
        return True

    def _split(self, node: onnx.NodeProto) -> bool:
        if attributes(node)["axis"] != 1 or node.input[0] not in self._codes:
            return False
        whole = self._codes[node.input[0]]
        parts = self._emit("Split", [whole.name, node.input[1]], outputs=len(node.output), axis=1)
        steps = np.split(whole.grid.steps, np.cumsum(self._constants[node.input[1]])[:-1])
        for output, part, part_steps in zip(node.output, parts, steps, strict=True):
            self._codes[output] = Codes(part, Grid(part_steps, whole.grid.zero))
        return True

    def _features(self) -> set[str]:
        """The graph's input under each name that it has before any arithmetic."""
        names = {self._model.graph.input[0].name}
        for node in self._model.graph.node:
            if node.op_type in ("Transpose", "Unsqueeze") and node.input[0] in names:
                names.add(node.output[0])
        return names

    def _encode(self, name: str) -> Codes:
        if name not in self._codes:
            grid = self._grids[name]
            scaled = self._emit("Mul", [name, self._by_channel(1 / grid.steps, name)])
            self._codes[name] = Codes(
                self._emit("QuantizeLinear", [*scaled, self._one, self._zeros[grid.zero]])[0], grid
            )
        return self._codes[name]

    def _decode(self, name: str) -> None:
        if name in self._codes and name not in self._floats:
            codes = self._codes[name]
            counts = self._emit("DequantizeLinear", [codes.name, self._one, self._zeros[codes.grid.zero]])
            self._nodes.append(helper.make_node("Mul", [*counts, self._by_channel(codes.grid.steps, name)], [name]))
            self._floats.add(name)

    def _by_channel(self, values: ArrayLike, tensor: str) -> str:
        return self._constant(np.reshape(values, (-1, *[1] * (self._spreads[tensor].rank - 2))))

    def _constant(self, value: ArrayLike, dtype: type[np.generic] = np.float32) -> str:
        name = f"constant{len(self._constants)}"
        self._constants[name] = np.asarray(value).astype(dtype)
        return name

    def _emit(self, operator: str, inputs: list[str], outputs: int = 1, **settings: Any) -> list[str]:
        names = [f"int8.{len(self._nodes)}.{number}" for number in range(outputs)]
        self._nodes.append(helper.make_node(operator, inputs, names, **settings))
        return names
