"""Engines: each runs a model's front end and network on one kind of hardware."""

import re

from samevoice.models.foreign import FunctionModel, OnnxModel
from samevoice.models.model import Model
from samevoice.runtime.engine import Engine, Precision
from samevoice.support.errors import UsageError, require_extra

__all__ = ["Engine", "Precision", "open_engine"]


def open_engine(model: Model | OnnxModel | FunctionModel, precision: Precision, device: str) -> Engine:
    """The engine for this model on this device."""
    if precision not in ("auto", "exact"):
        raise UsageError(f"Precision is auto or exact, not {precision}.")
    if not isinstance(model, Model):
        from samevoice.runtime.foreign import FunctionEngine, OnnxFileEngine

        if isinstance(model, FunctionModel):
            return FunctionEngine(model)  # it runs wherever its author put it
        if device != "cpu":
            raise UsageError(f"{model.source} is an ONNX file, which runs on cpu but not on {device}.")
        return OnnxFileEngine(model)
    if device == "cpu":
        from samevoice.runtime.cpu import cpu_engine

        return cpu_engine(model, precision)
    if gpu := re.fullmatch(r"cuda(?::(\d{1,4}))?", device):
        require_extra("torch", "torch")
        from samevoice.runtime.torch_engine import cuda_engine

        return cuda_engine(model, precision, int(gpu[1] or 0))
    if device == "mlx":
        if model.family.is_transformer:
            raise UsageError(f"{model.source} is a WavLM model, which runs on cpu or cuda but not on mlx.")
        require_extra("mlx", "mlx")
        from samevoice.runtime.mlx_engine import MlxEngine

        return MlxEngine(model)
    raise UsageError(f"No device is called {device}. Choose from: cpu, cuda, cuda:N, mlx.")
