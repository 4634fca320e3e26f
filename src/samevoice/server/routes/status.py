"""What the server is and has."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from samevoice.formats.outputs import OUTPUT_FORMATS
from samevoice.server.limits import Limits
from samevoice.server.service import Served

router = APIRouter(tags=["server"])


class ServerInfo(BaseModel):
    model: str
    dimensions: int
    calibrated: bool
    collection: bool
    archive: bool
    limits: Limits
    formats: dict[str, str] = Field(description="Each format of a diarization, with its file's suffix.")
    run: str = Field(description="New at each start. A request whose header `Samevoice-Run` has another gets 412.")


async def health() -> dict[str, str]:
    """Answers once the model is loaded. It needs no token."""
    return {"status": "ok"}


@router.get("/info")
async def info(service: Served) -> ServerInfo:
    """The model, what there is to search, and the limits."""
    return ServerInfo(
        model=service.embedder.name,
        dimensions=service.embedder.dimensions,
        calibrated=service.is_calibrated,
        collection=service.make_atlas is not None,
        archive=service.served_archive is not None,
        limits=service.limits,
        formats={name: each.suffix for name, each in OUTPUT_FORMATS.items()},
        run=service.run_id,
    )
