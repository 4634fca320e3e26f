"""Questions about uploaded clips: embed, verify, identify and search."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, Request, UploadFile
from pydantic import BaseModel, Field

from samevoice import archive, voices
from samevoice.server.routes.forms import MULTIPART, Clips, Decision
from samevoice.server.service import Served, Service
from samevoice.server.tasks import Task, attend
from samevoice.support.arrays import unit
from samevoice.support.text import encodable

router = APIRouter(tags=["clips"])

_COLLECTION_HITS = 10


class Vectors(BaseModel):
    model: str
    rows: int
    dimensions: int
    skipped: dict[str, str] = Field(description="The cause, by file name, for each upload that could not be used.")
    vectors: list[list[float] | None] = Field(description="A unit vector for each upload, in order; null if skipped.")


class Pair(Decision):
    audio: list[UploadFile] = Field(min_length=2, max_length=2, description="The two recordings.")


class Query(Clips):
    within: Literal["collection", "archive"] | None = Field(
        None, description="By default the archive, if there is one."
    )
    limit: int | None = Field(None, ge=1, le=10_000, description="By default 10 clips, or all of an archive's turns.")
    threshold: float | None = Field(None, description="The least score.")


@dataclass(frozen=True)
class Hit:
    """A turn in the archive; or a whole clip of the collection, with its cosine as the score."""

    file: str
    start: float
    end: float | None
    score: float
    speaker: str
    row: int | None = None
    cluster: int | None = None


@router.post("/embed")
async def embed(form: Annotated[Clips, Form(media_type=MULTIPART)], request: Request, service: Served) -> Vectors:
    """A speaker vector for each file. If none can be used, the answer is 422."""
    task = Task()
    heard = await attend(request, task, service.batcher.submit(task, lambda: service.clips(form.audio)))
    if not heard.usable.any():
        heard.require_usable()
    vectors = [vector.tolist() if usable else None for vector, usable in zip(heard.vectors, heard.usable, strict=True)]
    rows, dimensions = heard.vectors.shape
    return Vectors(
        model=service.embedder.name, rows=rows, dimensions=dimensions, skipped=heard.skipped, vectors=vectors
    )


@router.post("/verify")
async def verify(
    form: Annotated[Pair, Form(media_type=MULTIPART)], request: Request, service: Served
) -> voices.Verdict:
    """Whether two recordings are of the same person."""

    def work() -> voices.Verdict:
        a, b = (clip.audio for clip in service.clips(form.audio))
        return voices.verify(a, b, service.embedder, false_accept=form.false_accept, threshold=form.threshold)

    return await service.run(request, work)


@router.post("/identify")
async def identify(
    form: Annotated[Decision, Form(media_type=MULTIPART)], request: Request, service: Served
) -> list[voices.Match]:
    """For each file, the enrolled person's name, or null for a stranger."""

    def work() -> list[voices.Match]:
        clips = service.clips(form.audio)
        return service.library.identify(clips, false_accept=form.false_accept, threshold=form.threshold)

    return await service.run(request, work)


@router.post("/search")
async def search(form: Annotated[Query, Form(media_type=MULTIPART)], request: Request, service: Served) -> list[Hit]:
    """Where the voice in these clips of one person is heard, best first: in `--archive` or in `--collection`."""
    within = form.within or ("collection" if service.archive is None else "archive")
    work = _search_archive if within == "archive" else _search_collection
    return await service.run(request, lambda: work(form, service))


def _search_archive(form: Query, service: Service) -> list[Hit]:
    if service.archive is None:
        raise HTTPException(404, "This server has no archive: start it with --archive FOLDER.")
    query = service.clips(form.audio)
    hits = archive.search(query, service.archive, service.embedder, threshold=form.threshold, limit=form.limit)
    return [Hit(encodable(hit.file), hit.start, hit.end, hit.score, hit.speaker) for hit in hits]


def _search_collection(form: Query, service: Service) -> list[Hit]:
    atlas = service.mapping.result()
    heard = service.embedder.embed_speech(service.clips(form.audio), cache=False)
    heard.require_usable()
    clips = atlas.nearest(unit(heard.clips.quality.speech_seconds @ heard.vectors), form.limit or _COLLECTION_HITS)
    return [
        Hit(clip.filepath, 0, atlas.seconds(clip.row), clip.cosine, f"cluster-{clip.cluster}", clip.row, clip.cluster)
        for clip in clips
        if form.threshold is None or clip.cosine >= form.threshold
    ]
