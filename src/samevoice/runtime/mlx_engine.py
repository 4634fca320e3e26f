"""The filterbank networks on MLX, by running their ONNX graph's few kinds of operator."""

import operator
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import mlx.core as mx
import numpy as np
import onnx
from onnx import numpy_helper

from samevoice.features import FRONT_ENDS
from samevoice.models.batch_norm import scale_and_shift
from samevoice.models.model import Model
from samevoice.runtime.editing import attributes
from samevoice.runtime.graph import folded_graph
from samevoice.support.arrays import Floats
from samevoice.support.errors import ModelError

# An MLX stream belongs to the thread that made it, so everything runs on this one.
_THREAD = ThreadPoolExecutor(1)


def _conv(x: Any, kernel: Any, bias: Any = 0, *, strides: Any, pads: Any, dilations: Any, group: int, **_: Any) -> Any:
    """MLX wants channels last. Its results keep that order in memory, so moving the axis there and back is free."""
    half = len(pads) // 2
    y = mx.conv_general(mx.moveaxis(x, 1, -1), kernel, strides, (pads[:half], pads[half:]), dilations, groups=group)
    return mx.moveaxis(y + bias, -1, 1)


def _batch_norm(x: Any, weight: Any, bias: Any, mean: Any, variance: Any, *, epsilon: float, **_: Any) -> Any:
    scale, shift = scale_and_shift(weight, bias, mean, variance, epsilon)
    return mx.moveaxis(mx.moveaxis(x, 1, -1) * scale + shift, -1, 1)


def _slice(x: Any, starts: Any, ends: Any, axes: Any, steps: Any = None) -> Any:
    index = [slice(None)] * x.ndim
    for place, axis in enumerate(axes.tolist()):
        end = min(ends[place].item(), x.shape[axis])
        index[axis] = slice(starts[place].item(), end, 1 if steps is None else steps[place].item())
    return x[tuple(index)]


def _gemm(x: Any, weight: Any, bias: Any, **settings: Any) -> Any:
    return mx.addmm(bias, x, weight.T if settings["transB"] else weight, settings["alpha"], settings["beta"])


_TYPES = {onnx.TensorProto.FLOAT: mx.float32, onnx.TensorProto.INT64: mx.int64, onnx.TensorProto.BOOL: mx.bool_}
_OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": operator.add,
    "And": operator.and_,
    "BatchNormalization": _batch_norm,
    "Cast": lambda x, to: x.astype(_TYPES[to]),
    "Clip": lambda x, low=None, high=None: mx.clip(x, low, high),
    "Concat": lambda *parts, axis: mx.concatenate(list(parts), axis),
    "Conv": _conv,
    "Div": operator.truediv,
    "Flatten": lambda x, axis: mx.flatten(x, axis),
    "Gather": lambda x, indices, axis: mx.take(x, indices, axis),
    "Gemm": _gemm,
    "GreaterOrEqual": operator.ge,
    "Less": operator.lt,
    "MatMul": operator.matmul,
    "Mul": operator.mul,
    "Range": lambda start, stop, step: mx.arange(start.item(), stop.item(), step.item(), dtype=start.dtype),
    "ReduceMean": lambda x, axes, keepdims: x.mean(axes, keepdims=bool(keepdims)),
    "ReduceSum": lambda x, axes, keepdims, **_: x.sum(axes.tolist(), keepdims=bool(keepdims)),
    "Relu": lambda x: mx.maximum(x, 0),
    "Reshape": lambda x, shape, **_: x.reshape(shape.tolist()),
    "Shape": lambda x, start: mx.array(x.shape[start:], mx.int64),
    "Sigmoid": mx.sigmoid,
    "Slice": _slice,
    "Softmax": mx.softmax,
    "Split": lambda x, sizes, axis: mx.split(x, np.cumsum(sizes.tolist())[:-1].tolist(), axis),
    "Sqrt": mx.sqrt,
    "Sub": operator.sub,
    "Tanh": mx.tanh,
    "Transpose": lambda x, perm: x.transpose(perm),
    "Unsqueeze": lambda x, axes: mx.expand_dims(x, axes.tolist()),
}


class MlxEngine:
    """Float32 on MLX's default device, one whole clip at a time."""

    recipe = "mlx float32"
    batch = 1

    def __init__(self, model: Model) -> None:
        graph = folded_graph(model).graph
        if unknown := {node.op_type for node in graph.node} - _OPERATORS.keys():
            raise ModelError(f"{model.source} needs {', '.join(sorted(unknown))}, which the MLX engine lacks.")
        self.front_end = FRONT_ENDS[model.front_end]
        self._steps = [(_OPERATORS[n.op_type], list(n.input), list(n.output), attributes(n)) for n in graph.node]
        self._constants = _THREAD.submit(_constants, graph).result()

    def __call__(self, clips: Sequence[Floats]) -> Floats:
        return np.stack([self.network(self.front_end(clip)) for clip in clips])

    def network(self, features: Floats) -> Floats:
        """The embedding of one clip's [frames, 80] features."""
        return _THREAD.submit(lambda: np.array(self._unevaluated(features)[0], np.float32)).result()

    def _unevaluated(self, features: Floats) -> Any:
        """Once this returns nothing holds the intermediate arrays, so MLX frees each as soon as it has been used."""
        values = {"": None, "features": mx.array(features[None]), **self._constants}
        for run, inputs, outputs, settings in self._steps:
            result = run(*(values[name] for name in inputs), **settings)
            values.update(zip(outputs, result if isinstance(result, list) else [result], strict=True))
        return values["embedding"]


def _constants(graph: onnx.GraphProto) -> dict[str, Any]:
    arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for kernel in {node.input[1] for node in graph.node if node.op_type == "Conv"}:
        arrays[kernel] = np.ascontiguousarray(np.moveaxis(arrays[kernel], 1, -1))
    return {name: mx.array(array) for name, array in arrays.items()}
