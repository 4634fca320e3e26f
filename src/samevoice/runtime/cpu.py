"""The CPU engine for a model: int8 where the processor is faster for it and the weights bear it, or else float32."""

import threading
import zlib
from functools import cache, partial

import numpy as np
import onnxruntime
from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found]

from samevoice.models.model import Model
from samevoice.runtime.agreement import INT8_COSINE, Agreement
from samevoice.runtime.engine import Engine, Precision
from samevoice.runtime.session import OnnxEngine
from samevoice.support.arrays import Floats
from samevoice.support.derived import derived
from samevoice.support.errors import require_extra
from samevoice.support.progress import log

PREPARATION_VERSION = 9
"""Raise it with any change to how graphs are quantised or optimised."""

PROCESSOR = frozenset(name for name, present in __cpu_features__.items() if present)
_FAST_AT_INT8 = {"AVX2", "ASIMDDP"}
# Of log energies less their mean. Shouting beside digital silence, on samples within [-1, 1], stays just inside.
_FARTHEST_FEATURE = 21
_WIDEST_DEVIATION = 8


def cpu_engine(model: Model, precision: Precision) -> Engine:
    if model.family.is_transformer:
        require_extra("torch", "torch", "transformers")
    tries_int8 = precision == "auto" and bears_int8(model) and PROCESSOR & _FAST_AT_INT8
    if tries_int8 and (graph := derived(f"int8 {_cache_key(model)}", lambda: _checked_int8_graph(model))):
        return _Int8Engine(graph, model)
    return exact_engine(model)


class _Int8Engine(OnnxEngine):
    """Features far wider than the probe's would saturate, so those few clips are run in float32.

    They have digital silence, which WeSpeaker's front end puts far below any sound.
    """

    def __init__(self, graph: bytes, model: Model) -> None:
        super().__init__(graph, model.front_end, f"onnxruntime int8 {PREPARATION_VERSION}")
        self._exact, self._opening = cache(partial(float_engine, model)), threading.Lock()

    def network(self, features: Floats) -> Floats:
        if features.ndim == 1 or _is_like_the_probe(features):
            return super().network(features)
        with self._opening:
            exact = self._exact()
        return exact.network(features)


def _is_like_the_probe(features: Floats) -> bool:
    squares = np.square(features)
    return bool(squares.max() < _FARTHEST_FEATURE**2 and squares.mean() < _WIDEST_DEVIATION**2)


def bears_int8(model: Model) -> bool:
    """`log-mel` keeps a recording's level, which no probe can stand for."""
    return model.family.bears_int8 and model.front_end != "log-mel"


def exact_engine(model: Model) -> Engine:
    if model.family.is_transformer:
        # Torch runs on the weights where they lie; ONNX Runtime would make several copies of them.
        from samevoice.runtime.torch_engine import TorchEngine

        return TorchEngine(model)
    return float_engine(model)


def float_engine(model: Model) -> OnnxEngine:
    def prepare() -> bytes:
        from samevoice.runtime.graph import folded_graph, optimised
        from samevoice.runtime.lifting import Lifter

        return optimised(Lifter(folded_graph(model)).rewrite(), "this processor")

    return OnnxEngine(derived(f"float32 {_cache_key(model)}", prepare), model.front_end, "onnxruntime float32")


def _checked_int8_graph(model: Model) -> bytes:
    """Empty if it strays too far from float32, so that this verdict is cached too."""
    from samevoice.runtime.graph import optimised
    from samevoice.runtime.int8 import quantised_graph

    graph = optimised(quantised_graph(model), "this processor", keep_layout=not model.family.is_transformer)
    cosine = Agreement(exact_engine(model)).cosine(OnnxEngine(graph, model.front_end, "on trial"))
    if not cosine >= INT8_COSINE:
        log.info("In int8, %s keeps a cosine of only %.3f, so it runs in float32.", model.source, cosine)
        return b""
    return graph


def _cache_key(model: Model) -> str:
    """What a prepared graph depends on. Once that is cached, the onnx package need not be imported."""
    return f"{model.identity} {zlib.crc32(model.graph())} {preparation_key()}"


def preparation_key() -> str:
    """What every prepared graph depends on, besides its model."""
    return f"{PREPARATION_VERSION} {onnxruntime.__version__} {sorted(PROCESSOR)}"
