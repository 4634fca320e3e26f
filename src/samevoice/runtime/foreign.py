"""Engines for ONNX files and Python functions. Precision makes no difference to them."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import onnx
from onnx import version_converter

from samevoice.models.foreign import FunctionModel, OnnxModel, trial_vectors
from samevoice.runtime.cpu import preparation_key
from samevoice.runtime.graph import folded_constants, optimised
from samevoice.runtime.lifting import Lifter
from samevoice.runtime.session import open_session
from samevoice.support.arrays import Floats, unit
from samevoice.support.cancellation import check_cancelled
from samevoice.support.derived import derived
from samevoice.support.errors import ModelError

_LIFTING_OPSET = 13  # the first in which Unsqueeze takes its axes as an input


class OnnxFileEngine:
    batch = 1

    def __init__(self, model: OnnxModel) -> None:
        self.recipe = f"onnxruntime {model.digest}"
        self._model = model
        graph = derived(f"file {model.digest} {model.front_end} {preparation_key()}", partial(_prepared, model))
        self._session = open_session(graph, optimise=False)

    def __call__(self, clips: Sequence[Floats]) -> Floats:
        return np.stack([self._vector(clip) for clip in clips])

    def _vector(self, clip: Floats) -> Floats:
        check_cancelled()
        try:
            return self._model.ports.run(self._session, clip).astype(np.float32).reshape(self._model.dimensions)
        except Exception:  # it has passed its trial, so this clip is too short or too long for it, and is skipped
            return np.full(self._model.dimensions, np.nan, np.float32)


def _prepared(model: OnnxModel) -> bytes:
    """The graph, tried and optimised for this processor. Its 1-D convolutions are lifted, if it bears that."""

    def trial(graph: bytes) -> Floats:
        session = open_session(graph, optimise=False)
        return unit(np.stack(trial_vectors(model.source, partial(model.ports.run, session))))

    graph = onnx.load_from_string(model.content)
    try:
        plain = optimised(graph, "this processor")
    except Exception as error:  # ONNX Runtime's errors have no other base in common
        raise ModelError(f"ONNX Runtime cannot load {model.source}: {error}") from error
    expected = trial(plain)
    if expected.shape[1] != model.dimensions:
        raise ModelError(f"{model.source} declares {model.dimensions} dimensions, but gives {expected.shape[1]}.")
    with suppress(Exception):  # the lifter knows only the commonest forms of a graph
        if any(not opset.domain and opset.version < _LIFTING_OPSET for opset in graph.opset_import):
            graph = version_converter.convert_version(graph, _LIFTING_OPSET)
        lifted = optimised(Lifter(folded_constants(graph)).rewrite(), "this processor")
        if np.allclose(trial(lifted), expected, atol=1e-5):
            return lifted
    return plain


class FunctionEngine:
    """One call at a time, since a function may not be safe for threads."""

    recipe = None
    batch = 1

    def __init__(self, model: FunctionModel) -> None:
        self._function, self._turn = model.function, threading.Lock()

    def __call__(self, clips: Sequence[Floats]) -> Floats:
        with self._turn:
            return np.stack([np.array(self._function(clip[None].copy()), np.float32).ravel() for clip in clips])
