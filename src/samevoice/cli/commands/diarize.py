"""diarize and evaluate diarization: who spoke when."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from samevoice.cli import options
from samevoice.cli.app import app, evaluate
from samevoice.cli.columns import column_options
from samevoice.cli.reporting import finish
from samevoice.support.errors import UsageError
from samevoice.support.terminal import printable

if TYPE_CHECKING:
    from samevoice.metrics.diarization import DiarizationErrors

_TIMELINES = 20

Models = Annotated[
    list[str] | None,
    Option("--model", metavar="NAME|FILE|FOLDER", help="[default: the folder's own; campplus for a new one]"),
]
Folder = Annotated[Path, Argument(metavar="FOLDER", help="What diarize or index wrote.")]
_OUTPUT = Option("--output", "-o", metavar="FOLDER", help="For the results and their index.")
OutputFolder = Annotated[Path, _OUTPUT]
NamingLibrary = Annotated[Path | None, Option("--library", metavar="FILE", help="Give enrolled voices their names.")]


@app.command()
@column_options("inputs")
@options.grouped
def diarize(
    inputs: options.Inputs,
    output: Annotated[Path | None, _OUTPUT] = None,
    speakers: Annotated[int | None, Option(min=1, help="How many speak in each recording. [default: found]")] = None,
    min_speakers: Annotated[int | None, Option(min=1, help="At least this many speak.")] = None,
    max_speakers: Annotated[int | None, Option(min=1, help="At most this many speak.")] = None,
    library: NamingLibrary = None,
    formats: Annotated[
        list[str] | None,
        Option("--format", metavar="NAME,...", help="Write these besides RTTM: json, srt, vtt, txt, audacity, eaf."),
    ] = None,
    transcript: Annotated[
        Path | None, Option(metavar="FILE", help="Whisper's JSON, SRT or VTT: give its words and cues speakers.")
    ] = None,
    transcripts: Annotated[
        Path | None, Option(metavar="FOLDER", help="The same for many recordings, paired by stem.")
    ] = None,
    redo: Annotated[bool, Option("--redo", help="Diarize unchanged files again too. Corrections stay.")] = False,
    prune: Annotated[bool, Option("--prune", help="Drop the results of files that have been deleted.")] = False,
    prune_under: Annotated[
        list[Path] | None, Option(metavar="FOLDER", help="Prune, also in this missing or empty folder.")
    ] = None,
    channels: Annotated[
        Literal["auto", "mix", "separate"] | None,
        Option(help="Whether channels and tracks hold different people. [default: auto]"),
    ] = None,
    rate: Annotated[int, Option(min=1, help="Of raw samples on standard input, when INPUT is -.")] = 16_000,
    segmentation: options.Segmentation = None,
    model: Models = None,
    *,
    loading: options.Loading,
    ray: options.Ray = None,
    root: options.Root = None,
    as_json: options.Json = False,
) -> None:
    """Find who speaks when. A person has one label in the whole folder, and a rerun does only what is new."""
    if "-" in inputs:
        for_files = [output, speakers, min_speakers, formats, transcript, transcripts, channels, ray]
        if len(inputs) > 1 or any([*for_files, redo, prune, prune_under]):
            raise UsageError(
                "With - as INPUT, turns are printed as they settle. Of the options for diarizing it takes --rate, "
                "--max-speakers, --library and --segmentation."
            )
        _diarize_live(model, loading, library, segmentation, max_speakers, rate)
        return
    if not output:
        raise UsageError("Give a folder for the results: -o FOLDER.")

    from samevoice.archive import Archive
    from samevoice.diarization.timeline import timeline
    from samevoice.support.progress import log

    formats = [name.strip().lower() for given in formats or () for name in given.split(",")]
    archive = Archive(output, model, ray=ray, **vars(loading))
    update = archive.add(
        inputs,
        speakers=speakers,
        min_speakers=min_speakers,
        max_speakers=max_speakers,
        library=library,
        segmentation=segmentation,
        channels=channels,
        transcript=transcript,
        transcripts=transcripts,
        formats=formats,
        redo=redo,
        root=root,
    )
    for path in archive.prune(prune_under or ()) if prune or prune_under else ():
        log.info("Dropped %s, which no longer exists.", path)
    shown = list(update.stems if as_json or len(update.stems) <= _TIMELINES else update.diarized[:_TIMELINES])
    results = dict(zip(shown, archive.results(update.stems[name] for name in shown), strict=True))
    summary = {
        "output": output,
        "recordings": [{"filepath": name} | result.as_dict() for name, result in results.items()],
        "diarized": update.diarized,
        "skipped": update.skipped,
        "left": update.left,
    }
    timelines = [] if as_json else [timeline(result, shutil.get_terminal_size().columns) for result in results.values()]
    unchanged = len(update.stems) - len(update.diarized)
    done = f"{len(update.diarized)} diarized, {unchanged} unchanged. Results: {printable(str(output))}"
    finish(summary, "\n\n".join([*timelines, done]), as_json=as_json, skipped=update.skipped)


@evaluate.command("diarization")
def evaluate_diarization(
    result: Annotated[Path, Argument(metavar="RESULT", help="An RTTM file, or a folder of them.")],
    labels: options.Labels,
    collar: Annotated[float, Option(min=0, help="Seconds left out on each side of a true boundary.")] = 0.0,
    uem: Annotated[Path | None, Option(metavar="FILE|FOLDER", help="Score only these spans.")] = None,
    as_json: options.Json = False,
) -> None:
    """DER with its three parts, and JER. Overlapped speech is scored."""
    from samevoice import diarization

    scores = diarization.evaluate_diarization(result, labels, collar=collar, uem=uem)
    recordings = {
        name: _rates(errors) | {"speakers": errors.speakers, "found_speakers": scores.found_speakers[name]}
        for name, errors in scores.recordings.items()
    }
    total = _rates(scores.total)
    width = max(len(name) for name in [*recordings, "all"])
    lines = [
        " " * width
        + "".join(f"{title:>12}" for title in ("DER", "missed", "false alarm", "confusion", "JER", "speakers"))
    ]
    for name, row in [*recordings.items(), ("all", total)]:
        counts = f"{row['found_speakers']} of {row['speakers']}" if "speakers" in row else ""
        lines.append((f"{name:{width}}" + "".join(f"{row[key]:12.1%}" for key in total) + f"{counts:>12}").rstrip())
    summary = total | {"speech_seconds": scores.total.speech, "collar": collar, "recordings": recordings}
    finish(summary, "\n".join(lines), as_json=as_json)


def _diarize_live(
    model: list[str] | None,
    loading: options.Loading,
    library: Path | None,
    segmentation: str | None,
    max_speakers: int | None,
    rate: int,
) -> None:
    from samevoice import Library, Stream, load
    from samevoice.cli.live import diarize_stdin

    voices = Library(library, model, **vars(loading)) if library else None
    embedder = voices.embedder if voices else load(model, **vars(loading))
    diarize_stdin(Stream(embedder, voices, segmentation=segmentation, max_speakers=max_speakers), rate)


def _rates(errors: "DiarizationErrors") -> dict[str, float]:
    parts = {"missed": errors.missed, "false_alarm": errors.false_alarm, "confusion": errors.confusion}
    return {"der": errors.der, **{name: errors.share(seconds) for name, seconds in parts.items()}, "jer": errors.jer}
