"""What the server is and has."""

from fastapi import APIRouter
from pydantic import BaseModel

from samevoice.server.limits import Limits
from samevoice.server.service import Served

router = APIRouter(tags=["server"])


class Info(BaseModel):
    model: str
    dimensions: int
    collection: bool
    archive: bool
    limits: Limits


async def health() -> dict[str, str]:
    """Answers once the model is loaded. It needs no token."""
    return {"status": "ok"}


@router.get("/info")
async def info(service: Served) -> Info:
    """The model, what there is to search, and the limits."""
    return Info(
        model=service.embedder.name,
        dimensions=service.embedder.dimensions,
        collection=service.make_atlas is not None,
        archive=service.archive is not None,
        limits=service.limits,
    )
