"""ResNet34 as speech-swift stores it for MLX: BatchNorm fused into each convolution, and kernels as [O, H, W, I]."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from samevoice.models.batch_norm import folded_norm, shifting_norm
from samevoice.models.model import Tensors
from samevoice.support.arrays import Floats


def is_mlx(tensors: Tensors) -> bool:
    return "layer1.0.conv1.bias" in tensors and "bn1.weight" not in tensors


def to_mlx(tensors: Mapping[str, Floats]) -> Tensors:
    fused: dict[str, ArrayLike] = {f"embedding.{kind}": tensors[f"seg_1.{kind}"] for kind in ("weight", "bias")}
    for name, kernel in tensors.items():
        if kernel.ndim == 4:
            layer = name.removesuffix(".weight").removesuffix(".0")
            scale, fused[f"{layer}.bias"] = folded_norm(tensors, _unfused_names(layer)[1])
            fused[f"{layer}.weight"] = kernel.transpose(0, 2, 3, 1) * scale[:, None, None, None]
    return {name: np.ascontiguousarray(tensor, np.float32) for name, tensor in fused.items()}


def from_mlx(fused: Tensors) -> Tensors:
    """The usual tensors, with each BatchNorm left only a bias to add."""
    tensors = {}
    for name, tensor in fused.items():
        layer, _, kind = name.rpartition(".")
        convolution, norm = _unfused_names(layer)
        if layer == "embedding":
            tensors[f"seg_1.{kind}"] = tensor
        elif kind == "weight" and tensor.ndim == 4:
            tensors[f"{convolution}.weight"] = np.ascontiguousarray(tensor.transpose(0, 3, 1, 2))
        elif kind == "bias":
            tensors |= shifting_norm(norm, tensor)
        else:
            tensors[name] = tensor  # the strict check names it
    return tensors


def _unfused_names(layer: str) -> tuple[str, str]:
    """The convolution and the BatchNorm that a fused layer stands for."""
    return (f"{layer}.0", f"{layer}.1") if layer.endswith("shortcut") else (layer, layer.replace("conv", "bn"))
