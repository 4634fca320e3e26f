"""The library of named voices. A name travels in the query, since a path could not hold every name."""

from typing import Annotated

from fastapi import APIRouter, Form, Request

from samevoice.server.routes.forms import MULTIPART, Clips, Fields
from samevoice.server.service import Served
from samevoice.voices import EnrolledName, Enrolment

router = APIRouter(prefix="/voices", tags=["voices"])


class NamedClips(Clips):
    name: str


class NewName(Fields):
    name: str


@router.get("")
def list_voices(service: Served) -> list[EnrolledName]:
    """Everyone enrolled."""
    return service.library.speakers()


@router.post("")
async def enroll(
    form: Annotated[NamedClips, Form(media_type=MULTIPART)], request: Request, service: Served
) -> Enrolment:
    """Remember a person's voice under a name, or add clips to it."""
    return await service.run(request, lambda: service.library.enroll(form.name, service.clips(form.audio)))


@router.patch("")
def rename(name: str, new: NewName, service: Served) -> dict[str, str]:
    """Change a name."""
    service.library.rename(name, new.name)
    return {"renamed": name, "to": new.name}


@router.delete("")
def forget(name: str, service: Served) -> dict[str, str]:
    """Erase a person from the library, for good."""
    service.library.forget(name)
    return {"forgot": name}
