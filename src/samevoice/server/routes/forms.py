"""What the requests and the answers have in common."""

from typing import Annotated, Any

from fastapi import HTTPException, Query, Request, Response, UploadFile
from fastapi.responses import JSONResponse
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from samevoice.audio.samples import Segment, Source
from samevoice.audio.segments import as_wav
from samevoice.diarization import Channels, Diarization
from samevoice.diarization.counts import SpeakerCount
from samevoice.formats.outputs import OUTPUT_FORMATS, output_format
from samevoice.scoring import DEFAULT_FALSE_ACCEPT
from samevoice.server.jobs import BackgroundJob
from samevoice.server.recordings import Diarized, TimedSpeaker
from samevoice.server.service import Served, Service
from samevoice.server.sound import PLAYED_SECONDS
from samevoice.server.uploads import about

MULTIPART = "multipart/form-data"


def _known_format(name: str) -> str:
    output_format(name)
    return name


FormatName = Annotated[str, Field(json_schema_extra={"enum": list(OUTPUT_FORMATS)}), AfterValidator(_known_format)]


class Fields(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class NewName(Fields):
    name: str


class ClipsForm(Fields):
    audio: list[UploadFile] = Field(min_length=1, description="Audio or video files.")


class RuleFields(Fields):
    false_accept: float = Field(DEFAULT_FALSE_ACCEPT, gt=0, lt=1, description="The share of strangers let through.")
    threshold: float | None = Field(None, description="Accept from this score up instead.")


class DiarizingFields(Fields):
    speakers: int | None = Field(None, description="How many speak, if known.")
    min_speakers: int | None = None
    max_speakers: int | None = None
    channels: Channels = Field("auto", description="Whether channels that hold different people are heard apart.")

    def check(self) -> None:
        SpeakerCount.of(self.speakers, self.min_speakers, self.max_speakers)


class RecordingForm(DiarizingFields):
    audio: list[UploadFile] = Field(min_length=1, max_length=1, description="One audio or video file.")


class TalkTime(BaseModel):
    speaker: str
    seconds: float


class DiarizationJson(BaseModel):
    format_version: int
    name: str
    seconds: float
    detector: str
    speakers: list[TalkTime]
    turns: list[TimedSpeaker]


Answers = dict[int | str, dict[str, Any]]
_TEXT_TYPES = {each.media_type for each in OUTPUT_FORMATS.values()} - {"application/json"}
RENDERED: Answers = {200: {"model": DiarizationJson, "content": {kind: {} for kind in sorted(_TEXT_TYPES)}}}
WAV: Answers = {200: {"content": {"audio/wav": {}}}}

Seconds = Annotated[float, Query(ge=0, allow_inf_nan=False)]


def rendered(result: Diarization, format: str) -> Response:
    return Response(result.render(format), media_type=OUTPUT_FORMATS[format].media_type)


def played(source: Source, file_name: str, start: float, end: float) -> Response:
    with about(file_name):
        return Response(as_wav(Segment(source, start, min(end, start + PLAYED_SECONDS))), media_type="audio/wav")


def accepted(job: BackgroundJob[Diarized | str], request: Request, service: Service) -> Response:
    service.jobs.add(job)
    return JSONResponse(job.status().model_dump(), 202, {"Location": request.url_for("job_status", job_id=job.id).path})


async def check_request(request: Request, service: Served) -> None:
    """An option in the wrong place would be ignored in silence, and after a restart numbers may mean other people."""
    if request.method == "POST" and request.query_params:
        raise HTTPException(422, "Send options as fields of the request's body, not in its URL.")
    if request.headers.get("samevoice-run", service.run_id) != service.run_id:
        raise HTTPException(412, "The server has been restarted, so this page may be out of date. Reload it first.")
