"""diarize, search and evaluate diarization: who spoke when."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from samevoice.cli import options
from samevoice.cli.app import app, evaluate
from samevoice.cli.reporting import finish

if TYPE_CHECKING:
    from samevoice.metrics.diarization import DiarizationErrors

_TIMELINES = 20

Models = Annotated[
    list[str] | None,
    Option("--model", metavar="NAME|FILE|FOLDER", help="[default: the folder's own; campplus for a new one]"),
]


@app.command()
@options.grouped
def diarize(
    inputs: options.Inputs,
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="For the results and their index.")],
    speakers: Annotated[int | None, Option(min=1, help="How many speak in each recording. [default: found]")] = None,
    min_speakers: Annotated[int | None, Option(min=1, help="At least this many speak.")] = None,
    max_speakers: Annotated[int | None, Option(min=1, help="At most this many speak.")] = None,
    library: Annotated[Path | None, Option(metavar="FILE", help="Give enrolled voices their names.")] = None,
    formats: Annotated[
        list[str] | None,
        Option("--format", metavar="json|srt|vtt", help="Write this besides RTTM. Repeat it for more."),
    ] = None,
    transcript: Annotated[
        Path | None, Option(metavar="FILE", help="Whisper's JSON, SRT or VTT: give its words and cues speakers.")
    ] = None,
    prune: Annotated[bool, Option("--prune", help="Drop the results of files that no longer exist.")] = False,
    segmentation: options.Segmentation = None,
    model: Models = None,
    *,
    loading: options.Loading,
    root: options.Root = None,
    as_json: options.Json = False,
) -> None:
    """Find who speaks when. A person has one label in the whole folder, and a rerun does only what is new."""
    from samevoice.archive import Archive
    from samevoice.diarization.timeline import timeline
    from samevoice.support.progress import log

    formats = [name.strip().lower() for given in formats or () for name in given.split(",")]
    archive = Archive(output, model, **vars(loading))
    update = archive.add(
        inputs,
        speakers=speakers,
        min_speakers=min_speakers,
        max_speakers=max_speakers,
        library=library,
        segmentation=segmentation,
        transcript=transcript,
        formats=formats,
        root=root,
    )
    for path in archive.prune() if prune else ():
        log.info("Dropped %s, which no longer exists.", path)
    shown = list(update.stems if as_json or len(update.stems) <= _TIMELINES else update.diarized[:_TIMELINES])
    results = dict(zip(shown, archive.results(update.stems[name] for name in shown), strict=True))
    summary = {
        "output": output,
        "recordings": [{"filepath": name} | result.as_dict() for name, result in results.items()],
        "diarized": update.diarized,
        "skipped": update.skipped,
    }
    timelines = [] if as_json else [timeline(result, shutil.get_terminal_size().columns) for result in results.values()]
    done = f"{len(update.diarized)} diarized, {len(update.stems) - len(update.diarized)} unchanged. Results: {output}"
    finish(summary, "\n\n".join([*timelines, done]), as_json=as_json, skipped=update.skipped)


@app.command()
@options.grouped
def search(
    query: Annotated[str, Argument(metavar="QUERY", help="A clip of one person, or a folder or list of such clips.")],
    folder: Annotated[Path, Argument(metavar="FOLDER", help="What diarize wrote.")],
    threshold: Annotated[
        float | None, Option(help="The least score, where 1 is the same voice. [default: 0.5]")
    ] = None,
    limit: Annotated[int | None, Option("--limit", "-k", min=1, help="At most this many turns.")] = None,
    model: Models = None,
    *,
    loading: options.Loading,
    as_json: options.Json = False,
) -> None:
    """List where a voice speaks in an archive.

    Each line has file, start, end, score and label, best first.
    """
    from samevoice import archive

    hits = archive.search(query, folder, model, threshold=threshold, limit=limit, **vars(loading))
    lines = (f"{file}\t{start:.2f}\t{end:.2f}\t{score:.3f}\t{speaker}" for file, start, end, score, speaker in hits)
    finish([hit._asdict() for hit in hits] if as_json else None, "" if as_json else "\n".join(lines), as_json=as_json)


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


def _rates(errors: "DiarizationErrors") -> dict[str, float]:
    parts = {"missed": errors.missed, "false_alarm": errors.false_alarm, "confusion": errors.confusion}
    return {"der": errors.der, **{name: errors.share(seconds) for name, seconds in parts.items()}, "jer": errors.jer}
