"""Work on another thread that can be watched and stopped."""

import asyncio
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from typing import Any, TypeVar

from fastapi import HTTPException, Request

from samevoice.support.cancellation import cancelled_when, check_cancelled
from samevoice.support.progress import Advance, displayed

Result = TypeVar("Result")


class StoppedError(HTTPException):
    def __init__(self) -> None:
        super().__init__(409, "The work was cancelled.")


class Task:
    """Follows the work's progress, and stops it once it is no longer wanted."""

    def __init__(self) -> None:
        self.step: str | None = None
        self.progress: float | None = None
        self._cancelled = False

    @property
    def wanted(self) -> bool:
        return not self._cancelled

    def cancel(self) -> None:
        self._cancelled = True

    def run(self, work: Callable[[], Result]) -> Result:
        try:
            with displayed(self._display), cancelled_when(lambda: not self.wanted):
                check_cancelled()
                return work()
        except CancelledError:
            pass
        except Exception as error:
            traceback.clear_frames(error.__traceback__)  # a kept error would keep the audio, and its file
            raise
        raise StoppedError

    @contextmanager
    def _display(self, title: str, total: float | None) -> Iterator[Advance]:
        self.step, self.progress, done = title, 0.0 if total else None, 0.0

        def advance(amount: float) -> None:
            nonlocal done
            done += amount
            self.progress = min(done / total, 1.0) if total else None

        yield advance


async def attend(request: Request, task: Task, future: Future[Result]) -> Result:
    """The work's result. If the client leaves first, the work is stopped."""
    answer = asyncio.wrap_future(future)
    departure = asyncio.create_task(_departure(request))
    either: list[asyncio.Future[Any]] = [answer, departure]
    try:
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
    finally:
        departure.cancel()
        task.cancel()
    if future.cancel():
        raise StoppedError
    return await answer  # running work still reads the uploads, which are closed when the request ends


async def _departure(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
