"""Stopping work that is no longer wanted. Long loops call `check_cancelled` between their steps."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar

_conditions: ContextVar[tuple[Callable[[], bool], ...]] = ContextVar("cancellation", default=())


@contextmanager
def cancelled_when(condition: Callable[[], bool]) -> Iterator[None]:
    """Work started in this block, also on the threads of `ordered_map`, stops once the condition holds."""
    token = _conditions.set((*_conditions.get(), condition))
    try:
        yield
    finally:
        _conditions.reset(token)


def check_cancelled() -> None:
    """Raise CancelledError if this work is no longer wanted."""
    if any(condition() for condition in _conditions.get()):
        raise CancelledError
