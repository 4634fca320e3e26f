"""Rewriting a float32 graph node by node. Tensors stay channels-last, and in uint8, for as long as they can."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from samevoice.models.batch_norm import scale_and_shift
from samevoice.runtime.editing import attributes
from samevoice.runtime.int8.grids import Grids
from samevoice.runtime.int8.layouts import LayoutEditor, Scaled, unscaled
from samevoice.runtime.int8.observation import Observation
from samevoice.runtime.int8.rounding import round_weights, step_sizes, whole_ratios
from samevoice.support.arrays import Floats

_LEAST_STEP = 1e-9  # of a bias, which has to fit in 32 bits
_TINY = 1e-20


class Rewriter(LayoutEditor):
    """Each rule returns whether it could rewrite its node. A node that none can stays as it was."""

    def __init__(self, model: onnx.ModelProto, observation: Observation) -> None:
        super().__init__(model, Grids(model.graph, observation))
        self._patches = observation.patches
        self._transposed: dict[str, str] = {}

    def rewrite(self) -> onnx.ModelProto:
        rules = {
            "Conv": [self._first_conv, self._conv, self._pooled_conv],
            "BatchNormalization": [self._batch_norm],
            "MatMul": [self._over_time],
            "Add": [self._add, self._elementwise],
            "Mul": [self._multiply],
            "Concat": [self._concat],
            "Split": [self._split],
        } | {operator: [self._elementwise] for operator in ("Relu", "Sigmoid", "Tanh", "Sub")}
        for node in self.model.graph.node:
            if node.output[0] in self.codes:
                continue  # an activation that saturation has done already
            if not any(rule(node) for rule in rules.get(node.op_type, ())):
                for name in node.input:
                    self.as_plain(name)
                self.nodes.append(node)
                self.plain.update(node.output)
        return self.finish()

    def _kernel_and_bias(self, node: onnx.NodeProto) -> tuple[Floats, Floats]:
        kernel = self.constants[node.input[1]]
        return kernel, self.constants[node.input[2]] if len(node.input) > 2 else np.zeros(len(kernel), np.float32)

    def _first_conv(self, node: onnx.NodeProto) -> bool:
        """It is cheap, and its input deserves every bit, so it stays in float32."""
        if self.codes:
            return False
        kernel, bias = self._kernel_and_bias(node)
        output = self.grids.after_activation(node)
        steps, zero = self.grids[output]
        inputs = [node.input[0], self.constant((kernel.T / steps).T), self.constant(bias / steps)]
        counts = self.emit("Conv", inputs, **attributes(node))
        codes = self.emit("QuantizeLinear", [counts, self.one, self.zero_point(zero)])
        codes = self.emit("Transpose", [codes], perm=[0, *range(2, kernel.ndim), 1])
        self.codes[output] = Scaled(codes, steps, np.full_like(steps, zero))
        return True

    def _conv(self, node: onnx.NodeProto) -> bool:
        if node.output[0] not in self._patches:
            return False
        source = self.as_codes(node.input[0])
        if not source.has_one_zero:
            return False
        kernel, bias = self._kernel_and_bias(node)
        input_steps = np.repeat(source.steps, kernel[0, 0].size)
        weights, patches = kernel.reshape(len(kernel), -1) * input_steps, self._patches[node.output[0]] / input_steps
        steps = np.maximum(step_sizes(weights.reshape(kernel.shape)), _LEAST_STEP * np.abs(bias) + _TINY)
        weights /= steps[:, None]
        rounded = round_weights(weights, patches)
        bias = bias / steps + (weights - rounded) @ patches.mean(axis=0)  # rounding must not shift the mean
        self._emit_conv(node, source, rounded.reshape(kernel.shape), bias, steps, **attributes(node))
        return True

    def _batch_norm(self, node: onnx.NodeProto) -> bool:
        """As a convolution of each channel with one weight, which is one pass over the codes, ReLU included."""
        if not (source := self.codes.get(node.input[0])):
            return False
        weight, bias, mean, variance = (self.constants[name] for name in node.input[1:])
        scale, shift = scale_and_shift(weight, bias, mean, variance, attributes(node)["epsilon"])
        scale *= source.steps
        steps = np.maximum(np.abs(scale) / 127, _LEAST_STEP * np.abs(shift) + _TINY)
        kernel = np.rint(scale / steps)
        bias = shift / steps + kernel * (source.zeros[0] - source.zeros)
        kernel = kernel.reshape(-1, *[1] * (self.grids.shapes[node.input[0]].rank - 1))
        self._emit_conv(node, source, kernel, bias, steps, group=len(kernel))
        return True

    def _add(self, node: onnx.NodeProto) -> bool:
        """As a convolution of each channel over the two terms, stacked. QLinearAdd would tie their steps together."""
        if not all(name in self.codes for name in node.input) or self.grids.shapes[node.output[0]].rank != 4:
            return False
        _, channels, bands = self.grids.shapes[node.output[0]]
        names, scales, zeros = zip(*(self.codes[name] for name in node.input), strict=True)
        kernel, steps = whole_ratios(np.stack(scales))
        bias = -(kernel * zeros).sum(axis=0)
        # The kernel is fastest on long rows, so many positions are taken as one with as many times the channels.
        stacked = self.emit("Concat", list(names), axis=1)
        stacked = self.emit("Reshape", [stacked, self.constant([0, 2, -1, bands * channels], np.int64)])
        kernel, bias, steps = np.tile(kernel, bands).T[:, None, :, None], np.tile(bias, bands), np.tile(steps, bands)
        output = self._emit_conv(node, unscaled(stacked, len(kernel)), kernel, bias, steps, group=len(kernel))
        rows = self.codes[output]
        shape = self.constant([0, bands, -1, channels], np.int64)
        self.codes[output] = rows._replace(name=self.emit("Reshape", [rows.name, shape]))
        return True

    def _emit_conv(
        self,
        node: onnx.NodeProto,
        source: Scaled,
        kernel: NDArray[Any],
        bias: Floats,
        steps: Floats,
        **settings: Any,
    ) -> str:
        """The kernel and the bias count in `steps`, one for each output. Returns the old tensor that it stands for."""
        output = self.grids.after_activation(node)
        grid = self.grids[output]
        factors = steps / np.resize(grid.steps, len(steps))
        inputs = [
            *(source.name, self.one, self.zero_point(source.zeros[0])),
            *(self.constant(kernel, np.int8), self.constant(factors), self.constant(0, np.int8)),
            *(self.one, self.zero_point(grid.zero), self.constant(np.rint(bias), np.int32)),
        ]
        codes = self.emit("QLinearConv", inputs, domain="com.microsoft", channels_last=1, **settings)
        self.codes[output] = Scaled(codes, grid.steps, np.full_like(grid.steps, grid.zero))
        return output

    def _pooled_conv(self, node: onnx.NodeProto) -> bool:
        """A layer of a gate. Its few values scale whole channels, so their errors would not average out."""
        kernel, bias = self._kernel_and_bias(node)
        if node.input[0] not in self.floats or kernel[0, 0].size > 1:
            return False
        source = self.floats[node.input[0]]
        product = self.emit("MatMul", [source.name, self.constant((kernel.reshape(len(kernel), -1) * source.steps).T)])
        self.floats[node.output[0]] = unscaled(self.emit("Add", [product, self.constant(bias)]), len(kernel))
        return True

    def _over_time(self, node: onnx.NodeProto) -> bool:
        """A matrix that pools frames or spreads them again: the transpose of X M is M' X'."""
        name, matrix = node.input
        if not self.is_channels_last(name) or matrix not in self.plain or matrix in self.constants:
            return False
        if matrix not in self._transposed:
            self._transposed[matrix] = self.emit("Transpose", [matrix], perm=[0, 2, 1])
        source = self.as_floats(name)
        product = self.emit("MatMul", [self._transposed[matrix], source.name])
        self.floats[node.output[0]] = source._replace(name=product)
        return True

    def _multiply(self, node: onnx.NodeProto) -> bool:
        if not all(map(self.is_channels_last, node.input)):
            return False
        first, second = map(self.as_floats, node.input)
        product = self.emit("Mul", [first.name, second.name])
        self.floats[node.output[0]] = first._replace(name=product, steps=first.steps * second.steps)
        return True

    def _elementwise(self, node: onnx.NodeProto) -> bool:
        if not all(map(self.is_channels_last, node.input)):
            return False
        result = self.emit(node.op_type, [self.in_steps(name) for name in node.input])
        self.floats[node.output[0]] = unscaled(result, len(self.as_floats(node.input[0]).steps))
        return True

    def _concat(self, node: onnx.NodeProto) -> bool:
        if attributes(node)["axis"] != 1 or not all(map(self.is_channels_last, node.input)):
            return False
        names, steps, zeros = zip(*map(self.as_codes, node.input), strict=True)
        codes = self.emit("Concat", list(names), axis=-1)
        self.codes[node.output[0]] = Scaled(codes, np.concatenate(steps), np.concatenate(zeros))
        return True

    def _split(self, node: onnx.NodeProto) -> bool:
        if attributes(node)["axis"] != 1 or not (whole := self.codes.get(node.input[0])):
            return False
        parts = [f"{name}.codes" for name in node.output]
        self.nodes.append(onnx.helper.make_node("Split", [whole.name, node.input[1]], parts, axis=-1))
        cuts = np.cumsum(self.constants[node.input[1]])[:-1]
        scaled = map(Scaled, parts, np.split(whole.steps, cuts), np.split(whole.zeros, cuts))
        self.codes.update(zip(node.output, scaled, strict=True))
        return True
