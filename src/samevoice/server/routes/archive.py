"""The archive's people and recordings. A label or a stem travels in the query, since a path could not hold each."""

import io
import tempfile
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, Field

from samevoice.archive import ArchivedRecording, Correction, Excerpt, Person, Suggestion
from samevoice.server.file_names import short_names
from samevoice.server.recordings import Lane, Lanes
from samevoice.server.routes import forms
from samevoice.server.routes.forms import RENDERED, WAV, FormatName, Seconds
from samevoice.server.service import Served
from samevoice.server.sound import waveform_of_file
from samevoice.server.uploads import about

router = APIRouter(prefix="/archive", tags=["archive"])

_MOST_ROWS = 10_000_000
_MOST_CLIPS = 2000

Limit = Annotated[int | None, Query(ge=1, le=_MOST_ROWS)]
Offset = Annotated[int, Query(ge=0, le=_MOST_ROWS)]


class ArchiveSummary(BaseModel):
    people: int
    recordings: int
    seconds: float
    latest: Correction | None = Field(description="What an undo would take back.")


@dataclass(frozen=True)
class ListedRecording:
    stem: str
    name: str
    """Its file, without the server's folders."""
    seconds: float
    speakers: dict[str, float]
    """Seconds of talk, by label."""
    missing: bool
    sample: Excerpt | None
    """Of the person whose recordings were asked for."""


def _recording(stem: str, service: Served) -> ArchivedRecording:
    return service.archive.recording(stem)


Stemmed = Annotated[ArchivedRecording, Depends(_recording)]


@router.get("")
def archive_summary(service: Served) -> ArchiveSummary:
    """How much it holds, and its latest correction."""
    return ArchiveSummary(**service.archive.totals()._asdict(), latest=next(iter(service.archive.history(1)), None))


@router.get("/people")
def list_people(
    service: Served, find: str = "", stem: str | None = None, limit: Limit = None, offset: Offset = 0
) -> list[Person]:
    """Those in the most recordings first; or those in one recording. `find` is a part of a name or an id."""
    archive = service.archive
    if stem is None:
        return archive.people(limit, offset, find=find)
    labels = [label for label in archive.recording(stem).speakers if find.casefold() in label.casefold()]
    return list(map(archive.person, labels[offset:][:limit]))


@router.get("/person")
def person(label: str, service: Served) -> Person:
    """By their name or their id."""
    return service.archive.person(label)


@router.get("/suggestions")
async def suggestions(
    request: Request, service: Served, limit: Annotated[int, Query(ge=1, le=1000)] = 20
) -> list[Suggestion]:
    """The pairs likeliest to be one person, and then the people likeliest to be two."""
    return await service.run(request, lambda: service.archive.suggest(limit))


@router.get("/clips", response_class=Response, responses={200: {"content": {"application/zip": {}}}})
async def person_clips(label: str, request: Request, service: Served) -> Response:
    """A person's turns as WAV files in a zip file: the surest first, as far as the limit on a request's clips."""

    def zipped() -> bytes:
        hits = service.archive.turns_of(service.archive.person(label).id, limit=_MOST_CLIPS)
        starts = accumulate((hit.end - hit.start for hit in hits), initial=0.0)
        hits = [hit for hit, start in zip(hits, starts, strict=False) if start < 60 * service.limits.clip_minutes]
        with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(content := io.BytesIO(), "w") as bundle:
            for clip in service.archive.save_clips(hits, folder):
                bundle.write(clip, clip.name)
        return content.getvalue()

    return Response(await service.run(request, zipped), media_type="application/zip")


@router.get("/recordings")
def list_recordings(
    service: Served, label: str | None = None, find: str = "", limit: Limit = None, offset: Offset = 0
) -> list[ListedRecording]:
    """Everyone's or one person's. `find` is a part of the stem."""
    found = service.archive.recordings(label, limit, offset, find=find)
    return [
        ListedRecording(each.stem, name, each.seconds, each.speakers, each.missing, each.sample)
        for each, name in zip(found, _names(found), strict=True)
    ]


@router.get("/recording/result", responses=RENDERED)
def recording_result(recording: Stemmed, service: Served, format: FormatName = "json") -> Response:
    """A recording's turns, with all corrections so far."""
    return forms.rendered(service.archive.result(recording.stem), format)


@router.get("/recording/lanes")
def recording_lanes(recording: Stemmed, service: Served) -> Lanes:
    """The same as the page shows it."""
    result, lanes = service.archive.result(recording.stem), []
    for speaker in result.speakers:
        person = service.archive.person(speaker.label)
        lanes.append(Lane(id=person.id, label=speaker.label, guessed=person.guessed, seconds=speaker.seconds))
    return Lanes.of(result, lanes, _names([recording])[0], missing=not Path(recording.file).is_file())


@router.get("/recording/waveform")
async def recording_waveform(recording: Stemmed, request: Request, service: Served) -> list[float]:
    """The peak, from 0 to 1, of each of the recording's equal parts."""
    with about(_names([recording])[0]):
        return await service.run(request, lambda: waveform_of_file(Path(recording.file)))


@router.get("/recording/audio", response_class=Response, responses=WAV)
def recording_audio(recording: Stemmed, start: Seconds, end: Seconds) -> Response:
    """Up to two minutes of a recording."""
    return forms.played(recording.file, _names([recording])[0], start, end)


def _names(recordings: Sequence[ArchivedRecording]) -> list[str]:
    return short_names([each.file or each.stem for each in recordings])
