"""Progress of long work. The library is silent; the command line turns the display on."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[float], None]
Display = Callable[[str, float | None], AbstractContextManager[Advance]]

log = logging.getLogger("samevoice")
_display: ContextVar[Display | None] = ContextVar("display", default=None)


@contextmanager
def progress(title: str, total: float | None) -> Iterator[Advance]:
    """Report a piece of work: call the yielded function, from any thread, with each amount done."""
    display = _display.get()
    with display(title, total) if display else nullcontext(lambda amount: None) as advance:
        yield advance


@contextmanager
def displayed(display: Display | None) -> Iterator[None]:
    """Send the progress of work started in this block to a display."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


@contextmanager
def terminal_bar(title: str, total: float | None) -> Iterator[Advance]:
    """A bar with the time left, on stderr."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, refresh_per_second=2, redirect_stdout=False) as bar:
        task = bar.add_task(escape(title), total=total)
        yield lambda amount: bar.advance(task, amount)


@contextmanager
def log_lines(title: str, total: float | None, every_seconds: float = 15) -> Iterator[Advance]:
    """An occasional line with the time left, for logs and pipes."""
    started = reported = time.monotonic()
    done = 0.0

    def advance(amount: float) -> None:
        nonlocal done, reported
        done += amount
        now = time.monotonic()
        if total and done and now - reported >= every_seconds:
            reported = now
            log.info("%s: %.0f%%, %.0f s left", title, 100 * done / total, (now - started) * (total / done - 1))

    yield advance
