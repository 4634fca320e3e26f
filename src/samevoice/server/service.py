"""What the routes share: the model, the library, the archive, the workers and the jobs."""

import secrets
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from fastapi import Depends, HTTPException, Request, UploadFile
from fastapi.requests import HTTPConnection

from samevoice.archive import Archive
from samevoice.diarization import Detector, load_detector
from samevoice.diarization.detectors import DetectorChoice
from samevoice.formats.inputs import Recording
from samevoice.server.archive_files import ArchiveFiles
from samevoice.server.atlas import Atlas
from samevoice.server.cluster_names import ClusterNames
from samevoice.server.jobs import BackgroundJob, Jobs
from samevoice.server.limits import Limits
from samevoice.server.recordings import Diarized
from samevoice.server.tasks import Result, Task, attend
from samevoice.server.uploads import read_clips
from samevoice.speakers.scorers import scorer_for
from samevoice.voices import Library


@dataclass(eq=False)
class Service:
    """Recordings have a thread of their own, so that clips never queue behind one. All share the model's workers."""

    library: Library
    limits: Limits
    served_archive: Archive | None
    segmentation: DetectorChoice
    make_atlas: Callable[[], Atlas] | None

    def __post_init__(self) -> None:
        self.run_id = secrets.token_hex(8)
        self.embedder = self.library.embedder
        self.is_calibrated = scorer_for(self.embedder).is_calibrated
        self.clip_workers = ThreadPoolExecutor(self.embedder.jobs)
        self.recording_worker = ThreadPoolExecutor(1)
        self.jobs = Jobs[Diarized | str]()
        """A job that adds to the archive gives its recording's stem."""
        self._atlas_worker = ThreadPoolExecutor(1)
        self._mapping: BackgroundJob[Atlas] | None = None

    def start(self) -> None:
        if self.make_atlas:
            self._mapping = BackgroundJob(self._atlas_worker, self.make_atlas)

    def stop(self) -> None:
        self.jobs.clear()
        if self._mapping:
            self._mapping.stop()
        for pool in (self.clip_workers, self.recording_worker, self._atlas_worker):
            pool.shutdown(wait=False, cancel_futures=True)
        if self.served_archive:
            self.archive_files.close()

    @property
    def mapping(self) -> BackgroundJob[Atlas]:
        if not self._mapping:
            raise HTTPException(404, "This server has no collection: start it with --collection INPUT.")
        return self._mapping

    @cached_property
    def cluster_names(self) -> ClusterNames:
        return ClusterNames(self.mapping.result(), self.library)

    @property
    def archive(self) -> Archive:
        if not self.served_archive:
            raise HTTPException(404, "This server has no archive: start it with --archive FOLDER.")
        return self.served_archive

    @cached_property
    def archive_files(self) -> ArchiveFiles:
        return ArchiveFiles(self.archive)

    @cached_property
    def detector(self) -> Detector:
        """Loaded by the first recording, so that a server that never diarizes never fetches it."""
        return load_detector(self.segmentation, self.embedder)

    def naming_library(self) -> Library | None:
        """The library, if it has anyone to name."""
        return self.library if self.library.speakers() else None

    def clips(self, uploads: Sequence[UploadFile]) -> list[Recording]:
        return read_clips(uploads, self.limits.clip_minutes, self.embedder.jobs)

    async def run(self, request: Request, work: Callable[[], Result], runner: Executor | None = None) -> Result:
        """On a worker for clips or on this runner, for as long as the client waits."""
        task = Task()
        return await attend(request, task, (runner or self.clip_workers).submit(task.run, work))


async def _service(connection: HTTPConnection) -> Service:
    service: Service = connection.app.state.service
    return service


Served = Annotated[Service, Depends(_service)]
