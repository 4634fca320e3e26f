"""The collection that the server was started with."""

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from samevoice.server.atlas import Clip, Map
from samevoice.server.jobs import JobStatus
from samevoice.server.routes.voices import NewName
from samevoice.server.service import Served
from samevoice.voices import Enrolment

router = APIRouter(prefix="/collection", tags=["collection"])

_TYPICAL_CLIPS = 10
_CLIPS_TO_IDENTIFY = 3


class Neighbourhood(BaseModel):
    clip: Clip
    neighbours: list[Clip] = Field(description="Best first, as `retrieve` ranks them.")


class Cluster(BaseModel):
    name: str | None = Field(description="The enrolled name that most of its three most typical clips are given.")
    clips: list[Clip] = Field(description="Its ten most typical clips.")


@router.get("")
async def collection_status(service: Served) -> JobStatus:
    """How far the embedding, clustering and ranking of the collection have come."""
    return service.mapping.status()


@router.get("/map")
def collection_map(service: Served) -> Map:
    """Every clip's place and cluster."""
    return service.mapping.result().map


@router.get("/clips/{row}")
def clip(row: int, service: Served) -> Neighbourhood:
    """A clip and its neighbours."""
    own, *others = service.mapping.result().with_neighbours(row)
    return Neighbourhood(clip=own, neighbours=others)


@router.get("/clips/{row}/audio", response_class=Response, responses={200: {"content": {"audio/wav": {}}}})
def clip_audio(row: int, service: Served) -> Response:
    """A clip's first two minutes, as 16 kHz WAV."""
    return Response(service.mapping.result().wav(row), media_type="audio/wav")


@router.get("/clusters/{number}")
async def cluster(number: int, request: Request, service: Served) -> Cluster:
    """A cluster's most typical clips, and its name if the library knows the voice."""
    atlas = service.mapping.result()
    clips = atlas.typical(number, _TYPICAL_CLIPS)

    def name() -> str | None:
        if not (atlas.map.has_audio and service.library.speakers()):
            return None
        matches = service.library.identify([atlas.opening(each.row) for each in clips[:_CLIPS_TO_IDENTIFY]])
        names = [match.name for match in matches]
        return next((each for each in names if 2 * names.count(each) > len(names)), None)

    return Cluster(name=await service.run(request, name), clips=clips)


@router.post("/clusters/{number}")
async def enroll_cluster(number: int, body: NewName, request: Request, service: Served) -> Enrolment:
    """Enrol a cluster's ten most typical clips under a name."""
    atlas = service.mapping.result()
    clips = atlas.typical(number, _TYPICAL_CLIPS)
    return await service.run(request, lambda: service.library.enroll(body.name, [atlas.opening(c.row) for c in clips]))
