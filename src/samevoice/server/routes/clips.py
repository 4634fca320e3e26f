"""Questions about uploaded clips: embed, verify and identify."""

from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request
from pydantic import BaseModel, Field

from samevoice import voices
from samevoice.server.routes.forms import MULTIPART, ClipsForm, RuleFields
from samevoice.server.service import Served

router = APIRouter(tags=["clips"])


class EmbeddedClips(BaseModel):
    model: str
    rows: int
    dimensions: int
    skipped: dict[str, str] = Field(description="The cause, by file name, for each upload that could not be used.")
    vectors: list[list[float] | None] = Field(description="A unit vector for each upload, in order; null if skipped.")


class VerifyForm(ClipsForm, RuleFields):
    name: str | None = Field(None, description="An enrolled name, to compare with clips of one person.")


class IdentifyForm(ClipsForm, RuleFields):
    top: int = Field(0, ge=0, le=1000, description="Also list this many of the likeliest names, with their scores.")


@router.post("/embed")
async def embed(
    form: Annotated[ClipsForm, Form(media_type=MULTIPART)], request: Request, service: Served
) -> EmbeddedClips:
    """A speaker vector for each file. If none can be used, the answer is 422."""
    heard = await service.run(request, lambda: service.embedder.embed(service.clips(form.audio), cache=False))
    if not heard.usable.any():
        heard.require_usable()
    vectors = [vector.tolist() if usable else None for vector, usable in zip(heard.vectors, heard.usable, strict=True)]
    rows, dimensions = heard.vectors.shape
    return EmbeddedClips(
        model=service.embedder.name, rows=rows, dimensions=dimensions, skipped=heard.skipped, vectors=vectors
    )


@router.post("/verify")
async def verify(
    form: Annotated[VerifyForm, Form(media_type=MULTIPART)], request: Request, service: Served
) -> voices.Verdict:
    """Whether two recordings are of the same person or, with `name`, whether the clips are of that person."""
    if form.name is None and len(form.audio) != 2:
        raise HTTPException(422, "Give two files to compare, or the `name` of an enrolled voice.")

    def work() -> voices.Verdict:
        clips = service.clips(form.audio)
        if form.name is not None:
            return service.library.verify(form.name, clips, false_accept=form.false_accept, threshold=form.threshold)
        a, b = clips
        return voices.verify(a, b, service.embedder, false_accept=form.false_accept, threshold=form.threshold)

    return await service.run(request, work)


@router.post("/identify")
async def identify(
    form: Annotated[IdentifyForm, Form(media_type=MULTIPART)], request: Request, service: Served
) -> list[voices.Match]:
    """For each file, the enrolled person's name, or null for a stranger."""

    def work() -> list[voices.Match]:
        clips = service.clips(form.audio)
        return service.library.identify(clips, false_accept=form.false_accept, threshold=form.threshold, top=form.top)

    return await service.run(request, work)
