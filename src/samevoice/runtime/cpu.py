"""The CPU engine for a model: the fastest way that this processor offers and that proves accurate enough."""

import zlib
from collections.abc import Callable
from functools import cache, partial
from importlib.util import find_spec
from typing import Literal

import onnxruntime
from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found]

from samevoice.models.model import ARCHITECTURES, Model, shipped_graph
from samevoice.runtime.checked import CheckedEngine
from samevoice.runtime.engine import Engine, Precision
from samevoice.runtime.session import OnnxEngine
from samevoice.support.arrays import Floats
from samevoice.support.derived import derived

PREPARATION_VERSION = 4
"""Raise it with any change to how graphs are quantised or optimised."""

PROCESSOR = frozenset(name for name, present in __cpu_features__.items() if present)


def cpu_engine(model: Model, precision: Precision) -> Engine:
    candidates: dict[str, Callable[[], Engine]] = {}
    if bears_int8(model) and PROCESSOR & {"AVX2", "ASIMDDP"}:
        candidates["int8"] = partial(int8_engine, model)
    if "AVX512BF16" in PROCESSOR and model.network in ARCHITECTURES.values() and find_spec("openvino"):
        candidates["bf16"] = partial(packed_engine, model)
    if precision == "exact" or not candidates:
        return float_engine(model)
    return CheckedEngine(list(candidates.values()), partial(float_engine, model), f"{cache_key(model)} {[*candidates]}")


def bears_int8(model: Model) -> bool:
    """With real weights, some clips fall to a cosine of 0.98 in an int8 CAM++, and further in an int8 ECAPA."""
    return model.network.family in ("resnet", "eres2net", "wavlm") and model.front_end != "log-mel"


def float_engine(model: Model) -> OnnxEngine:
    return OnnxEngine(prepared_graph(model, "float32"), model.front_end, "onnxruntime float32")


def int8_engine(model: Model) -> OnnxEngine:
    return _Int8Engine(prepared_graph(model, "int8"), model)


def prepared_graph(model: Model, arithmetic: Literal["float32", "int8"]) -> bytes:
    """The model's graph, rewritten for this processor. Once it is cached, the onnx package need not be imported."""

    def prepare() -> bytes:
        from samevoice.runtime.graph import folded_graph, optimised
        from samevoice.runtime.int8 import quantised_graph
        from samevoice.runtime.lifting import Lifter

        graph = quantised_graph(model) if arithmetic == "int8" else Lifter(folded_graph(model)).rewrite()
        return optimised(graph, "this processor")

    return derived(f"{arithmetic} {cache_key(model)}", prepare)


class _Int8Engine(OnnxEngine):
    """Features far wider than the probe's would saturate, so those few clips are run in float32.

    They come from recordings with stretches of digital silence, or with one burst of sound in a quiet room.
    """

    def __init__(self, graph: bytes, model: Model) -> None:
        super().__init__(graph, model.front_end, "onnxruntime int8")
        self._exact = cache(partial(float_engine, model))

    def network(self, features: Floats) -> Floats:
        is_like_the_probe = features.min() > -17 and features.max() < 14 and features.std() < 5
        return super().network(features) if is_like_the_probe else self._exact().network(features)


def packed_engine(model: Model, precision: str = "bf16") -> Engine:
    from samevoice.runtime.packed import PackedEngine

    graph = shipped_graph(model.network, packed=True)
    assert graph, "only the shipped architectures are packed"
    return PackedEngine(model, graph, f"{cache_key(model)} {zlib.crc32(graph)}", precision=precision)


def cache_key(model: Model) -> str:
    """What a prepared graph depends on."""
    graph = zlib.crc32(model.graph())
    return f"{PREPARATION_VERSION} {model.identity} {graph} {onnxruntime.__version__} {sorted(PROCESSOR)}"
