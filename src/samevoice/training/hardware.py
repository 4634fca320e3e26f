"""The device, its arithmetic, and the other processes that torchrun started."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar, cast

import torch
from torch import distributed

from samevoice.runtime import Precision
from samevoice.support.errors import UsageError
from samevoice.support.parallel import core_count, single_threaded_blas

Result = TypeVar("Result")

_PATIENCE = timedelta(days=1)  # the others wait while the first process embeds a whole corpus


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    bfloat16: bool
    jobs: int
    rank: int = 0
    processes: int = 1

    @property
    def leads(self) -> bool:
        """Only the first process reads and writes the output folder, so machines need not share one."""
        return self.rank == 0

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16, cache_enabled=False)

    def from_leader(self, work: Callable[[], Result]) -> Result:
        """Do the work in the first process, and give its result to all."""
        box = [work() if self.leads else None]
        if self.processes > 1:
            distributed.broadcast_object_list(box)
        return cast(Result, box[0])

    def from_all(self, value: Result) -> list[Result]:
        values: list[Any] = [value] * self.processes
        if self.processes > 1:
            distributed.all_gather_object(values, value)
        return values


@contextmanager
def hardware(device_name: str, precision: Precision, jobs: int | None) -> Iterator[Hardware]:
    """Take the device and the cores for the length of the block."""
    device = _device(device_name)
    jobs = jobs or max(1, core_count() // int(os.environ.get("LOCAL_WORLD_SIZE", "1")))
    bfloat16 = precision == "auto" and _has_bfloat16(device)
    with ExitStack() as stack:
        stack.enter_context(single_threaded_blas())
        stack.enter_context(torch.random.fork_rng(devices=[]))
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(jobs if device.type == "cpu" else 1)
        if device.type == "cuda":
            torch.cuda.set_device(device)
        if not distributed.is_torchelastic_launched():
            yield Hardware(device, bfloat16, jobs)
            return
        if not distributed.is_initialized():
            distributed.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo", timeout=_PATIENCE)
        yield Hardware(device, bfloat16, jobs, distributed.get_rank(), distributed.get_world_size())


def _device(name: str) -> torch.device:
    kind, _, number = name.partition(":")
    if name == "cpu":
        return torch.device(name)
    if kind != "cuda" or not (number or "0").isdecimal():
        raise UsageError(f"Training runs on cpu, cuda or cuda:N, not on {name}.")
    index = int(number or os.environ.get("LOCAL_RANK", "0"))
    if index >= torch.cuda.device_count():
        raise UsageError(f"torch sees {torch.cuda.device_count()} CUDA devices, so it cannot use cuda:{index}.")
    return torch.device(kind, index)


def _has_bfloat16(device: torch.device) -> bool:
    """In hardware: emulated bfloat16 is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())
