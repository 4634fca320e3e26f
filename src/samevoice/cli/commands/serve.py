"""serve: HTTP and a page."""

from pathlib import Path
from typing import Annotated

from typer import Option

from samevoice.cli import options
from samevoice.cli.app import app
from samevoice.cli.columns import column_options
from samevoice.cli.commands.library import LibraryFile, Models
from samevoice.cli.commands.retrieval import Combine


@app.command()
@column_options("collection")
@options.grouped
def serve(
    collection: Annotated[
        list[str] | None,
        Option(metavar="INPUT", help="Clips to map and search: a folder, a list or .npy vectors. Repeat it for more."),
    ] = None,
    archive: Annotated[
        Path | None,
        Option(metavar="FOLDER", file_okay=False, help="An archive to review, or a new folder."),
    ] = None,
    combine: Combine = None,
    library: LibraryFile = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    host: Annotated[str, Option(metavar="ADDRESS", help="Any but loopback needs a token.")] = "127.0.0.1",
    token: Annotated[
        str | None, Option(envvar="SAMEVOICE_TOKEN", help="A secret that clients must send as a bearer token.")
    ] = None,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="Another name by which clients reach this server.")
    ] = None,
    allow_origin: Annotated[
        list[str] | None, Option(metavar="ORIGIN", help="A site whose pages may use the API: http://localhost:3000.")
    ] = None,
    max_megabytes: Annotated[float, Option(min=0, help="The size of one request.")] = 1000,
    max_clip_minutes: Annotated[float, Option(min=0, help="The audio in one request, except to diarize.")] = 30,
    max_recording_minutes: Annotated[float, Option(min=0, help="A recording to diarize, or a live stream.")] = 240,
    max_queue: Annotated[int, Option(min=1, help="Uploads, live streams and jobs under way.")] = 64,
    segmentation: options.Segmentation = None,
    model: Models = None,
    *,
    loading: options.Loading,
    root: options.Root = None,
) -> None:
    """Serve a page to see and hear voices, and an HTTP API."""
    from samevoice import server

    access = server.Access(host, token, allow_host or (), allow_origin or ())
    with server.listen(access, port) as listener:
        application = server.create_app(
            model,
            library=library,
            collection=collection or None,
            root=root,
            combine=combine,
            archive=archive,
            segmentation=segmentation,
            access=access,
            limits=server.Limits(max_megabytes, max_clip_minutes, max_recording_minutes, max_queue),
            **vars(loading),
        )
        server.serve(application, listener)
