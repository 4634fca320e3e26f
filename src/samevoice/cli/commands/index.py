"""index and search: where a voice speaks in an archive."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from samevoice.cli import options
from samevoice.cli.app import app
from samevoice.cli.columns import column_options
from samevoice.cli.commands.diarize import Folder, Models, NamingLibrary, OutputFolder
from samevoice.cli.reporting import finish
from samevoice.support.errors import first_few
from samevoice.support.progress import log
from samevoice.support.terminal import printable


@app.command()
@column_options("inputs")
@options.grouped
def index(
    inputs: Annotated[list[str], Argument(metavar="INPUT...", help="Clips, a folder, a list, or embed's .npy.")],
    output: OutputFolder,
    library: NamingLibrary = None,
    model: Models = None,
    *,
    loading: options.Loading,
    ray: options.Ray = None,
    root: options.Root = None,
    cache: Annotated[bool, Option(help="Take vectors from the vector cache, and keep new ones there too.")] = False,
    as_json: options.Json = False,
) -> None:
    """Add clips of one voice each to an archive, for search. A rerun does only what is new."""
    from samevoice.archive import Archive

    update = Archive(output, model, ray=ray, **vars(loading)).index(inputs, library=library, root=root, cache=cache)
    added, unchanged = len(update.diarized), len(update.stems) - len(update.diarized)
    summary = {
        "output": output,
        "indexed": added,
        "unchanged": unchanged,
        "skipped": update.skipped,
        "left": update.left,
    }
    text = f"{added} indexed, {unchanged} unchanged. Results: {printable(str(output))}"
    finish(summary, text, as_json=as_json, skipped=update.skipped)


@app.command()
@column_options("query")
@options.grouped
def search(
    query: Annotated[
        str, Argument(metavar="QUERY|NAME", help="A clip of one person, a folder or list of such clips, or a label.")
    ],
    folder: Folder,
    false_accept: Annotated[float, Option(help="The chance that a stranger's query gets any hit.")] = 0.01,
    threshold: Annotated[float | None, Option(metavar="SCORE", help="Instead, the least score.")] = None,
    limit: Annotated[int | None, Option("--limit", "-k", min=1, help="At most this many turns.")] = None,
    clips: Annotated[Path | None, Option(metavar="FOLDER", help="Cut the hits out as WAV files.")] = None,
    library: Annotated[
        Path | None, Option(metavar="FILE", help="For a name that the archive lacks. [default: your library]")
    ] = None,
    model: Models = None,
    *,
    loading: options.Loading,
    as_json: options.Json = False,
) -> None:
    """List where a person speaks in an archive.

    Each line has file, start, end, score and label, best first.
    """
    from samevoice.archive import Archive
    from samevoice.support.storage import check_output_folder

    if clips:
        check_output_folder(clips)
    archive = Archive(folder, model, **vars(loading))
    hits = archive.search(query, false_accept=false_accept, threshold=threshold, limit=limit, library=library)
    if not hits:
        log.info("No hit in %s. A higher --false-accept, or a --threshold, takes weaker evidence.", folder)
    if gone := list(dict.fromkeys(hit.file for hit in hits if hit.missing)):
        log.warning("The file is gone: %s. If it has moved, give its new place to diarize or index.", first_few(gone))
    if clips and hits:
        log.info("Wrote %d clips to %s.", len(archive.save_clips(hits, clips)), clips)
    lines = (
        f"{printable(hit.file)}\t{hit.start:.2f}\t{hit.end:.2f}\t{hit.score:.3f}\t{printable(hit.speaker)}"
        for hit in hits
    )
    finish(hits, "" if as_json else "\n".join(lines), as_json=as_json)
