"""Work that goes on after its request has been answered."""

import secrets
import time
from collections.abc import Callable
from concurrent.futures import Executor
from math import inf
from typing import Generic, Literal

from fastapi import HTTPException
from pydantic import BaseModel, Field

from samevoice.server.errors import explained
from samevoice.server.tasks import Result, StoppedError, Task
from samevoice.support.progress import log

FINISHED_JOBS = 100
FINISHED_KEPT_JOBS = 20  # each may hold an upload on the disk


class JobStatus(BaseModel):
    id: str
    state: Literal["waiting", "running", "done", "failed", "cancelled"]
    step: str | None = Field(default=None, description="What it is doing now.")
    progress: float | None = Field(default=None, description="Of that step, from 0 to 1, if known.")
    detail: str | None = Field(default=None, description="Why it failed.")
    file: str | None = Field(default=None, description="The name of the file that it works on.")
    stem: str | None = Field(default=None, description="Its result's name in the archive, if it joined one.")


class BackgroundJob(Task, Generic[Result]):
    """It is given up when nobody has asked about it for `patience_seconds`. Without that, it is kept."""

    def __init__(
        self, runner: Executor, work: Callable[[], Result], file: str | None = None, patience_seconds: float = inf
    ) -> None:
        super().__init__()
        self.id, self.file = secrets.token_hex(12), file
        self.asked_at = time.monotonic()
        self.is_kept = patience_seconds == inf
        self._patience_seconds = patience_seconds
        self._failure = "An internal error: the server's log has it."
        self.future = runner.submit(self._run_logged, work)

    @property
    def wanted(self) -> bool:
        return super().wanted and time.monotonic() - self.asked_at < self._patience_seconds

    def stop(self) -> None:
        self.cancel()
        self.future.cancel()

    def status(self) -> JobStatus:
        status = JobStatus(id=self.id, state="done", file=self.file)
        if not self.future.done():
            status.state = "running" if self.future.running() else "waiting"
            status.step, status.progress = self.step, self.progress
        elif self.future.cancelled() or isinstance(error := self.future.exception(), StoppedError):
            status.state = "cancelled"
        elif error:
            status.state, status.detail = "failed", self._failure
        else:
            status.progress = 1
            status.stem = result if isinstance(result := self.future.result(), str) else None
        return status

    def result(self) -> Result:
        """Refuses unless it is done."""
        if (status := self.status()).state != "done":
            raise HTTPException(409, status.detail or f"There is no result: the work is {status.state}.")
        return self.future.result()

    def _run_logged(self, work: Callable[[], Result]) -> Result:
        try:
            return self.run(work)
        except Exception as error:
            if refusal := explained(error):
                self._failure = refusal.detail
            else:
                log.exception("A job failed.")
            raise


class Jobs(Generic[Result]):
    """The jobs that clients may ask about, for the event loop's thread alone."""

    def __init__(self) -> None:
        self._jobs: dict[str, BackgroundJob[Result]] = {}

    def add(self, job: BackgroundJob[Result]) -> None:
        finished = [each for each in self._jobs.values() if each.future.done() and each.is_kept == job.is_kept]
        finished.sort(key=lambda each: -each.asked_at)
        for old in finished[(FINISHED_KEPT_JOBS if job.is_kept else FINISHED_JOBS) - 1 :]:
            del self._jobs[old.id]
        self._jobs[job.id] = job

    def get(self, name: str) -> BackgroundJob[Result]:
        if not (job := self._jobs.get(name)):
            raise HTTPException(404, "There is no such job. It may have been deleted, or the server restarted.")
        job.asked_at = time.monotonic()
        return job

    def kept(self) -> list[BackgroundJob[Result]]:
        """The newest first."""
        return [job for job in reversed(self._jobs.values()) if job.is_kept]

    def delete(self, name: str) -> None:
        self.get(name).stop()
        del self._jobs[name]

    def unfinished(self) -> int:
        return sum(not job.future.done() for job in self._jobs.values())

    def clear(self) -> None:
        for name in list(self._jobs):
            self.delete(name)
