"""The networks on PyTorch: one clip at a time on the CPU, and padded batches replayed as CUDA graphs on a GPU."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from samevoice.models.model import Model
from samevoice.nets import build
from samevoice.nets.front_end import front_end
from samevoice.runtime.engine import Precision
from samevoice.support.arrays import SAMPLE_RATE, Floats
from samevoice.support.errors import ModelError

_SMALL_BATCH_SHARE = 1 / 8
# Torch spreads one call over the CPU's cores by itself, and nothing else may be launched while a graph is recorded.
_TURN = threading.Lock()

Forward = Callable[[Tensor, Tensor], Tensor]


class Pipeline(nn.Module):
    """Samples to embeddings: the front end and the network, ready for inference on a device."""

    def __init__(self, model: Model, device: torch.device, half: bool) -> None:
        super().__init__()
        model.check_against_torch()
        self.in_half = half
        self.front_end = front_end(model.front_end)
        self.network = build(model.network.family, model.network.sizes, model.tensors, copy=False)
        self.to(device)
        for layer in list(self.network.modules()):
            if parametrize.is_parametrized(layer):
                parametrize.remove_parametrizations(layer, "weight")
            if half and isinstance(layer, nn.Conv1d | nn.Conv2d | nn.Linear):
                layer.to(dtype=torch.float16)
            if half and isinstance(layer, nn.Conv2d):
                layer.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, samples: Tensor, lengths: Tensor | None = None) -> Tensor:
        with (
            torch.no_grad(),
            torch.backends.cudnn.flags(enabled=True, allow_tf32=False),
            torch.autocast(samples.device.type, torch.float16, enabled=self.in_half, cache_enabled=False),
        ):
            embeddings: Tensor = self.network(*self.front_end(samples, lengths))
        return embeddings.float()


class TorchEngine:
    """Float32 on the CPU, with no copy of the weights."""

    recipe = "torch float32"
    batch = 1

    def __init__(self, model: Model) -> None:
        self._pipeline = Pipeline(model, torch.device("cpu"), half=False)

    def __call__(self, clips: Sequence[Floats]) -> Floats:
        with _TURN:
            return np.concatenate([self._pipeline(torch.tensor(clip).float()[None]).numpy() for clip in clips])


class BatchEngine:
    """Pads clips into a few fixed shapes. While one thread's batches run, the others decode and pack theirs."""

    batch = 128

    def __init__(self, model: Model, device: torch.device, half: bool, batch_seconds: int = 160) -> None:
        """`batch_seconds` is the audio in one full batch, padding included."""
        self.recipe = f"torch {device.type} {'float16' if half else 'float32'}"
        self._model, self._device, self._half, self._batch_seconds = model, device, half, batch_seconds
        with self._turn():
            self._pipeline = Pipeline(model, device, half)
        self._graphs: dict[torch.Size, Forward] = {}

    def __call__(self, clips: Sequence[Floats]) -> Floats:
        launched = []
        for members, rows, width in plan_batches([len(clip) for clip in clips], self._batch_seconds):
            samples, lengths = self._pack([clips[member] for member in members], rows, width)
            with self._turn():
                launched.append((members, self._forward(samples, lengths)))
        vectors = np.empty((len(clips), self._model.dimensions), np.float32)
        for members, embeddings in launched:
            vectors[members] = embeddings.cpu().numpy()[: len(members)]
        if self._half and (overflowed := np.flatnonzero(~np.isfinite(vectors).all(axis=1)).tolist()):
            vectors[overflowed] = self._float32([clips[row] for row in overflowed])
        return vectors

    @cached_property
    def _float32(self) -> "BatchEngine":
        return BatchEngine(self._model, self._device, half=False, batch_seconds=self._batch_seconds)

    @cached_property
    def _pool(self) -> object:
        """The graphs never run at once, so they share their working memory."""
        return torch.cuda.graph_pool_handle()

    def _pack(self, clips: Sequence[Floats], rows: int, width: int) -> tuple[Tensor, Tensor]:
        pinned = self._device.type == "cuda"
        samples = torch.empty(rows, width, pin_memory=pinned)
        lengths = torch.tensor([*map(len, clips), *[width] * (rows - len(clips))], pin_memory=pinned)
        padded = samples.numpy()
        padded[len(clips) :] = 0
        for row, clip in zip(padded, clips, strict=False):
            row[: len(clip)], row[len(clip) :] = clip, 0
        return samples, lengths

    def _forward(self, samples: Tensor, lengths: Tensor) -> Tensor:
        forward: Forward = self._pipeline
        if self._device.type != "cuda":
            return forward(samples, lengths)
        with torch.cuda.device(self._device):
            if samples.shape not in self._graphs:
                self._graphs[samples.shape] = _recorded(forward, samples.cuda(), lengths.cuda(), self._pool)
            return self._graphs[samples.shape](samples, lengths)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        try:
            with _TURN:
                yield
        except torch.OutOfMemoryError as error:
            raise ModelError(f"{self._device} has too little free memory for {self._model.source}.") from error


def cuda_engine(model: Model, precision: Precision, index: int) -> BatchEngine:
    if index >= (count := torch.cuda.device_count()):
        raise ModelError(f"There is no cuda:{index}: torch {torch.__version__} sees {count} GPUs. Use --device cpu.")
    return BatchEngine(model, torch.device("cuda", index), half=precision == "auto")


def plan_batches(lengths: Sequence[int], batch_seconds: int) -> Iterator[tuple[list[int], int, int]]:
    """Which clips share a batch, with its rows and its width in samples. The longest go first and set the width."""
    waiting = sorted(range(len(lengths)), key=lambda clip: -lengths[clip])
    while waiting:
        seconds = math.ceil(lengths[waiting[0]] / SAMPLE_RATE)
        step = 1 << max(0, seconds.bit_length() - 3)  # 1, 2, ... 8, 10, 12, 14, 16, 20, ...
        seconds += -seconds % step
        rows = max(1, batch_seconds // seconds)
        if len(waiting) <= 2 * (few := math.ceil(rows * _SMALL_BATCH_SHARE)):
            rows = few
        yield waiting[:rows], rows, seconds * SAMPLE_RATE
        waiting = waiting[rows:]


def _recorded(forward: Forward, samples: Tensor, lengths: Tensor, pool: object) -> Forward:
    """`forward` for this one shape as a single launch. Small networks otherwise spend their time launching kernels."""
    forward(samples, lengths)  # libraries choose and load their kernels on a first call, which cannot be recorded
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, pool, capture_error_mode="thread_local"):  # type: ignore[arg-type]
        embeddings = forward(samples, lengths)

    def replay(new_samples: Tensor, new_lengths: Tensor) -> Tensor:
        samples.copy_(new_samples, non_blocking=True)
        lengths.copy_(new_lengths, non_blocking=True)
        graph.replay()
        return embeddings.clone()

    return replay
