"""serve: HTTP and a page."""

from pathlib import Path
from typing import Annotated

from typer import Option

from samevoice.cli import options
from samevoice.cli.app import app
from samevoice.cli.commands.library import LibraryFile, Models


@app.command()
@options.grouped
def serve(
    collection: Annotated[
        list[str] | None,
        Option(metavar="INPUT", help="Clips to map and search: a folder, a list or .npy vectors. Repeat it for more."),
    ] = None,
    archive: Annotated[
        Path | None, Option(metavar="FOLDER", exists=True, file_okay=False, help="What diarize wrote, to search.")
    ] = None,
    library: LibraryFile = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    host: Annotated[str, Option(metavar="ADDRESS", help="Any but loopback needs a token.")] = "127.0.0.1",
    token: Annotated[
        str | None, Option(envvar="SAMEVOICE_TOKEN", help="A secret that clients must send as a bearer token.")
    ] = None,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="Another name by which clients reach this server.")
    ] = None,
    max_megabytes: Annotated[float, Option(min=0, help="The size of one request.")] = 1000,
    max_clip_minutes: Annotated[float, Option(min=0, help="The audio in one request, except to diarize.")] = 30,
    max_recording_minutes: Annotated[float, Option(min=0, help="A recording to diarize.")] = 240,
    max_queue: Annotated[int, Option(min=1, help="Uploads and jobs under way.")] = 64,
    segmentation: options.Segmentation = None,
    model: Models = None,
    *,
    loading: options.Loading,
    root: options.Root = None,
) -> None:
    """Serve a page to see and hear voices, and an HTTP API."""
    from samevoice import server
    from samevoice.voices import Library

    access = server.Access(host, token, allow_host or ())
    with server.listen(access, port) as listener:
        voices = Library(library, model, **vars(loading))
        application = server.create_app(
            voices.embedder,
            library=library,
            collection=collection or None,
            root=root,
            archive=archive,
            segmentation=segmentation,
            access=access,
            limits=server.Limits(max_megabytes, max_clip_minutes, max_recording_minutes, max_queue),
        )
        server.serve(application, listener)
