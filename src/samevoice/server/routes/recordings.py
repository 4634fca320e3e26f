"""Diarization: at once, or as a job."""

from concurrent.futures import Future
from dataclasses import replace
from math import inf
from pathlib import PureWindowsPath
from typing import Annotated

from fastapi import APIRouter, Depends, Form, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from samevoice import diarization
from samevoice.audio.samples import Audio, Segment
from samevoice.server.jobs import BackgroundJob, JobStatus
from samevoice.server.limits import check_duration
from samevoice.server.naming import UndoableEnrolment
from samevoice.server.recordings import Diarized, Lanes
from samevoice.server.routes import forms
from samevoice.server.routes.forms import MULTIPART, RENDERED, WAV, DiarizingFields, FormatName, RecordingForm, Seconds
from samevoice.server.service import Served, Service
from samevoice.server.sound import waveform
from samevoice.server.uploads import HeldUpload, about, check_header, label

router = APIRouter(tags=["recordings"])


class DiarizeForm(RecordingForm):
    identify: bool = Field(True, description="Give enrolled voices their names.")
    format: FormatName = "json"
    background: bool = Field(False, description="Answer at once with a job to follow.")
    keep: bool = Field(False, description="A job that goes on unasked, is listed, and holds its audio to play.")


class LaneName(forms.NewName):
    speaker: str = Field(description="Their present label, or their id.")


async def _job(job_id: str, service: Served) -> BackgroundJob[Diarized | str]:
    return service.jobs.get(job_id)


NamedJob = Annotated[BackgroundJob[Diarized | str], Depends(_job)]


async def _result(job: NamedJob) -> Diarized:
    if isinstance(result := job.result(), str):
        raise HTTPException(409, f"This job's result is in the archive, as {result}.")
    return result


JobResult = Annotated[Diarized, Depends(_result)]


@router.post("/diarize", responses=RENDERED | {202: {"model": JobStatus}})
async def diarize(
    form: Annotated[DiarizeForm, Form(media_type=MULTIPART)], request: Request, service: Served
) -> Response:
    """Who speaks when."""
    form.check()
    [upload], minutes = form.audio, service.limits.recording_minutes
    await run_in_threadpool(check_header, upload, minutes)

    def at_once() -> Response:
        # A header may lie, so nothing is read far past the limit.
        result = _anonymous(Segment(upload.file, 0, 60 * minutes + 1), label(upload), form, service)
        check_duration(result.seconds, minutes)
        return forms.rendered(Diarized(result, service.library, form.identify, []).named(), form.format)

    if not (form.background or form.keep):
        return await service.run(request, at_once, service.recording_worker)
    held = HeldUpload(upload)

    def as_job() -> Diarized:
        with about(held.label):
            peaks = waveform(held.open(), minutes)
        result = _anonymous(held.open(), held.label, form, service)
        return Diarized(result, service.library, form.identify, peaks, held if form.keep else None)

    def release(work: Future[Diarized | str]) -> None:
        if not form.keep or work.cancelled() or work.exception():
            held.close()

    patience_seconds = inf if form.keep else service.limits.patience_seconds
    job = BackgroundJob[Diarized | str](service.recording_worker, as_job, held.label, patience_seconds)
    job.future.add_done_callback(release)
    return forms.accepted(job, request, service)


@router.get("/jobs")
async def list_jobs(service: Served) -> list[JobStatus]:
    """The jobs that are kept, newest first: those started with `keep`, and those that add to the archive."""
    return [job.status() for job in service.jobs.kept()]


@router.get("/jobs/{job_id}")
async def job_status(job: NamedJob) -> JobStatus:
    """How far a job has come. Asking keeps it alive."""
    return job.status()


@router.delete("/jobs/{job_id}")
async def delete_job(job_id: str, service: Served) -> dict[str, str]:
    """Cancel a job, or drop its result."""
    service.jobs.delete(job_id)
    return {"deleted": job_id}


@router.get("/jobs/{job_id}/result", responses=RENDERED)
def job_result(result: JobResult, format: FormatName = "json") -> Response:
    """A finished job's turns, with the library's names as they are now."""
    return forms.rendered(result.named(), format)


@router.get("/jobs/{job_id}/lanes")
def job_lanes(job: NamedJob, result: JobResult) -> Lanes:
    """The same as the page shows it."""
    speakers = result.speakers()
    return Lanes.of(result.named(speakers), speakers, job.file or "", missing=not result.upload)


@router.get("/jobs/{job_id}/waveform")
def job_waveform(result: JobResult) -> list[float]:
    """The peak, from 0 to 1, of each of the recording's equal parts."""
    return result.peaks


@router.get("/jobs/{job_id}/audio", response_class=Response, responses=WAV)
def job_audio(result: JobResult, start: Seconds, end: Seconds) -> Response:
    """Up to two minutes of a kept job's recording."""
    upload = _upload_of(result)
    return forms.played(upload.open(), upload.label, start, end)


@router.post("/jobs/{job_id}/speakers")
async def enroll_speaker(result: JobResult, body: LaneName, request: Request, service: Served) -> UndoableEnrolment:
    """Enrol one of a finished job's speakers. The name replaces their label in its result."""
    return await service.run(request, lambda: result.enroll(body.speaker, body.name))


@router.post("/jobs/{job_id}/again", status_code=202, response_model=JobStatus)
async def diarize_again(result: JobResult, options: DiarizingFields, request: Request, service: Served) -> Response:
    """A new job for a kept job's recording, with another number of speakers."""
    options.check()
    upload = _upload_of(result)

    def work() -> Diarized:
        return replace(result, anonymous=_anonymous(upload.open(), upload.label, options, service))

    return forms.accepted(BackgroundJob(service.recording_worker, work, upload.label), request, service)


def _anonymous(audio: Audio, file_name: str, options: DiarizingFields, service: Service) -> diarization.Diarization:
    with about(file_name):
        result = diarization.diarize(
            audio,
            service.embedder,
            speakers=options.speakers,
            min_speakers=options.min_speakers,
            max_speakers=options.max_speakers,
            channels=options.channels,
            segmentation=service.detector,
        )
    return replace(result, name=PureWindowsPath(file_name).stem or result.name)


def _upload_of(result: Diarized) -> HeldUpload:
    if not result.upload:
        raise HTTPException(409, "This job's audio is gone, since it was started without `keep`.")
    return result.upload
