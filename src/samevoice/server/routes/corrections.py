"""What a person can tell the archive about its people."""

from collections.abc import Iterator
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException
from pydantic import BaseModel, Field

from samevoice.archive import Archive, Correction
from samevoice.server.file_names import short_names
from samevoice.server.naming import holdings
from samevoice.server.routes.forms import Fields
from samevoice.server.service import Served

router = APIRouter(prefix="/archive", tags=["corrections"])


class LabelForm(Fields):
    label: str = Field(description="A person's name, or their id such as speaker-7.")


class NameForm(LabelForm):
    name: str


class MergeForm(Fields):
    source: str
    target: str


class SplitForm(LabelForm):
    stems: list[str] = Field(min_length=1, description="The recordings in which this is someone else.")


class AssignForm(Fields):
    stem: str
    start: float = Field(ge=0)
    end: float = Field(ge=0)
    label: str | None = Field(None, description="Without one, or with a name that nobody has, it is a new person.")


class DistinguishForm(LabelForm):
    other: str | None = Field(None, description="Without one, the answer is that `label` is a single person.")


class UndoForm(Fields):
    id: int | None = Field(None, description="Refuse unless this is the latest correction.")


class Forgotten(BaseModel):
    forgot: str
    left: list[str] = Field(description="Files that were edited by hand, and so may still hold the person.")
    enrolled: bool = Field(description="Whether the library, which is not touched, has a voice of that name.")


def _corrected(service: Served) -> Iterator[Archive]:
    with service.archive_files.correcting() as archive:
        yield archive


Corrected = Annotated[Archive, Depends(_corrected)]


@router.post("/name")
def name_person(form: NameForm, archive: Corrected) -> Correction:
    """Name or rename a person. A name that someone else has is refused: merge the two instead."""
    return archive.name(form.label, form.name)


@router.post("/merge")
def merge_people(form: MergeForm, archive: Corrected) -> Correction:
    """`source` is the same person as `target`."""
    return archive.merge(form.source, form.target)


@router.post("/split")
def split_person(form: SplitForm, archive: Corrected) -> Correction:
    """In these recordings the person is someone else."""
    return archive.split(form.label, form.stems)


@router.post("/assign")
def assign_stretch(form: AssignForm, archive: Corrected) -> Correction:
    """This stretch of a recording is spoken by this person alone."""
    return archive.assign(form.stem, form.start, form.end, form.label)


@router.post("/distinguish")
def distinguish_people(form: DistinguishForm, archive: Corrected) -> Correction:
    """Turn a suggestion down for good: the two are not the same person."""
    return archive.distinguish(form.label, form.other)


@router.post("/undo")
def undo_correction(archive: Corrected, form: UndoForm | None = None) -> Correction:
    """Take the latest correction back."""
    if form and form.id is not None and [form.id] != [latest.id for latest in archive.history(1)]:
        raise HTTPException(409, "That is no longer the latest correction, so nothing was undone.")
    return archive.undo()


@router.post("/forget")
def forget_person(form: LabelForm, service: Served) -> Forgotten:
    """Erase a person's name, voiceprints, turns and words from the archive and its files. It cannot be undone."""
    label = service.archive.person(form.label).label
    left = short_names(list(map(str, service.archive.forget(form.label))))
    return Forgotten(forgot=label, left=left, enrolled=bool(holdings(service.library, label)))
