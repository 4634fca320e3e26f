"""Diarization: at once, or as a job."""

import io
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Form, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from samevoice import diarization
from samevoice.diarization.counts import SpeakerCount
from samevoice.server.jobs import Job, JobStatus
from samevoice.server.recordings import Diarized
from samevoice.server.routes.forms import MULTIPART, Fields
from samevoice.server.routes.voices import NewName
from samevoice.server.service import Served, Service
from samevoice.server.tasks import Task, attend
from samevoice.server.uploads import check_header, label, read_recording
from samevoice.support.arrays import SAMPLE_RATE
from samevoice.voices import Enrolment

router = APIRouter(tags=["recordings"])

Format = Literal["json", "rttm", "srt", "vtt"]


class Recording(Fields):
    audio: list[UploadFile] = Field(min_length=1, max_length=1, description="One audio or video file.")
    speakers: int | None = Field(None, description="How many speak, if known.")
    min_speakers: int | None = None
    max_speakers: int | None = None
    identify: bool = Field(True, description="Give enrolled voices their names.")
    format: Format = "json"
    background: bool = Field(False, description="Answer at once with a job to follow.")


class SpeakerName(NewName):
    speaker: str = Field(description="Their present label.")


class Talker(BaseModel):
    speaker: str
    seconds: float


class Turn(BaseModel):
    start: float
    end: float
    speaker: str


class Turns(BaseModel):
    format_version: int
    name: str
    seconds: float
    detector: str
    speakers: list[Talker]
    turns: list[Turn]


_RENDERED: dict[int | str, dict[str, Any]] = {200: {"model": Turns, "content": {"text/plain": {}}}}


async def _job(job_id: str, service: Served) -> Job[Diarized]:
    return service.jobs.get(job_id)


NamedJob = Annotated[Job[Diarized], Depends(_job)]


@router.post("/diarize", responses=_RENDERED | {202: {"model": JobStatus}})
async def diarize(
    form: Annotated[Recording, Form(media_type=MULTIPART)], request: Request, service: Served
) -> Response:
    """Who speaks when."""
    SpeakerCount.of(form.speakers, form.min_speakers, form.max_speakers)
    [upload] = form.audio
    await run_in_threadpool(check_header, upload, service.limits.recording_minutes)
    if not form.background:
        task = Task()
        future = service.recording_worker.submit(task.run, lambda: _diarized(upload, form, service))
        return _rendered(await attend(request, task, future), form.format)
    kept = _kept_open(upload)
    job = Job(service.recording_worker, lambda: _diarized(kept, form, service), service.limits.patience_seconds)
    job.future.add_done_callback(lambda _: kept.file.close())
    service.jobs.add(job)
    return JSONResponse(job.status().model_dump(), 202, {"Location": request.url_for("job_status", job_id=job.id).path})


@router.get("/jobs/{job_id}")
def job_status(job: NamedJob) -> JobStatus:
    """How far a job has come. Asking keeps it alive."""
    return job.status()


@router.delete("/jobs/{job_id}")
async def delete_job(job_id: str, service: Served) -> dict[str, str]:
    """Cancel a job, or drop its result."""
    service.jobs.delete(job_id)
    return {"deleted": job_id}


@router.get("/jobs/{job_id}/result", responses=_RENDERED)
def job_result(job: NamedJob, format: Format = "json") -> Response:
    """A finished job's turns."""
    return _rendered(job.result(), format)


@router.get("/jobs/{job_id}/waveform")
def job_waveform(job: NamedJob) -> list[float]:
    """The peak, from 0 to 1, of each of the recording's equal parts."""
    return job.result().peaks


@router.post("/jobs/{job_id}/speakers")
async def enroll_speaker(job: NamedJob, body: SpeakerName, request: Request, service: Served) -> Enrolment:
    """Enrol one of a finished job's speakers. The name replaces their label in its result."""
    return await service.run(request, lambda: job.result().enroll(body.speaker, body.name, service.library))


def _diarized(upload: UploadFile, form: Recording, service: Service) -> Diarized:
    with read_recording(upload, service.limits.recording_minutes) as samples:
        result = diarization.diarize(
            (samples, SAMPLE_RATE),
            service.embedder,
            speakers=form.speakers,
            min_speakers=form.min_speakers,
            max_speakers=form.max_speakers,
            library=service.library if form.identify and service.library.speakers() else None,
            segmentation=service.detector,
        )
        return Diarized.of(result, label(upload), samples)


def _kept_open(upload: UploadFile) -> UploadFile:
    """Take the file away from the request, which would close it."""
    kept = UploadFile(upload.file, size=upload.size, filename=upload.filename)
    upload.file = io.BytesIO()
    return kept


def _rendered(result: Diarized, format: Format) -> Response:
    return Response(
        result.diarization.render(format), media_type="application/json" if format == "json" else "text/plain"
    )
