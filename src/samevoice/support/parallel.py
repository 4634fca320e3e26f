"""Threads. Decoders, NumPy and the engines all release the GIL, so no worker needs a process of its own."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from samevoice.support.cancellation import cancelled_when, check_cancelled

Item = TypeVar("Item")
Result = TypeVar("Result")

BATCHES_AHEAD = 64
"""An `ahead` for work of very unequal lengths, so that one long item does not leave the other threads idle."""


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def ordered_map(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int, ahead: int = 2
) -> Iterator[Result]:
    """Like map, on threads, taking no more than `ahead` items for each thread before their results are used.

    When the caller stops, as after Ctrl-C or a failure, the work under way is cancelled.
    """
    pool, abandoned = ThreadPoolExecutor(threads), threading.Event()
    pending: deque[Future[Result]] = deque()

    def run(item: Item) -> Result:
        with cancelled_when(abandoned.is_set):
            check_cancelled()
            return work(item)

    try:
        for item in items:
            pending.append(pool.submit(copy_context().run, run, item))
            if len(pending) >= threads * ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        abandoned.set()
        pool.shutdown(wait=False, cancel_futures=True)


def batches(items: Sequence[Item], size: int, threads: int) -> Iterator[Sequence[Item]]:
    """Batches of up to `size` that shrink towards the end, so that the threads finish together."""
    start = 0
    while start < len(items):
        share = (len(items) - start) // (2 * threads)
        end = start + min(size, max(share, size // 4, 1))
        yield items[start:end]
        start = end


class _BlasLimit:
    """The limit is process-wide, so overlapping calls share it: the first sets it and the last lifts it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._limit = ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._limit.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limit.close()


_thread_pools = cache(ThreadpoolController)
single_threaded_blas = _BlasLimit()
"""Inside it, NumPy's matrix products leave the other cores to the other workers."""
