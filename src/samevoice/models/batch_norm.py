"""A BatchNorm at inference is a scale and a shift for each channel, which a neighbouring layer can take over."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from samevoice.support.arrays import Floats

EPSILON = 1e-5


def scale_and_shift(weight: Any, bias: Any, mean: Any, variance: Any, epsilon: float = EPSILON) -> tuple[Any, Any]:
    """Of arrays from NumPy or MLX, in the order of ONNX's inputs (Ioffe and Szegedy, 2015, algorithm 2)."""
    scale = weight / (variance + epsilon) ** 0.5
    return scale, bias - mean * scale


def folded_norm(tensors: Mapping[str, Floats], norm: str) -> tuple[Floats, Floats]:
    """The scale and shift of a model's BatchNorm with this name, whether it has a weight and a bias or not."""
    weight, bias = tensors.get(f"{norm}.weight", 1), tensors.get(f"{norm}.bias", 0)
    return scale_and_shift(weight, bias, tensors[f"{norm}.running_mean"], tensors[f"{norm}.running_var"])


def shifting_norm(norm: str, shift: Floats, *, affine: bool = True) -> dict[str, Floats]:
    """The tensors of a BatchNorm that only adds `shift`."""
    tensors = {"running_mean": -shift, "running_var": np.full_like(shift, 1 - EPSILON)}
    if affine:
        tensors |= {"weight": np.ones_like(shift), "bias": shift, "running_mean": np.zeros_like(shift)}
    return {f"{norm}.{kind}": tensor for kind, tensor in tensors.items()}
