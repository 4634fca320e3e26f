"""What makes a step quicker without changing what it computes."""

import ctypes
import platform
from collections.abc import Callable
from typing import TypeVar

import torch
from torch import Tensor, nn

from samevoice.training.hardware import Hardware

Forward = Callable[[Tensor], list[Tensor]]
Network = TypeVar("Network", bound=nn.Module)


_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def keep_freed_memory() -> None:
    """glibc hands each large tensor back to the kernel, and the next step then faults all its pages in again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def channels_last(network: Network) -> Network:
    """Convolutions are quickest with the channels of one place side by side in memory."""
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload, no-any-return]


def replayed(forward: Forward, network: nn.Module, host: Hardware) -> Forward:
    """On one GPU, record the first call as a CUDA graph: a small network takes longer to launch than to run."""
    if host.device.type != "cuda" or host.processes > 1 or hasattr(network, "wavlm"):
        return forward
    recorded = _Recordable(forward, network)

    def replay(features: Tensor) -> list[Tensor]:
        if "forward" not in vars(recorded):
            torch.cuda.make_graphed_callables(recorded, (features.clone(),), allow_unused_input=True)
        return list(recorded(features))

    return replay


class _Recordable(nn.Module):
    def __init__(self, forward: Forward, network: nn.Module) -> None:
        super().__init__()
        self._forward, self.network = forward, network

    def forward(self, features: Tensor) -> tuple[Tensor, ...]:
        return tuple(self._forward(features))
