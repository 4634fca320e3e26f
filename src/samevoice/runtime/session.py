"""ONNX Runtime sessions, set up for one single-threaded call on each core."""

from collections.abc import Sequence

import numpy as np
import onnxruntime

from samevoice.features import FRONT_ENDS
from samevoice.support.arrays import Floats
from samevoice.support.cancellation import check_cancelled


def open_session(graph: bytes, *, optimise: bool = True, threads: int = 1) -> onnxruntime.InferenceSession:
    """Any number of threads may run the session at once; they share its weights.

    Threads inside the network would lose throughput, and would change the last bits, which int8 then magnifies.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.enable_mem_pattern = False  # a plan is made for each new length, and lengths seldom repeat
    options.log_severity_level = 3
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


class OnnxEngine:
    """Runs a graph that is already optimised for this processor, one whole clip at a time."""

    batch = 1

    def __init__(self, graph: bytes, front_end: str, recipe: str) -> None:
        self.recipe = recipe
        self.front_end = FRONT_ENDS[front_end]
        self._session = open_session(graph, optimise=False)

    def __call__(self, clips: Sequence[Floats]) -> Floats:
        return np.stack([self.network(self.front_end(clip)) for clip in clips])

    def network(self, features: Floats) -> Floats:
        """The embedding of one clip's [frames, bins] features."""
        check_cancelled()
        embedding: Floats = self._session.run(None, {"features": features[None]})[0][0]
        return embedding
