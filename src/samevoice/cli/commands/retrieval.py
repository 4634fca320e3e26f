"""retrieve, cluster and tune, and the scores of their results."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, cast

from typer import Argument, Option

from samevoice.cli import options
from samevoice.cli.app import app, evaluate
from samevoice.cli.columns import column_options
from samevoice.cli.reporting import finish
from samevoice.support.terminal import printable

if TYPE_CHECKING:
    from samevoice.retrieval.collection import Collection, Reader
    from samevoice.retrieval.combining import Combination

Inputs = Annotated[
    list[str],
    Argument(metavar="INPUT...", help="Audio or video files, a folder, a list or manifest, or .npy vectors."),
]
Combine = Annotated[
    Literal["ensemble", "batches"] | None,
    Option(help="What several .npy inputs are: the same clips by several models, or more clips by one."),
]
K = Annotated[int, Option("-k", min=1, help="Neighbours for each clip.")]


@app.command()
@column_options("inputs", "queries")
@options.grouped
def retrieve(
    inputs: Inputs,
    output: options.Output,
    k: K = 10,
    ranking: Annotated[str, Option(metavar="auto|cosine|classic|FILE.toml", help="How to rank.")] = "auto",
    queries: Annotated[list[str] | None, Option(metavar="INPUT", help="Look these up among the inputs.")] = None,
    long: Annotated[bool, Option("--long", help="Write a row for each pair, with paths and scores.")] = False,
    fill: Annotated[bool, Option("--fill", help="Pad the rows of unusable inputs, for a contest validator.")] = False,
    combine: Combine = None,
    model: options.Models = None,
    *,
    loading: options.Loading,
    embedding: options.Embedding,
    as_json: options.Json = False,
) -> None:
    """For each recording, find the others spoken by the same person."""
    from samevoice import retrieval

    sources = [inputs, queries] if queries else [inputs]
    collection, *asked = _collections(sources, combine, model, loading, embedding, output, ranking)
    found = retrieval.retrieve(collection, k=k, ranking=ranking, queries=asked[0] if asked else None, jobs=loading.jobs)
    found.save(output, long=long, fill=fill)
    result = {"output": output, "k": k, "rows": len(found.paths), **vars(found)}
    text = f"Wrote {k} neighbours for each of {len(found.paths)} clips to {printable(str(output))}."
    finish(result, text, as_json=as_json, skipped=found.skipped)


@app.command()
@column_options("inputs")
@options.grouped
def cluster(
    inputs: Inputs,
    output: options.Output,
    speakers: Annotated[int | None, Option(min=1, metavar="N", help="How many there are, if known.")] = None,
    long: Annotated[bool, Option("--long", help="Add each clip's confidence.")] = False,
    combine: Combine = None,
    model: options.Models = None,
    *,
    loading: options.Loading,
    embedding: options.Embedding,
    as_json: options.Json = False,
) -> None:
    """Group recordings by speaker, however many there are."""
    from samevoice import retrieval

    [collection] = _collections([inputs], combine, model, loading, embedding, output)
    found = retrieval.cluster(collection, speakers=speakers, jobs=loading.jobs)
    found.save(output, long=long)
    result = {"output": output, "clusters": found.count, "rows": len(found.paths), **vars(found)}
    text = f"Wrote {len(found.paths)} clips in {found.count} clusters to {printable(str(output))}."
    finish(result, text, as_json=as_json, skipped=found.skipped)


@app.command()
@column_options("inputs", "labels")
@options.grouped
def tune(
    inputs: Inputs,
    labels: options.Labels,
    output: options.Output,
    k: K = 10,
    combine: Combine = None,
    model: options.Models = None,
    *,
    loading: options.Loading,
    embedding: options.Embedding,
    as_json: options.Json = False,
) -> None:
    """Search ranking settings on labelled recordings, for --ranking."""
    from samevoice import retrieval

    [collection] = _collections([inputs], combine, model, loading, embedding, output, labels)
    found = retrieval.tune(collection, labels=labels, k=k, jobs=loading.jobs)
    found.save(output)
    lines = [
        f"{f'P@{k}':8}{f'{found.tuning_speakers} speakers tuned on':>24}{f'{found.held_out_speakers} held out':>16}",
        *(f"{name:8}{each.tuning:24.4f}{each.held_out:16.4f}" for name, each in found.precision.items()),
        f"Wrote the tuned ranking to {printable(str(output))}.",
    ]
    if found.precision["tuned"].held_out <= found.precision["auto"].held_out:
        lines.append("It does no better than auto on the held-out speakers.")
    finish({"output": output, **vars(found)}, "\n".join(lines), as_json=as_json, skipped=found.skipped)


@evaluate.command("retrieval")
@column_options("labels", "collection")
def score_retrieval(
    result: Annotated[Path, Argument(help="The neighbours.csv that retrieve wrote.")],
    labels: options.Labels,
    k: Annotated[int | None, Option("-k", min=1, help="Score the first K neighbours. [default: all]")] = None,
    collection: Annotated[
        list[str] | None, Option(metavar="INPUT", help="For a result of --queries: the inputs that were searched.")
    ] = None,
    combine: Combine = None,
    as_json: options.Json = False,
) -> None:
    """Precision and mean average precision at K."""
    from samevoice.retrieval import evaluate_retrieval

    scores = evaluate_retrieval(result, labels, k=k, collection=collection, combine=combine)
    text = (
        f"P@{scores.k} {scores.precision:.4f}, mAP@{scores.k} {scores.mean_average_precision:.4f}, "
        f"over {scores.queries} clips"
    )
    finish(scores, text, as_json=as_json)


@evaluate.command("clusters")
@column_options("labels")
def score_clusters(
    result: Annotated[Path, Argument(help="The clusters.csv that cluster wrote.")],
    labels: options.Labels,
    as_json: options.Json = False,
) -> None:
    """B-cubed precision, recall and F."""
    from samevoice.retrieval import evaluate_clusters

    scores = evaluate_clusters(result, labels)
    text = (
        f"B-cubed F {scores.f:.4f}, precision {scores.precision:.4f}, recall {scores.recall:.4f}, "
        f"over {scores.clips} clips of {scores.speakers} speakers in {scores.clusters} clusters"
    )
    finish(scores, text, as_json=as_json)


def _collections(
    sources: list[list[str]],
    combine: "Combination | None",
    model: list[str] | None,
    loading: options.Loading,
    embedding: options.Embedding,
    output: Path,
    *other_inputs: str | Path,
) -> "list[Collection]":
    """Each source under the command's model options, once the output is known to be none of the inputs."""
    from samevoice.retrieval.collection import Collection
    from samevoice.support.storage import check_output

    reader = reader_of(model, loading, embedding, combine)
    collections = [Collection(source, reader) for source in sources]
    check_output(output, [*other_inputs, *(model or []), *(file for each in collections for file in each.files)])
    return collections


def reader_of(
    model: list[str] | None,
    loading: options.Loading,
    embedding: options.Embedding,
    combine: "Combination | None" = None,
) -> "Reader":
    from samevoice.embedding.embedder import LoadOptions
    from samevoice.retrieval.collection import Reader

    return Reader(
        model,
        loading=cast(LoadOptions, vars(loading) | {"ray": embedding.ray}),
        weights=loading.weights,
        combine=combine,
        root=embedding.root,
        crops=embedding.crops,
        cache=embedding.cache,
    )
