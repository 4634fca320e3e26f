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

KEPT_JOBS = 100


class JobStatus(BaseModel):
    id: str
    state: Literal["waiting", "running", "done", "failed", "cancelled"]
    step: str | None = Field(default=None, description="What it is doing now.")
    progress: float | None = Field(default=None, description="Of that step, from 0 to 1, if known.")
    detail: str | None = Field(default=None, description="Why it failed.")


class Job(Task, Generic[Result]):
    """It is given up when nobody has asked about it for `patience_seconds`."""

    def __init__(self, runner: Executor, work: Callable[[], Result], patience_seconds: float = inf) -> None:
        super().__init__()
        self.id = secrets.token_hex(12)
        self.asked_at = time.monotonic()
        self._patience_seconds = patience_seconds
        self.future = runner.submit(self._run_logged, work)

    @property
    def wanted(self) -> bool:
        return super().wanted and time.monotonic() - self.asked_at < self._patience_seconds

    def stop(self) -> None:
        self.cancel()
        self.future.cancel()

    def status(self) -> JobStatus:
        if not self.future.done():
            state: Literal["running", "waiting"] = "running" if self.future.running() else "waiting"
            return JobStatus(id=self.id, state=state, step=self.step, progress=self.progress)
        if self.future.cancelled() or isinstance(error := self.future.exception(), StoppedError):
            return JobStatus(id=self.id, state="cancelled")
        if error:
            refusal = explained(error) or HTTPException(500, "An internal error: the server's log has it.")
            return JobStatus(id=self.id, state="failed", detail=refusal.detail)
        return JobStatus(id=self.id, state="done", progress=1)

    def result(self) -> Result:
        """Refuses unless it is done."""
        if (status := self.status()).state != "done":
            raise HTTPException(409, status.detail or f"There is no result: the work is {status.state}.")
        return self.future.result()

    def _run_logged(self, work: Callable[[], Result]) -> Result:
        try:
            return self.run(work)
        except Exception as error:
            if not explained(error):
                log.exception("A job failed.")
            raise


class Jobs(Generic[Result]):
    """The jobs that clients may ask about, for the event loop's thread alone."""

    def __init__(self) -> None:
        self._jobs: dict[str, Job[Result]] = {}

    def add(self, job: Job[Result]) -> None:
        finished = sorted((each for each in self._jobs.values() if each.future.done()), key=lambda each: -each.asked_at)
        for old in finished[KEPT_JOBS - 1 :]:
            del self._jobs[old.id]
        self._jobs[job.id] = job

    def get(self, name: str) -> Job[Result]:
        if not (job := self._jobs.get(name)):
            raise HTTPException(404, "There is no such job. It may have been deleted, or the server restarted.")
        job.asked_at = time.monotonic()
        return job

    def delete(self, name: str) -> None:
        self.get(name).stop()
        del self._jobs[name]

    def unfinished(self) -> int:
        return sum(not job.future.done() for job in self._jobs.values())

    def clear(self) -> None:
        for name in list(self._jobs):
            self.delete(name)
