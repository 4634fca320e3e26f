"""WavLM's graph with its large matrix products in int8: weights scaled by column, and activations by frame."""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator

from samevoice.models.model import Model
from samevoice.runtime.editing import Editor
from samevoice.support.arrays import Floats

_FEWEST_TERMS = 128  # a shorter sum gains nothing from int8
_BLOCK = 32
_ROTATION: Floats = (reduce(np.kron, [np.array([[1, 1], [1, -1]])] * 5) / np.sqrt(_BLOCK)).astype(np.float32)
"""Hadamard's. Applied to blocks of channels on both sides of a product, it changes nothing but spreads outliers."""


def int8_transformer(model: Model) -> onnx.ModelProto:
    """From standardised samples to the embedding, in standard operators. The float weights are never copied whole."""
    weightless = onnx.load_from_string(model.graph())
    slots = weightless.graph.input[1:]
    model.check_tensors(
        {slot.name: tuple(axis.dim_value for axis in slot.type.tensor_type.shape.dim) for slot in slots}
    )
    del weightless.graph.input[1:]
    quantiser = _Quantiser(weightless)
    quantiser.constants.update(model.tensors)
    return quantiser.rewrite()


def int8_columns(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Levels and each column's step.

    Processors without VNNI add neighbouring products in 16 bits, which is safe while two neighbours add up to at
    most 128 levels. That costs less precision than the usual halving of the range.
    """
    pairs = np.abs(weight[:-1:2] + weight[1::2]).max(axis=0)
    steps = np.maximum(np.maximum(np.abs(weight).max(axis=0), pairs) / 127, np.finfo(np.float32).tiny)
    return np.rint(weight / steps).astype(np.int8), steps


class _Frames(NamedTuple):
    """The names of an activation's parts: it equals (codes - zero) * step * peaks."""

    codes: str
    step: str
    zero: str
    peaks: str


class _Quantiser(Editor):
    def rewrite(self) -> onnx.ModelProto:
        encoded: dict[str, _Frames] = {}  # queries, keys and values share their input
        for node in self.model.graph.node:
            if all(name in self.constants for name in node.input):
                values: Any = ReferenceEvaluator(node).run(None, {name: self.constants[name] for name in node.input})
                self.constants.update(zip(node.output, map(np.asarray, values), strict=True))
            elif node.op_type == "MatMul" and _suits_int8(len(self.constants.get(node.input[1], ()))):
                x, weight = node.input
                encoded[x] = encoded.get(x) or self._encode(x)
                self._multiply(encoded[x], self.constants[weight], node.output[0])
            else:
                self.nodes.append(node)
        return self.finish()

    def _encode(self, x: str) -> _Frames:
        """Each frame is divided by its own peak, or a few loud frames would use up the levels of the whole clip."""
        x = self.emit("Reshape", [x, self.constant([0, 0, -1, _BLOCK], np.int64)])
        x = self.emit("MatMul", [x, self.constant(_ROTATION)])
        x = self.emit("Reshape", [x, self.constant([0, 0, -1], np.int64)])
        highs, lows = (self.emit(extreme, [x], axes=[-1]) for extreme in ("ReduceMax", "ReduceMin"))
        peaks = self.emit("Max", [highs, self.emit("Neg", [lows]), self.constant(1e-6)])
        frames = _Frames(f"{x}.codes", f"{x}.step", f"{x}.zero", peaks)
        scaled = self.emit("Div", [x, peaks])
        self.nodes.append(helper.make_node("DynamicQuantizeLinear", [scaled], frames[:3]))
        return frames

    def _multiply(self, x: _Frames, weight: Floats, output: str) -> None:
        levels, steps = int8_columns((weight.T.reshape(-1, _BLOCK) @ _ROTATION).reshape(weight.T.shape).T)
        sums = self.emit("MatMulInteger", [x.codes, self.constant(levels, np.int8), x.zero])
        sums = self.emit("Cast", [sums], to=TensorProto.FLOAT)
        product = self.emit("Mul", [sums, self.emit("Mul", [x.step, self.constant(steps)])])
        self.emit("Mul", [product, x.peaks], output)


def _suits_int8(terms: int) -> bool:
    return terms >= _FEWEST_TERMS and terms % _BLOCK == 0
