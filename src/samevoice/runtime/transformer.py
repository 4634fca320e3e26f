"""WavLM on the CPU: int8 on ONNX Runtime if that proves accurate enough, or else float32 on torch."""

from functools import partial

from samevoice.models.model import Model
from samevoice.runtime.checked import CheckedEngine
from samevoice.runtime.cpu import cache_key, prepared_graph
from samevoice.runtime.engine import Engine, Precision
from samevoice.runtime.session import OnnxEngine
from samevoice.support.errors import require_extra


def transformer_engine(model: Model, precision: Precision) -> Engine:
    require_extra("torch", "torch", "transformers")
    if precision == "exact":
        return _float_engine(model)
    return CheckedEngine([partial(_int8_engine, model)], partial(_float_engine, model), cache_key(model))


def _float_engine(model: Model) -> Engine:
    """Torch runs on the weights where they lie; ONNX Runtime would make several copies of them."""
    from samevoice.runtime.torch_engine import TorchEngine

    return TorchEngine(model)


def _int8_engine(model: Model) -> Engine:
    return OnnxEngine(prepared_graph(model, "int8"), model.front_end, "onnxruntime int8")
