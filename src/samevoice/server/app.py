"""The application, put together."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

from samevoice.archive import Archive
from samevoice.diarization.detectors import DetectorChoice
from samevoice.embedding import EmbedderChoice
from samevoice.retrieval.collection import Collection, Reader, Source
from samevoice.server.access import Access, Guard
from samevoice.server.atlas import Atlas
from samevoice.server.errors import Problem, explain_errors
from samevoice.server.limits import MOST_FILES, Admission, Limits
from samevoice.server.routes import clips, collection, forms, recordings, status, voices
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
    archive: PathLike | None = None,
    segmentation: DetectorChoice = None,
    access: Access | None = None,
    limits: Limits | None = None,
) -> FastAPI:
    """An ASGI application for one process. The model is the library's own, unless one is given."""
    voices = Library(library, model)
    make_atlas = None
    if collection is not None:
        make_atlas = partial(Atlas, Collection(collection, Reader(voices.embedder, root=root)), voices.embedder, root)
    if archive is not None:
        Archive(archive, voices.embedder).embedder  # noqa: B018 - refuses an archive of another model now
    return _assembled(Service(voices, limits or Limits(), archive, segmentation, make_atlas), access or Access())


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
    for routes in (clips, voices, recordings, collection, status):
        app.include_router(routes.router, prefix="/v1", dependencies=[Depends(forms.refuse_query), *shown_in_docs])
    app.get("/health", tags=["server"])(status.health)

    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise
    app.mount("/page", StaticFiles(directory=PAGE))
    app.get("/", include_in_schema=False)(lambda: FileResponse(PAGE / "index.html"))

    explain_errors(app)
    app.add_middleware(Admission, service.limits, service.jobs.unfinished)
    app.add_middleware(Guard, access)
    return app
