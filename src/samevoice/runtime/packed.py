"""bfloat16 on OpenVINO. It is fast only at a fixed shape, so clips are packed into rows of one length."""

import io
import sys
import threading
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import numpy as np

from samevoice.features import FRONT_ENDS
from samevoice.features.filterbank import BINS
from samevoice.models.model import Model
from samevoice.support.arrays import Floats
from samevoice.support.derived import derived

# A clip always goes into the shortest kind of row that holds it, so that its company cannot change its vector.
ROW_FRAMES = (1280, 3072)
CLIPS_PER_ROW = 12
_STRIDE = 8  # the largest of any network: a clip starts on a multiple of it, and at least that far from the last


def footprint(frames: int) -> int:
    """The frames that a clip takes up in a row, with the gap after it."""
    return -(-frames // _STRIDE) * _STRIDE + _STRIDE


def pack(lengths: dict[int, int], row_frames: int) -> list[list[int]]:
    """Rows of clip numbers. Each starts with the longest clip left, and is then filled as fully as can be."""
    waiting = sorted(lengths, key=lambda clip: lengths[clip])
    rows = []
    while waiting:
        first = waiting.pop()
        fills = {footprint(lengths[first]): [first]}
        for clip in reversed(waiting):
            for used, row in list(fills.items()):
                if used + lengths[clip] <= row_frames and len(row) < CLIPS_PER_ROW:
                    fills.setdefault(used + footprint(lengths[clip]), [*row, clip])
        rows.append(fills[max(fills)])
        waiting = [clip for clip in waiting if clip not in rows[-1]]
    return rows


class PackedEngine:
    """Runs a network's packed graph, compiled for each kind of row when it is first needed."""

    batch = 64

    def __init__(self, model: Model, graph: bytes, cache_key: str, *, precision: str = "bf16") -> None:
        self.recipe = f"openvino {precision}"
        self._model, self._graph = model, graph
        self._cache_key = f"{cache_key} {self.recipe} {version('openvino')}"
        self._settings = {
            "INFERENCE_PRECISION_HINT": precision,
            "INFERENCE_NUM_THREADS": 1,
            "NUM_STREAMS": 0,  # run on the calling thread
            "ENABLE_CPU_PINNING": False,
        }
        self._lock = threading.Lock()
        self._idle: dict[int, list[Any]] = {frames: [] for frames in ROW_FRAMES}

    def __call__(self, clips: Sequence[Floats]) -> Floats:
        features = [FRONT_ENDS[self._model.front_end](clip) for clip in clips]
        embeddings = np.empty((len(clips), self._model.dimensions), np.float32)
        lengths = dict(enumerate(map(len, features)))
        for row_frames in (*ROW_FRAMES, *sorted({footprint(n) for n in lengths.values() if n > ROW_FRAMES[-1]})):
            fitting = {clip: lengths.pop(clip) for clip in list(lengths) if lengths[clip] <= row_frames}
            for row in pack(fitting, row_frames):
                embeddings[row] = self._run([features[clip] for clip in row], row_frames)
        return embeddings

    def _run(self, clips: list[Floats], row_frames: int) -> Floats:
        row = np.zeros((1, row_frames, BINS), np.float32)
        starts, lengths = np.zeros((2, CLIPS_PER_ROW), np.int32)
        start = 0
        for slot, features in enumerate(clips):
            row[0, start : start + len(features)] = features
            starts[slot], lengths[slot] = start, len(features)
            start += footprint(len(features))
        idle = self._idle.setdefault(row_frames, [])
        try:
            request = idle.pop()
        except IndexError:
            request = self._new_request(row_frames)
        embeddings: Floats = request.infer({"features": row, "starts": starts, "lengths": lengths})[0]
        idle.append(request)
        return embeddings[: len(clips)]

    def _new_request(self, row_frames: int) -> Any:
        """Requests of one compiled model take turns, so each thread at work gets a model of its own."""
        core = _openvino().Core()
        compiled = None

        def prepare() -> bytes:
            from samevoice.runtime.graph import bound_graph

            nonlocal compiled
            network = core.read_model(bound_graph(self._model, self._graph).SerializeToString())
            network.reshape({"features": [1, row_frames, BINS], "starts": [CLIPS_PER_ROW], "lengths": [CLIPS_PER_ROW]})
            compiled = core.compile_model(network, "CPU", self._settings)
            return bytes(compiled.export_model().getvalue())

        with self._lock:
            prepared = derived(f"{self._cache_key} {row_frames}", prepare)
        return (compiled or core.import_model(io.BytesIO(prepared), "CPU", self._settings)).create_infer_request()


def _openvino() -> Any:
    """OpenVINO without its converter, which reports each import to Intel."""
    sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
    import openvino

    return openvino
