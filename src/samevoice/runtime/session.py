"""ONNX Runtime sessions, set up for one single-threaded call on each core."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import onnxruntime

from samevoice.features import FRONT_ENDS
from samevoice.runtime.engine import SPARE_CORES
from samevoice.support.arrays import Floats
from samevoice.support.cancellation import check_cancelled

_MOST_THREADS = 4
_LONE_CALLS = 3  # before a second session is worth its loading
_LARGEST_DOUBLED_BYTES = 100 << 20


def open_session(graph: bytes, *, optimise: bool = True, threads: int = 1) -> onnxruntime.InferenceSession:
    """Any number of threads may run the session at once; they share its weights."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.enable_mem_pattern = False  # a plan is made for each new length, and lengths seldom repeat
    options.log_severity_level = 3
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


class Sessions:
    """Threads inside the network lose throughput, but answer a caller who sends one clip at a time sooner."""

    def __init__(self, graph: bytes, *, optimise: bool) -> None:
        self._single = open_session(graph, optimise=optimise)
        self._open = partial(open_session, graph, optimise=optimise) if len(graph) <= _LARGEST_DOUBLED_BYTES else None
        self._lone_calls = 0
        self._threaded: onnxruntime.InferenceSession | None = None

    def best(self) -> onnxruntime.InferenceSession:
        if not (SPARE_CORES.get() and self._open):
            return self._single
        self._lone_calls += 1
        if self._lone_calls == _LONE_CALLS:
            self._threaded = self._open(threads=min(1 + SPARE_CORES.get(), _MOST_THREADS))
        return self._threaded or self._single


class OnnxEngine:
    """Runs a graph that is already optimised for this processor, one whole clip at a time."""

    batch = 1

    def __init__(self, graph: bytes, front_end: str, recipe: str) -> None:
        self.recipe = recipe
        self.front_end = FRONT_ENDS[front_end]
        self._sessions = Sessions(graph, optimise=False)

    def __call__(self, clips: Sequence[Floats]) -> Floats:
        return np.stack([self.network(self.front_end(clip)) for clip in clips])

    def network(self, features: Floats) -> Floats:
        """The embedding of one clip's [frames, bins] features."""
        check_cancelled()
        embedding: Floats = self._sessions.best().run(None, {"features": features[None]})[0][0]
        return embedding
