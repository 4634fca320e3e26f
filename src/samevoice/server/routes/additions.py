"""Uploads that join the archive. Their files are kept in its folder."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, BinaryIO

from fastapi import APIRouter, Form, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from samevoice.archive import Archive
from samevoice.formats.inputs import Recording
from samevoice.server.jobs import BackgroundJob, JobStatus
from samevoice.server.recordings import Diarized
from samevoice.server.routes import forms
from samevoice.server.routes.forms import MULTIPART, ClipsForm, DiarizingFields, RecordingForm
from samevoice.server.service import Served, Service
from samevoice.server.sound import waveform_of_file
from samevoice.server.uploads import HeldUpload, about, check_header, label
from samevoice.support.errors import AudioError
from samevoice.support.text import encodable

router = APIRouter(prefix="/archive", tags=["archive"])


class RedoForm(DiarizingFields):
    stem: str


class IndexedClips(BaseModel):
    stems: list[str | None] = Field(description="For each upload, in order, its name in the archive; null if skipped.")
    skipped: dict[str, str] = Field(description="The cause, by file name, for each upload that could not be used.")


@router.post("/recordings", status_code=202, response_model=JobStatus)
async def add_recording(
    form: Annotated[RecordingForm, Form(media_type=MULTIPART)], request: Request, service: Served
) -> Response:
    """A job that diarizes a recording into the archive. It goes on whether or not anyone asks about it."""
    form.check()
    archive, [upload], minutes = service.archive, form.audio, service.limits.recording_minutes
    await run_in_threadpool(check_header, upload, minutes)
    held = HeldUpload(upload)

    def work() -> str:
        with about(held.label), _kept(archive, held.open(), held.label) as path:
            waveform_of_file(path, minutes)  # finds the true length, and is then ready for the page
            return _added(path, form, service)

    job = BackgroundJob[Diarized | str](service.recording_worker, work, held.label)
    job.future.add_done_callback(lambda _: held.close())
    return forms.accepted(job, request, service)


@router.post("/recording/again", status_code=202, response_model=JobStatus)
async def redo_recording(form: RedoForm, request: Request, service: Served) -> Response:
    """A job that diarizes one of the archive's recordings again, with this number of speakers or with any."""
    form.check()
    path = Path((await run_in_threadpool(service.archive.recording, form.stem)).file)
    options = form if form.speakers else form.model_copy(update={"min_speakers": form.min_speakers or 1})

    def work() -> str:
        with about(path.name):
            return _added(path, options, service)

    return forms.accepted(BackgroundJob(service.recording_worker, work, encodable(path.name)), request, service)


@router.post("/clips")
async def index_clips(
    form: Annotated[ClipsForm, Form(media_type=MULTIPART)], request: Request, service: Served
) -> IndexedClips:
    """Add clips of one voice each, with no diarization."""
    archive = service.archive

    def work() -> IndexedClips:
        service.clips(form.audio)  # holds them to the limit
        with ExitStack() as stack:
            kept = [stack.enter_context(_kept(archive, each.file, label(each))) for each in form.audio]
            # As Recordings, so that a file's suffix cannot have it read as a list of other files.
            update = archive.index([Recording(path.name, path) for path in kept], library=service.naming_library())
        paths = [path.name for path in kept]
        causes = zip(map(label, form.audio), map(update.skipped.get, paths), strict=True)
        return IndexedClips(
            stems=list(map(update.stems.get, paths)), skipped={name: why for name, why in causes if why}
        )

    return await service.run(request, work, service.recording_worker)


@contextmanager
def _kept(archive: Archive, file: BinaryIO, name: str) -> Iterator[Path]:
    """A copy in the archive's folder, which stays only if it has joined the archive by the end of the block."""
    path = archive.keep(file, name)
    try:
        yield path
    finally:
        archive.discard(path)


def _added(path: Path, options: DiarizingFields, service: Service) -> str:
    update = service.archive.add(
        [Recording(path.name, path)],
        speakers=options.speakers,
        min_speakers=options.min_speakers,
        max_speakers=options.max_speakers,
        library=service.naming_library(),
        channels=options.channels if "channels" in options.model_fields_set else None,
        segmentation=service.detector,
    )
    if path.name in update.skipped:
        raise AudioError(update.skipped[path.name])
    return update.stems[path.name]
