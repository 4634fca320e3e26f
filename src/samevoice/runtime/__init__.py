"""Engines: each runs a model's front end and network on one kind of hardware."""

from samevoice.models.model import Model
from samevoice.runtime.engine import Engine, Precision
from samevoice.support.errors import UsageError

__all__ = ["Engine", "Precision", "open_engine"]


def open_engine(model: Model, precision: Precision, device: str) -> Engine:
    """The engine for this model on this device."""
    if precision not in ("auto", "exact"):
        raise UsageError(f"Precision is auto or exact, not {precision}.")
    if device == "cpu":
        from samevoice.runtime.cpu import cpu_engine

        return cpu_engine(model, precision)
    raise UsageError(f"No device is called {device}. Choose from: cpu, cuda, cuda:N, mlx.")
