"""WavLM's graph with its large matrix products in int8: weights scaled by column, and activations by frame."""

from functools import reduce
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from samevoice.models.model import Model
from samevoice.support.arrays import Floats

_SHORTEST_PRODUCT = 128  # below this many terms a sum gains nothing from int8
_BLOCK = 32
_ROTATION = (reduce(np.kron, [np.array([[1, 1], [1, -1]])] * 5) / np.sqrt(_BLOCK)).astype(np.float32)
"""Hadamard's. Applied to blocks of channels on both sides of a product, it changes nothing but spreads outliers."""
_CONSTANTS = {
    "rotation": _ROTATION,
    "in_blocks": np.array([0, 0, -1, _BLOCK], np.int64),
    "in_frames": np.array([0, 0, -1], np.int64),
    "tiny": np.array(1e-6, np.float32),
}


def int8_transformer(model: Model) -> onnx.ModelProto:
    """From standardised samples to the embedding, in standard operators. The float weights are never copied whole."""
    bound = onnx.load_from_string(model.graph())
    graph = bound.graph
    model.check_tensors(
        {slot.name: tuple(a.dim_value for a in slot.type.tensor_type.shape.dim) for slot in graph.input[1:]}
    )
    del graph.input[1:]
    constants: dict[str, NDArray[Any]] = {**model.tensors, **_CONSTANTS}
    nodes: list[onnx.NodeProto] = []
    quantised: set[str] = set()
    for node in graph.node:
        if all(name in constants for name in node.input):
            values = ReferenceEvaluator(node).run(None, {name: constants[name] for name in node.input})
            constants.update(zip(node.output, values, strict=True))
        elif node.op_type == "MatMul" and _suits_int8(len(constants.get(node.input[1], ()))):
            x, weight = node.input
            if x not in quantised:  # queries, keys and values share their input
                quantised.add(x)
                nodes += _quantise_frames(x)
            constants[f"{weight}.int8"], constants[f"{weight}.steps"] = int8_columns(_rotated(constants[weight]))
            nodes += _product(x, weight, node.output[0])
        else:
            nodes.append(node)
    used = {name for node in nodes for name in node.input}
    graph.initializer.extend(
        numpy_helper.from_array(np.asarray(constants[name]), name) for name in constants if name in used
    )
    del graph.node[:]
    graph.node.extend(nodes)
    return bound


def _suits_int8(terms: int) -> bool:
    return terms >= _SHORTEST_PRODUCT and terms % _BLOCK == 0


def _rotated(weight: Floats) -> Floats:
    return (weight.T.reshape(-1, _BLOCK) @ _ROTATION).reshape(weight.T.shape).T


def int8_columns(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Levels and each column's step.

    Processors without VNNI add neighbouring products in 16 bits, which is safe while two neighbours add up to at
    most 128 levels. That costs less precision than the usual halving of the range.
    """
    pairs = np.abs(weight[:-1:2] + weight[1::2]).max(axis=0)
    steps = np.maximum(np.maximum(np.abs(weight).max(axis=0), pairs) / 127, np.finfo(np.float32).tiny)
    return np.rint(weight / steps).astype(np.int8), steps


def _quantise_frames(x: str) -> list[onnx.NodeProto]:
    """Each frame is first divided by its own peak, or a few loud frames would use up the levels of the whole clip."""
    return [
        helper.make_node("Reshape", [x, "in_blocks"], [f"{x}.blocks"]),
        helper.make_node("MatMul", [f"{x}.blocks", "rotation"], [f"{x}.rotated_blocks"]),
        helper.make_node("Reshape", [f"{x}.rotated_blocks", "in_frames"], [f"{x}.rotated"]),
        helper.make_node("ReduceMax", [f"{x}.rotated"], [f"{x}.max"], axes=[-1]),
        helper.make_node("ReduceMin", [f"{x}.rotated"], [f"{x}.min"], axes=[-1]),
        helper.make_node("Neg", [f"{x}.min"], [f"{x}.depth"]),
        helper.make_node("Max", [f"{x}.max", f"{x}.depth", "tiny"], [f"{x}.peak"]),
        helper.make_node("Div", [f"{x}.rotated", f"{x}.peak"], [f"{x}.scaled"]),
        helper.make_node("DynamicQuantizeLinear", [f"{x}.scaled"], [f"{x}.uint8", f"{x}.step", f"{x}.zero"]),
    ]


def _product(x: str, weight: str, y: str) -> list[onnx.NodeProto]:
    return [
        helper.make_node("MatMulInteger", [f"{x}.uint8", f"{weight}.int8", f"{x}.zero"], [f"{y}.int32"]),
        helper.make_node("Cast", [f"{y}.int32"], [f"{y}.levels"], to=TensorProto.FLOAT),
        helper.make_node("Mul", [f"{x}.step", f"{weight}.steps"], [f"{y}.steps"]),
        helper.make_node("Mul", [f"{y}.levels", f"{y}.steps"], [f"{y}.even"]),
        helper.make_node("Mul", [f"{y}.even", f"{x}.peak"], [y]),
    ]
