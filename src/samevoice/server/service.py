"""What the routes share: the model, the library, the workers and the jobs."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from fastapi import Depends, HTTPException, Request, UploadFile

from samevoice.diarization import Detector, load_detector
from samevoice.diarization.detectors import DetectorChoice
from samevoice.formats.inputs import Recording
from samevoice.server.atlas import Atlas
from samevoice.server.batching import Batcher
from samevoice.server.jobs import Job, Jobs
from samevoice.server.limits import Limits
from samevoice.server.recordings import Diarized
from samevoice.server.tasks import Result, Task, attend
from samevoice.server.uploads import read_clips
from samevoice.support.storage import PathLike
from samevoice.voices import Library


@dataclass(eq=False)
class Service:
    """Recordings have a thread of their own, so that clips never queue behind one. All share the model's workers."""

    library: Library
    limits: Limits
    archive: PathLike | None
    segmentation: DetectorChoice
    make_atlas: Callable[[], Atlas] | None

    def __post_init__(self) -> None:
        self.embedder = self.library.embedder
        self.clip_workers = ThreadPoolExecutor(self.embedder.jobs)
        self.recording_worker = ThreadPoolExecutor(1)
        self.batcher = Batcher(self.embedder, self.clip_workers)
        self.jobs = Jobs[Diarized]()
        self._atlas_worker = ThreadPoolExecutor(1)
        self._mapping: Job[Atlas] | None = None

    def start(self) -> None:
        if self.make_atlas:
            self._mapping = Job(self._atlas_worker, self.make_atlas)

    def stop(self) -> None:
        self.jobs.clear()
        if self._mapping:
            self._mapping.stop()
        for pool in (self.clip_workers, self.recording_worker, self._atlas_worker):
            pool.shutdown(wait=False, cancel_futures=True)

    @property
    def mapping(self) -> Job[Atlas]:
        if not self._mapping:
            raise HTTPException(404, "This server has no collection: start it with --collection INPUT.")
        return self._mapping

    @cached_property
    def detector(self) -> Detector:
        """Loaded by the first recording, so that a server that never diarizes never fetches it."""
        return load_detector(self.segmentation, self.embedder)

    def clips(self, uploads: Sequence[UploadFile]) -> list[Recording]:
        return read_clips(uploads, self.limits.clip_minutes, self.embedder.jobs)

    async def run(self, request: Request, work: Callable[[], Result]) -> Result:
        """On a worker, for as long as the client waits."""
        task = Task()
        return await attend(request, task, self.clip_workers.submit(task.run, work))


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Served = Annotated[Service, Depends(_service)]
