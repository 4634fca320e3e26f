"""The CPU engine for a model, prepared once for this processor and then cached."""

import zlib

import onnxruntime
from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found]

from samevoice.models.model import Model
from samevoice.runtime.engine import Engine, Precision
from samevoice.runtime.session import OnnxEngine
from samevoice.support.derived import derived

PROCESSOR = frozenset(name for name, present in __cpu_features__.items() if present)


def cpu_engine(model: Model, precision: Precision) -> Engine:
    return float_engine(model)


def float_engine(model: Model) -> OnnxEngine:
    def prepare() -> bytes:
        from samevoice.runtime.graph import bound_graph, optimised

        return optimised(bound_graph(model), "this processor")

    key = f"{model.identity} {zlib.crc32(model.graph())} {onnxruntime.__version__} {sorted(PROCESSOR)}"
    return OnnxEngine(derived(key, prepare), model.front_end, "onnxruntime float32")
