"""WavLM's graph with its large matrix products in int8: weights scaled by column, and activations by frame."""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator

from samevoice.models.model import Model
from samevoice.runtime.editing import Editor, attributes
from samevoice.runtime.graph import checked_graph
from samevoice.runtime.int8.rounding import int8_columns
from samevoice.support.arrays import Floats

_FEWEST_TERMS = 128  # a shorter sum gains nothing from int8
_BLOCK = 16
_ROTATION: Floats = (reduce(np.kron, [np.array([[1, 1], [1, -1]])] * 4) / np.sqrt(_BLOCK)).astype(np.float32)
"""Hadamard's. Applied to blocks of channels on both sides of a product, it changes nothing but spreads outliers."""
_KEEP_FRAMES_LEVEL = ("Add", "Concat", "Div", "Erf", "Mul", "Slice")  # GELU, and gathering a convolution's taps


def int8_transformer(model: Model) -> onnx.ModelProto:
    """From standardised samples to the embedding, in standard operators. The float weights are never copied whole."""
    quantiser = _Quantiser(checked_graph(model))
    quantiser.constants.update(model.tensors)
    return quantiser.rewrite()


class _Frames(NamedTuple):
    """The names of an activation's parts: it equals (codes - zero) * step * peaks."""

    codes: str
    step: str
    zero: str
    peaks: str | None


class _Quantiser(Editor):
    def __init__(self, model: onnx.ModelProto) -> None:
        super().__init__(model)
        self._makers = {node.output[0]: node for node in model.graph.node}
        self._level: set[str] = set()  # activations whose frames a layer norm has made equally loud
        self._encoded: dict[str, _Frames] = {}

    def rewrite(self) -> onnx.ModelProto:
        for node in self.model.graph.node:
            variables = {name for name in node.input if name not in self.constants}
            if not variables:
                values: Any = ReferenceEvaluator(node).run(None, {name: self.constants[name] for name in node.input})
                self.constants.update(zip(node.output, map(np.asarray, values), strict=True))
            elif node.op_type == "MatMul" and _suits_int8(len(self.constants.get(node.input[1], ()))):
                self._multiply(self._frames(node.input[0]), self.constants[node.input[1]], node.output[0])
            else:
                self.nodes.append(node)
            if node.op_type == "LayerNormalization" or (
                node.op_type in _KEEP_FRAMES_LEVEL and variables <= self._level
            ):
                self._level.add(node.output[0])
        return self.finish()

    def _frames(self, x: str) -> _Frames:
        if x not in self._encoded:
            gathered = x in self._level and self._makers[x].op_type in ("Concat", "Slice")
            self._encoded[x] = self._gather(self._makers[x]) if gathered else self._encode(x)
        return self._encoded[x]

    def _gather(self, node: onnx.NodeProto) -> _Frames:
        """A convolution's taps are slices of one activation, so they are taken from its codes: a quarter the bytes."""
        inputs = [name if name in self.constants else self._frames(name).codes for name in node.input]
        return self._frames(node.input[0])._replace(codes=self.emit(node.op_type, inputs, **attributes(node)))

    def _encode(self, activation: str) -> _Frames:
        x = self.emit("Reshape", [activation, self.constant([0, 0, -1, _BLOCK], np.int64)])
        x = self.emit("MatMul", [x, self.constant(_ROTATION)])
        x = self.emit("Reshape", [x, self.constant([0, 0, -1], np.int64)])
        peaks = None
        if activation not in self._level:  # a few loud frames would use up the codes of the whole clip
            highs, lows = (self.emit(extreme, [x], axes=[-1]) for extreme in ("ReduceMax", "ReduceMin"))
            peaks = self.emit("Max", [highs, self.emit("Neg", [lows]), self.constant(1e-6)])
            x = self.emit("Div", [x, peaks])
        frames = _Frames(f"{x}.codes", f"{x}.step", f"{x}.zero", peaks)
        self.nodes.append(helper.make_node("DynamicQuantizeLinear", [x], frames[:3]))
        return frames

    def _multiply(self, x: _Frames, weight: Floats, output: str) -> None:
        levels, steps = int8_columns((weight.T.reshape(-1, _BLOCK) @ _ROTATION).reshape(weight.T.shape).T)
        sums = self.emit("MatMulInteger", [x.codes, self.constant(levels, np.int8), x.zero])
        factors = [self.emit("Cast", [sums], to=TensorProto.FLOAT), self.emit("Mul", [x.step, self.constant(steps)])]
        self.emit("Mul", [self.emit("Mul", factors), x.peaks] if x.peaks else factors, output)


def _suits_int8(terms: int) -> bool:
    return terms >= _FEWEST_TERMS and terms % _BLOCK == 0
