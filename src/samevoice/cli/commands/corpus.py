"""audit, split and evaluate models."""

from collections import Counter
from pathlib import Path
from typing import Annotated, cast

from typer import Argument, Option

from samevoice.cli import options
from samevoice.cli.app import app, evaluate
from samevoice.cli.columns import column_options
from samevoice.cli.commands.retrieval import K, reader_of
from samevoice.cli.reporting import finish
from samevoice.support.errors import UsageError
from samevoice.support.terminal import printable

Corpus = Annotated[str, Argument(metavar="LABELS", help="A list or manifest with speakers, or a folder for each.")]
Vectors = Annotated[Path | None, Option(metavar="FILE.npy", help="The clips' vectors, if they are already made.")]


@app.command()
@column_options("labels", "against")
@options.grouped
def audit(
    labels: Corpus,
    output: options.Output,
    against: Annotated[str | None, Option(metavar="OTHER", help="A corpus that should share no voice.")] = None,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Also write a page to hear the findings.")] = None,
    vectors: Vectors = None,
    against_vectors: Annotated[Path | None, Option(metavar="FILE.npy", help="Those of the other corpus.")] = None,
    model: options.Models = None,
    *,
    loading: options.Loading,
    embedding: options.Embedding,
    as_json: options.Json = False,
) -> None:
    """Find wrong labels, duplicates and leaked speakers in a corpus."""
    from samevoice import corpus
    from samevoice.corpus.labelled import LabelledSet
    from samevoice.support.storage import check_output

    reader = reader_of(model, loading, embedding)
    own = LabelledSet(labels, vectors, reader)
    other = LabelledSet(against, against_vectors, reader, needs_speakers=False) if against else None
    for file in filter(None, (output, report)):
        check_output(file, [*(model or []), *own.files, *(other.files if other else [])])
    if report and report.resolve() == output.resolve():
        raise UsageError("The findings and the report need a file each: choose another name for one.")
    found = corpus.audit(own, against=other, against_vectors=against_vectors, jobs=loading.jobs)
    found.save(output)
    if report:
        found.save_report(report)
    counts = Counter(each.kind for each in found.findings)
    written = " and ".join(printable(str(file)) for file in (output, report) if file)
    lines = [
        f"Checked {found.clips} clips under {found.speakers} ids.",
        *(f"{count:8} {kind}" for kind, count in counts.most_common()),
        f"Wrote {len(found.findings)} findings to {written}."
        + (" Listen before you change anything." if counts else ""),
    ]
    result = {"output": output, "report": report, "counts": dict(counts), **vars(found)}
    del result["evidence"]
    finish(result, "\n".join(lines), as_json=as_json, skipped=found.skipped)


@app.command()
@column_options("labels")
@options.grouped
def split(
    labels: Corpus,
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="Where to write a list for each part.")],
    shares: Annotated[str, Option(metavar="80,10,10", help="Of the clips, for train, dev and test.")] = "80,10,10",
    seed: Annotated[int, Option(min=0, help="Another gives another split.")] = 0,
    vectors: Vectors = None,
    model: options.Models = None,
    *,
    loading: options.Loading,
    embedding: options.Embedding,
    as_json: options.Json = False,
) -> None:
    """Split a corpus into parts that share no voice."""
    from samevoice import corpus
    from samevoice.corpus.labelled import LabelledSet
    from samevoice.corpus.splitting import check_folder, part_names

    try:
        numbers = [float(share.strip().removesuffix("%")) for share in shares.split(",")]
    except ValueError:
        numbers = []
    own = LabelledSet(labels, vectors, reader_of(model, loading, embedding))
    check_folder(output, part_names(numbers), own.files)
    found = corpus.split(own, shares=numbers, seed=seed, jobs=loading.jobs)
    found.save(output)
    parts = {
        str(output / f"{name}.csv"): {"clips": len(part), "speakers": len({each.speaker for each in part} - {None})}
        for name, part in found.parts.items()
    }
    lines = [f"{printable(file)}: {part['clips']} clips, {part['speakers']} ids" for file, part in parts.items()]
    if found.kept_together:
        together = sum(map(len, found.kept_together))
        lines.append(f"{together} ids share a voice or a recording with another, and were kept with it.")
    finish(vars(found) | {"parts": parts}, "\n".join(lines), as_json=as_json, skipped=found.skipped)


@evaluate.command("models")
@column_options("labels")
@options.grouped
def score_models(
    labels: Corpus,
    model: Annotated[list[str], Option(metavar="NAME|FILE|FOLDER", help="Repeat it for each model to compare.")],
    k: K = 10,
    root: options.Root = None,
    *,
    loading: options.Loading,
    as_json: options.Json = False,
) -> None:
    """EER, precision at K and speed, for each of several models."""
    from samevoice.corpus import evaluate_models
    from samevoice.embedding.embedder import LoadOptions

    found = evaluate_models(labels, model, k=k, root=root, **cast(LoadOptions, vars(loading)))
    rows = [
        ["Model", "EER", f"P@{k} cosine", f"P@{k} auto", "Seconds a second"],
        *(
            [
                printable(each.model),
                f"{each.eer:.2%}",
                f"{each.cosine_precision:.4f}",
                f"{each.precision:.4f}",
                f"{each.speed:.0f}",
            ]
            for each in found.models
        ),
    ]
    width = max(len(row[0]) for row in rows)
    lines = [name.ljust(width) + "".join(cell.rjust(18) for cell in cells) for name, *cells in rows]
    lines.append(f"On {found.clips} clips of {found.speakers} speakers.")
    finish(found, "\n".join(lines), as_json=as_json, skipped=found.skipped)
