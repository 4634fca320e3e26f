"""The collection that the server was started with."""

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from samevoice.server.atlas import CollectionMap, MappedClip
from samevoice.server.cluster_names import TYPICAL_CLIPS, ClusterName
from samevoice.server.jobs import JobStatus
from samevoice.server.naming import UndoableEnrolment
from samevoice.server.routes.forms import WAV, NewName
from samevoice.server.service import Served

router = APIRouter(prefix="/collection", tags=["collection"])


class ClipWithNeighbours(BaseModel):
    clip: MappedClip
    neighbours: list[MappedClip] = Field(description="Best first, as `retrieve` ranks them.")


class ClusterSample(BaseModel):
    name: str | None = Field(description="As `/v1/collection/names` gives it.")
    clips: list[MappedClip] = Field(description="Its ten most typical clips.")


@router.get("")
async def collection_status(service: Served) -> JobStatus:
    """How far the embedding, clustering and ranking of the collection have come."""
    return service.mapping.status()


@router.get("/map")
def collection_map(service: Served) -> CollectionMap:
    """Every clip's place and cluster."""
    return service.mapping.result().map


@router.get("/names")
def cluster_names(service: Served) -> list[ClusterName]:
    """The clusters that have been named, and those that sound like an enrolled name."""
    return service.cluster_names.current()


@router.get("/clips/{row}")
def clip(row: int, service: Served) -> ClipWithNeighbours:
    """A clip and its neighbours."""
    own, *others = service.mapping.result().with_neighbours(row)
    return ClipWithNeighbours(clip=own, neighbours=others)


@router.get("/clips/{row}/audio", response_class=Response, responses=WAV)
def clip_audio(row: int, service: Served) -> Response:
    """A clip's first two minutes, as WAV."""
    return Response(service.mapping.result().wav(row), media_type="audio/wav")


@router.get("/clusters/{number}")
def cluster(number: int, service: Served) -> ClusterSample:
    """A cluster's most typical clips, and its name if the library knows the voice."""
    clips = service.mapping.result().typical(number, TYPICAL_CLIPS)
    name = next((each.label for each in service.cluster_names.current() if each.cluster == number), None)
    return ClusterSample(name=name, clips=clips)


@router.post("/clusters/{number}")
async def enroll_cluster(number: int, body: NewName, request: Request, service: Served) -> UndoableEnrolment:
    """Enrol a cluster's ten most typical clips under a name. Any other name loses the cluster's clips to it."""
    return await service.run(request, lambda: service.cluster_names.give(number, body.name))
