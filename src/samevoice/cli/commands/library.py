"""enroll, identify and library: named voices."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from samevoice.cli import options
from samevoice.cli.app import app, group
from samevoice.cli.columns import column_options
from samevoice.cli.commands.verify import FalseAccept, Threshold
from samevoice.cli.reporting import finish
from samevoice.support.errors import UsageError
from samevoice.support.terminal import printable

commands = group("List, rename, merge, forget or export named voices.")
app.add_typer(commands, name="library")

LibraryFile = Annotated[
    Path | None, Option("--library", metavar="FILE", help="[default: SAMEVOICE_LIBRARY, or one in your data folder]")
]
Models = Annotated[
    list[str] | None,
    Option("--model", metavar="NAME|FILE|FOLDER", help="[default: the library's own; campplus for a new one]"),
]
Name = Annotated[str, Argument(metavar="NAME")]


@app.command()
@column_options("inputs")
@options.grouped
def enroll(
    name: Name,
    inputs: options.Inputs,
    library: LibraryFile = None,
    speaker: Annotated[
        str | None, Option(metavar="LABEL", help="INPUT is a folder that diarize wrote: enrol this speaker of it.")
    ] = None,
    model: Models = None,
    *,
    loading: options.Loading,
    root: options.Root = None,
    as_json: options.Json = False,
) -> None:
    """Remember a person's voice under a name."""
    from samevoice.voices import Library

    if speaker is None:
        voices = Library(library, model, **vars(loading))
        enrolment = voices.enroll(name, inputs, root=root)
    elif len(inputs) == 1:
        from samevoice.archive import Archive

        enrolment = Archive(inputs[0], model, **vars(loading)).enroll(speaker, name, library)
    else:
        raise UsageError("With --speaker, give the one folder that diarize wrote.")
    text = f"Enrolled {enrolment.name}. Clips: {enrolment.added} new, {enrolment.clips} in all."
    finish(enrolment, text, as_json=as_json, skipped=enrolment.skipped)


@app.command()
@column_options("inputs", "cohort")
@options.grouped
def identify(
    inputs: options.Inputs,
    library: LibraryFile = None,
    output: Annotated[Path | None, Option("--output", "-o", help="A CSV to write: filepath,name,score.")] = None,
    false_accept: FalseAccept = 0.01,
    threshold: Threshold = None,
    cohort: Annotated[
        list[str] | None, Option(metavar="INPUT", help="Other people recorded alike, to learn what strangers score.")
    ] = None,
    model: Models = None,
    *,
    loading: options.Loading,
    root: options.Root = None,
    cache: Annotated[bool, Option(help="Keep the inputs' vectors, so that a second run is quick.")] = False,
    as_json: options.Json = False,
) -> None:
    """Name the person in each recording, or answer unknown."""
    from samevoice.formats.inputs import expand, files_read
    from samevoice.formats.tables import path_cell, text_cell, write_table
    from samevoice.support.storage import check_output
    from samevoice.voices import Library

    voices = Library(library, model, **vars(loading))
    recordings = expand(inputs, root)
    if output:
        check_output(output, [*files_read(inputs, recordings), voices.path, *(model or []), *(cohort or [])])
    matches = voices.identify(recordings, false_accept=false_accept, threshold=threshold, cohort=cohort, cache=cache)
    rows, lines = [], []
    for match in matches:
        kind, value = ("cosine", match.cosine) if match.score is None else ("score", match.score)
        rows.append((path_cell(match.filepath), text_cell(match.name or ""), "" if value is None else f"{value:.4f}"))
        if not match.problem:
            figure = "" if value is None else f" ({kind} {value:.2f})"
            lines.append(f"{printable(match.filepath)}: {match.name or 'unknown'}{figure}")
    if output:
        write_table(output, ["filepath", "name", "score"], rows)
        lines = [f"Wrote {output}: {sum(bool(match.name) for match in matches)} of {len(matches)} recordings named."]
    skipped = {match.filepath: match.problem for match in matches if match.problem}
    finish(matches, "\n".join(lines), as_json=as_json, skipped=skipped)


@commands.command("list")
def list_names(library: LibraryFile = None, as_json: options.Json = False) -> None:
    """Show who is enrolled."""
    from samevoice.voices import Library

    voices = Library(library)
    speakers = voices.speakers()
    width = max((len(speaker.name) for speaker in speakers), default=0)
    lines = [f"{one.name:{width}}  {one.clips:4} clips  {one.speech_seconds:7.1f} s of speech" for one in speakers]
    finish(speakers, "\n".join(lines) or f"Nobody is enrolled in {voices.path}.", as_json=as_json)


@commands.command()
def rename(old: str, new: str, library: LibraryFile = None, as_json: options.Json = False) -> None:
    """Change a name."""
    from samevoice.voices import Library

    Library(library).rename(old, new)
    finish({"renamed": old, "to": new}, f"Renamed {old} to {new}.", as_json=as_json)


@commands.command()
def merge(source: str, target: str, library: LibraryFile = None, as_json: options.Json = False) -> None:
    """Give the clips of SOURCE to TARGET, when both are one person."""
    from samevoice.voices import Library

    Library(library).merge(source, target)
    finish({"merged": source, "into": target}, f"Merged {source} into {target}.", as_json=as_json)


@commands.command()
def forget(name: Name, library: LibraryFile = None, as_json: options.Json = False) -> None:
    """Erase a person from the library, for good."""
    from samevoice.voices import Library

    Library(library).forget(name)
    elsewhere = [
        f"Folders that diarize or index wrote: run `samevoice people forget FOLDER {shlex.quote(name)}` for each.",
        "Vectors that other commands have cached: run `samevoice cache clear`.",
        "Exports, backups, files that embed or identify wrote, and the recordings: delete those yourself.",
    ]
    text = "\n- ".join([f"Forgot {name} in this library. That does not reach:", *elsewhere])
    finish({"forgot": name, "not_reached": elsewhere}, text, as_json=as_json)


@commands.command()
def export(
    output: options.Output,
    name: Annotated[str | None, Argument(metavar="[NAME]")] = None,
    library: LibraryFile = None,
    as_json: options.Json = False,
) -> None:
    """Write all that the library holds, or all on one person, as JSON."""
    from samevoice.voices import Library

    clips = Library(library).export(output, name)
    finish({"output": output, "clips": clips}, f"Wrote {clips} clips to {output}.", as_json=as_json)
