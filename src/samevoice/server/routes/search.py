"""Where a voice is heard, in the archive or in the collection."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, Request, UploadFile
from pydantic import Field

from samevoice.scoring import Rule, in_words
from samevoice.server.file_names import short_names
from samevoice.server.routes.forms import MULTIPART, RuleFields
from samevoice.server.service import Served, Service
from samevoice.support.text import encodable

router = APIRouter(tags=["search"])

_COLLECTION_HITS = 10


class SearchForm(RuleFields):
    audio: list[UploadFile] = Field([], description="Clips of one person.")
    name: str | None = Field(None, description="In place of clips: a person of the archive, or an enrolled name.")
    within: Literal["collection", "archive"] | None = Field(None, description="By default the archive, if any.")
    limit: int | None = Field(None, ge=1, le=10_000, description="By default 10 clips, or all of an archive's turns.")


@dataclass(frozen=True)
class SearchHit:
    """A turn in the archive, or a whole clip of the collection."""

    file: str
    name: str
    """The file without the server's folders."""
    start: float
    end: float | None
    score: float
    words: str | None
    """How sure the score is; None if it may be a mere cosine."""
    speaker: str
    stem: str | None = None
    missing: bool = False
    row: int | None = None
    cluster: int | None = None


@router.post("/search")
async def search(
    form: Annotated[SearchForm, Form(media_type=MULTIPART)], request: Request, service: Served
) -> list[SearchHit]:
    """Where one person is heard, best first. A stranger gets no hit, but for the share `false_accept` of them."""
    if bool(form.audio) == (form.name is not None):
        raise HTTPException(422, "Upload clips in the field `audio`, or give a `name`.")
    within = form.within or ("archive" if service.served_archive else "collection")
    work = _search_archive if within == "archive" else _search_collection
    return await service.run(request, lambda: work(form, service))


def _search_archive(form: SearchForm, service: Service) -> list[SearchHit]:
    archive, rate, least, limit = service.archive, form.false_accept, form.threshold, form.limit
    if form.name is None:
        hits = archive.search(service.clips(form.audio), false_accept=rate, threshold=least, limit=limit)
    else:
        hits = archive.turns_of(form.name, false_accept=rate, threshold=least, limit=limit, library=service.library)
    # Without a calibration, a hit that passed no fixed threshold shows that the archive's own scorer decided.
    has_words = service.is_calibrated or (least is None and form.name is None)
    return [
        SearchHit(
            file=encodable(hit.file),
            name=name,
            start=hit.start,
            end=hit.end,
            score=hit.score,
            words=in_words(hit.score) if has_words else None,
            speaker=hit.speaker,
            stem=hit.stem,
            missing=hit.missing,
        )
        for hit, name in zip(hits, short_names([hit.file for hit in hits]), strict=True)
    ]


def _search_collection(form: SearchForm, service: Service) -> list[SearchHit]:
    atlas, rule = service.mapping.result(), Rule(form.false_accept, form.threshold)
    if form.name is None:
        heard = service.embedder.embed_speech(service.clips(form.audio), cache=False)
        heard.require_usable()
        query = heard.clips
    else:
        query = service.library.clips(form.name).clips
    has_words = service.is_calibrated or (rule.threshold is None and atlas.gallery and atlas.gallery.scorer.decides)
    names = {each.cluster: each.label for each in service.cluster_names.current() if not each.guessed}
    return [
        SearchHit(
            file=clip.filepath,
            name=clip.name,
            start=0,
            end=atlas.seconds(clip.row),
            score=clip.score,
            words=in_words(clip.score) if has_words else None,
            speaker=names.get(clip.cluster, f"cluster-{clip.cluster}"),
            row=clip.row,
            cluster=clip.cluster,
        )
        for clip in atlas.search(query, rule, form.limit or _COLLECTION_HITS)
    ]
