"""Binding a model's tensors to its weightless graph."""

import tempfile
from pathlib import Path
from typing import Literal

import onnx
import onnxruntime
from onnx import numpy_helper
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidProtobuf

from samevoice.models.model import Model
from samevoice.support.errors import ModelError

# ONNX Runtime's passes that change layouts or move transposes about. They undo a layout that has been chosen with care.
_LAYOUT_PASSES = [
    "TransposeOptimizer",
    "TransposeOptimizer_CPUExecutionProvider",
    "NchwcTransformer",
    "NhwcTransformer",
    "QDQPropagationTransformer",
    "MatmulTransposeFusion",
]


def checked_graph(model: Model, weightless: bytes | None = None) -> onnx.ModelProto:
    """The model's graph, still to be given its tensors. One that does not fit is a ModelError."""
    graph = onnx.load_from_string(weightless or model.graph())
    slots = graph.graph.input[1:]
    model.check_tensors(
        {slot.name: tuple(axis.dim_value for axis in slot.type.tensor_type.shape.dim) for slot in slots}
    )
    del graph.graph.input[1:]
    return graph


def bound_graph(model: Model, weightless: bytes | None = None) -> onnx.ModelProto:
    """The float32 ONNX model, from features to embedding."""
    bound = checked_graph(model, weightless)
    bound.graph.initializer.extend(numpy_helper.from_array(model.tensors[name], name) for name in sorted(model.tensors))
    return bound


def folded_graph(model: Model) -> onnx.ModelProto:
    """The same with constants computed and BatchNorm folded into convolutions, still in standard operators."""
    return folded_constants(bound_graph(model))


def folded_constants(graph: onnx.ModelProto) -> onnx.ModelProto:
    folded = onnx.load_from_string(optimised(graph, "portable"))
    standard = [opset for opset in folded.opset_import if not opset.domain]
    folded.ClearField("opset_import")
    folded.opset_import.extend(standard)
    return folded


def optimised(
    graph: onnx.ModelProto, level: Literal["portable", "this processor"], *, keep_layout: bool = False
) -> bytes:
    """The graph as ONNX Runtime rewrites it."""
    levels = onnxruntime.GraphOptimizationLevel
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = levels.ORT_ENABLE_BASIC if level == "portable" else levels.ORT_ENABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    with tempfile.TemporaryDirectory() as scratch:
        options.optimized_model_filepath = str(Path(scratch, "optimised.onnx"))
        try:
            onnxruntime.InferenceSession(
                graph.SerializeToString(),
                options,
                ["CPUExecutionProvider"],
                disabled_optimizers=_LAYOUT_PASSES if keep_layout else [],
            )
        except InvalidProtobuf as error:  # how it reports a write that failed
            raise ModelError(f"The model cannot be prepared: is {tempfile.gettempdir()} full?") from error
        return Path(options.optimized_model_filepath).read_bytes()
