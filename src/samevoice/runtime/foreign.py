"""Engines for ONNX files and Python functions. Each is run as it is, at either precision."""

import threading
from collections.abc import Sequence

import numpy as np

from samevoice.models.foreign import FunctionModel, OnnxModel, trial_vectors
from samevoice.runtime.session import open_session
from samevoice.support.arrays import Floats
from samevoice.support.cancellation import check_cancelled
from samevoice.support.errors import ModelError


class OnnxFileEngine:
    batch = 1

    def __init__(self, model: OnnxModel) -> None:
        self.recipe = f"onnxruntime {model.digest}"
        self._model = model
        try:
            self._session = open_session(model.content)
        except Exception as error:  # ONNX Runtime's errors have no other base in common
            raise ModelError(f"ONNX Runtime cannot load {model.source}: {error}") from error
        if (found := len(trial_vectors(model.source, self._run)[0])) != model.dimensions:
            raise ModelError(f"{model.source} declares vectors of {model.dimensions} numbers, but gives {found}.")

    def __call__(self, clips: Sequence[Floats]) -> Floats:
        return np.stack([self._vector(clip) for clip in clips])

    def _vector(self, clip: Floats) -> Floats:
        check_cancelled()
        try:
            return self._run(clip).astype(np.float32).reshape(self._model.dimensions)
        except Exception:  # it has passed its trial, so this clip is too short or too long for it, and is skipped
            return np.full(self._model.dimensions, np.nan, np.float32)

    def _run(self, clip: Floats) -> Floats:
        output: Floats = self._session.run([self._model.ports.output], self._model.ports.feed(clip))[0]
        return output


class FunctionEngine:
    """One call at a time, since a function may not be safe for threads."""

    recipe = None
    batch = 1

    def __init__(self, model: FunctionModel) -> None:
        self._function, self._turn = model.function, threading.Lock()

    def __call__(self, clips: Sequence[Floats]) -> Floats:
        with self._turn:
            return np.stack([np.array(self._function(clip[None].copy()), np.float32).ravel() for clip in clips])
