"""The library of named voices. A name travels in the query, since a path could not hold every name."""

from typing import Annotated

from fastapi import APIRouter, Body, Form, Request
from pydantic import BaseModel, Field

from samevoice.server.naming import ClipMove, UndoableEnrolment, enroll_undoably, holdings, undoing
from samevoice.server.routes.forms import MULTIPART, ClipsForm, NewName
from samevoice.server.service import Served
from samevoice.speakers import tidy_name
from samevoice.voices import EnrolledName

router = APIRouter(prefix="/voices", tags=["voices"])


class EnrolForm(ClipsForm, NewName):
    pass


class RenameForm(NewName):
    merge: bool = Field(False, description="If the new name is taken, make the two voices one.")


class Renamed(BaseModel):
    renamed: str
    to: str
    undo: list[ClipMove]


@router.get("")
def list_voices(service: Served, name: str | None = None) -> list[EnrolledName]:
    """Everyone enrolled, or the one who has this name, however its accents and spaces are typed."""
    wanted = name and tidy_name(name)
    return [each for each in service.library.speakers() if not wanted or each.name == wanted]


@router.post("")
async def enroll(
    form: Annotated[EnrolForm, Form(media_type=MULTIPART)], request: Request, service: Served
) -> UndoableEnrolment:
    """Remember a person's voice under a name, or add clips to it."""
    library = service.library

    def work() -> UndoableEnrolment:
        return enroll_undoably(library, form.name, lambda: library.enroll(form.name, service.clips(form.audio)))

    return await service.run(request, work)


@router.patch("")
def rename(name: str, new: RenameForm, service: Served) -> Renamed:
    """Change a name."""
    library = service.library
    own, others = holdings(library, name), holdings(library, new.name)
    if new.merge and others and others != own:
        library.merge(name, new.name)
    else:
        library.rename(name, new.name)
    return Renamed(renamed=name, to=new.name, undo=undoing(library, new.name, own + others))


@router.patch("/clips")
def move_clips(moves: Annotated[list[ClipMove], Body(max_length=100)], service: Served) -> dict[str, int]:
    """Take an enrolment or a renaming back: send the `undo` of its answer."""
    for move in moves:
        service.library.move_clips(move.name, move.keys, move.to)
    return {"moves": len(moves)}


@router.delete("")
def forget(name: str, service: Served) -> dict[str, str]:
    """Erase a person from the library, for good."""
    service.library.forget(name)
    return {"forgot": name}
