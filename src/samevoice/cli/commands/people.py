"""people: list an archive's people, and correct them."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from samevoice.cli import options
from samevoice.cli.app import app, group
from samevoice.cli.commands.diarize import Folder, Models
from samevoice.cli.reporting import finish
from samevoice.support.terminal import printable

if TYPE_CHECKING:
    from samevoice.archive import Archive, Correction, Excerpt

commands = group("List the people in an archive, and name, merge, split or forget them.")
app.add_typer(commands, name="people")

Label = Annotated[str, Argument(metavar="LABEL", help="A name, or a label such as speaker-7.")]
Time = Annotated[str, Argument(help="Seconds, or as in 1:05.5.")]


@commands.command("list")
def list_people(
    folder: Folder,
    limit: Annotated[int | None, Option("--limit", "-k", min=1, help="At most this many people.")] = None,
    as_json: options.Json = False,
) -> None:
    """Show each person's recordings and talk time, with a sample to hear."""
    people = _archive(folder).people(limit)
    labels = [each.label if each.label == each.id else f"{each.label} ({each.id})" for each in people]
    width = max(map(len, labels), default=0)
    lines = [
        f"{label:{width}}  {each.recordings:5} recordings  {each.seconds:9.1f} s  {_where(each.samples[0])}"
        for label, each in zip(labels, people, strict=True)
    ]
    finish(people, "\n".join(lines) or "Nobody speaks in this archive.", as_json=as_json)


@commands.command()
def suggest(
    folder: Folder,
    limit: Annotated[int, Option("--limit", "-k", min=1, help="At most this many of each kind.")] = 10,
    model: Models = None,
    as_json: options.Json = False,
) -> None:
    """List the pairs likeliest to be one person, and the people likeliest to be two."""
    suggestions, lines = _archive(folder, model).suggest(limit), []
    for each in suggestions:
        if each.other:
            lines.append(f"One person? {each.person.label} and {each.other.label} (score {each.score:.1f})")
        else:
            others = f", with the other in {printable(', '.join(each.stems))}" if each.stems else ""
            lines.append(f"Two people? {each.person.label}{others} (score {each.score:.1f})")
        lines += [f"  {_where(side[0])}" for side in (each.samples, each.other_samples)]
    legend = "A score above 0 speaks for one person, and one below 0 for two."
    finish(suggestions, "\n".join([*lines, legend]) if lines else "Nothing to suggest.", as_json=as_json)


@commands.command()
def name(folder: Folder, label: Label, name: str, as_json: options.Json = False) -> None:
    """Give a person a name, or another name."""
    _report(_archive(folder).name(label, name), as_json)


@commands.command()
def merge(folder: Folder, source: str, target: str, as_json: options.Json = False) -> None:
    """Give all of SOURCE's turns to TARGET, when both are one person."""
    _report(_archive(folder).merge(source, target), as_json)


@commands.command()
def split(
    folder: Folder,
    label: Label,
    files: Annotated[list[str], Argument(metavar="FILE...", help="Recordings, by their paths or stems.")],
    as_json: options.Json = False,
) -> None:
    """Make a new person of whoever has the label in these recordings."""
    _report(_archive(folder).split(label, files), as_json)


@commands.command()
def assign(
    folder: Folder,
    file: Annotated[str, Argument(help="A recording, by its path or stem.")],
    start: Time,
    end: Time,
    label: Annotated[str, Argument(metavar="LABEL", help="A label or a name. A new name makes a new person.")],
    model: Models = None,
    as_json: options.Json = False,
) -> None:
    """Give a stretch of a recording to one person."""
    _report(_archive(folder, model).assign(file, start, end, label), as_json)


@commands.command()
def distinguish(
    folder: Folder, label: Label, other: Annotated[str | None, Argument()] = None, as_json: options.Json = False
) -> None:
    """Reject a suggestion: LABEL and OTHER are two people, or LABEL alone is one."""
    _report(_archive(folder).distinguish(label, other), as_json)


@commands.command()
def undo(folder: Folder, as_json: options.Json = False) -> None:
    """Take back the latest correction."""
    _report(_archive(folder).undo(), as_json, "Undone: ")


@commands.command()
def forget(folder: Folder, label: Label, as_json: options.Json = False) -> None:
    """Erase a person's name, voiceprints, turns and words from the archive. This cannot be undone."""
    left = _archive(folder).forget(label)
    lines = [
        f"Forgot {printable(label)}.",
        *(f"Not reached, as it was edited or is not ours: {printable(str(file))}" for file in left),
        "The recordings, their own transcripts, clips cut from them and backups are untouched. "
        "For a voice library, run `samevoice library forget`.",
    ]
    finish({"forgot": label, "left": left}, "\n".join(lines), as_json=as_json)


def _archive(folder: Path, model: list[str] | None = None) -> "Archive":
    from samevoice.archive import Archive

    return Archive(folder, model)


def _report(correction: "Correction", as_json: bool, prefix: str = "") -> None:
    finish(correction, prefix + printable(correction.text), as_json=as_json)


def _where(sample: "Excerpt") -> str:
    return f"{printable(sample.file)} {sample.start:.2f}-{sample.end:.2f}"
