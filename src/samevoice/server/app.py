"""The application, put together."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Unpack

from fastapi import Depends, FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

from samevoice.archive import Archive
from samevoice.diarization.detectors import DetectorChoice
from samevoice.embedding import EmbedderChoice, LoadOptions
from samevoice.retrieval.collection import Collection, Reader, Source
from samevoice.retrieval.combining import Combination
from samevoice.server.access import Access, Guard
from samevoice.server.atlas import Atlas
from samevoice.server.errors import Problem, explain_errors
from samevoice.server.limits import MOST_FILES, Admission, Limits
from samevoice.server.routes import (
    additions,
    archive,
    clips,
    collection,
    corrections,
    forms,
    live,
    recordings,
    search,
    status,
    voices,
)
from samevoice.server.service import Service
from samevoice.support.storage import PathLike
from samevoice.voices import Library

PAGE = Path(__file__).with_name("page")


def create_app(
    model: EmbedderChoice = None,
    *,
    library: PathLike | None = None,
    collection: Source | None = None,
    root: PathLike | None = None,
    combine: Combination | None = None,
    archive: PathLike | None = None,
    segmentation: DetectorChoice = None,
    access: Access | None = None,
    limits: Limits | None = None,
    **options: Unpack[LoadOptions],
) -> FastAPI:
    """An ASGI application for one process. The model is the archive's own or the library's, unless one is given."""
    if archive is not None and Archive(archive).has_model():
        model, options = Archive(archive, model, **options).embedder, {}
    voices = Library(library, model, **options)
    make_atlas, opened = None, None
    if collection is not None:
        reader = Reader(voices.embedder, root=root, combine=combine)
        make_atlas = partial(Atlas, Collection(collection, reader), voices.embedder, root)
    if archive is not None:
        opened = Archive(Path(archive).absolute(), voices.embedder, defer_files=True)
        if not any(opened.folder.glob("*")):
            opened.create()
        opened.history(1)  # refuses a folder that holds other things and no archive
    return _assembled(Service(voices, limits or Limits(), opened, segmentation, make_atlas), access or Access())


def _assembled(service: Service, access: Access) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        service.start()
        try:
            yield
        finally:
            service.stop()

    app = FastAPIOffline(
        title="samevoice",
        summary="Tell whose voice is in a recording.",
        version=version("samevoice"),
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
        responses={"4XX": {"model": Problem, "description": "Refused, and why"}},
        form_limits={"max_files": MOST_FILES, "max_fields": 20, "max_part_size": 10_000},
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        lifespan=lifespan,
    )
    app.state.service = service
    shown_in_docs = [Depends(HTTPBearer(auto_error=False))] if access.token else []
    for routes in (clips, voices, recordings, search, archive, additions, corrections, collection, status):
        app.include_router(routes.router, prefix="/v1", dependencies=[Depends(forms.check_request), *shown_in_docs])
    app.include_router(live.router, prefix="/v1")
    app.get("/health", tags=["server"])(status.health)

    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise
    app.mount("/page", StaticFiles(directory=PAGE))
    app.get("/", include_in_schema=False)(lambda: FileResponse(PAGE / "index.html"))

    explain_errors(app)
    app.add_middleware(Admission, service.limits, service.jobs.unfinished)
    app.add_middleware(Guard, access)
    if access.origins:  # outermost: a browser's preflight has no token, and a page should be able to read a refusal
        app.add_middleware(
            CORSMiddleware,
            allow_origins=access.origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["Location", "Retry-After"],
        )
    return app
