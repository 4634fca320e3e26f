"""retrieve, cluster and tune: what a whole collection says about its speakers."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from samevoice.cli import options
from samevoice.cli.app import app
from samevoice.cli.reporting import finish

if TYPE_CHECKING:
    from samevoice.retrieval.collection import Collection

Inputs = Annotated[
    list[str],
    Argument(metavar="INPUT...", help="Audio or video files, a folder, a CSV, a wav.scp, or .npy vectors."),
]
K = Annotated[int, Option("-k", min=1, help="Neighbours for each clip.")]


@app.command()
def retrieve(
    context: Context,
    inputs: Inputs,
    output: options.Output,
    k: K = 10,
    ranking: Annotated[str, Option(metavar="auto|cosine|classic|FILE.toml", help="How to rank.")] = "auto",
    queries: Annotated[list[str] | None, Option(metavar="INPUT", help="Look these up among the inputs.")] = None,
    long: Annotated[bool, Option("--long", help="Write a row for each pair, with paths and scores.")] = False,
    fill: Annotated[bool, Option("--fill", help="Pad the rows of unusable inputs, for a contest validator.")] = False,
    model: options.Models = None,
    weight: options.Weights = None,
    front_end: options.FrontEnd = None,
    precision: options.Precision = "auto",
    device: options.Device = "cpu",
    jobs: options.Jobs = None,
    crops: options.Crops = 1,
    ray: options.Ray = None,
    root: options.Root = None,
    cache: options.Cache = True,
    as_json: options.Json = False,
) -> None:
    """For each recording, find the others spoken by the same person."""
    from samevoice import retrieval

    collection, *asked = _collections(context, [inputs, queries] if queries else [inputs], ranking)
    found = retrieval.retrieve(collection, k=k, ranking=ranking, queries=asked[0] if asked else None, jobs=jobs)
    found.save(output, long=long, fill=fill)
    result = {"output": output, "k": k, "rows": len(found.paths), **vars(found)}
    text = f"Wrote {k} neighbours for each of {len(found.paths)} clips to {output}."
    finish(result, text, as_json=as_json, skipped=found.skipped)


@app.command()
def cluster(
    context: Context,
    inputs: Inputs,
    output: options.Output,
    model: options.Models = None,
    weight: options.Weights = None,
    front_end: options.FrontEnd = None,
    precision: options.Precision = "auto",
    device: options.Device = "cpu",
    jobs: options.Jobs = None,
    crops: options.Crops = 1,
    ray: options.Ray = None,
    root: options.Root = None,
    cache: options.Cache = True,
    as_json: options.Json = False,
) -> None:
    """Group recordings by speaker, however many there are."""
    from samevoice import retrieval

    [collection] = _collections(context, [inputs])
    found = retrieval.cluster(collection, jobs=jobs)
    found.save(output)
    result = {"output": output, "clusters": found.count, "rows": len(found.paths), **vars(found)}
    text = f"Wrote {len(found.paths)} clips in {found.count} clusters to {output}."
    finish(result, text, as_json=as_json, skipped=found.skipped)


@app.command()
def tune(
    context: Context,
    inputs: Inputs,
    labels: options.Labels,
    output: options.Output,
    k: K = 10,
    model: options.Models = None,
    weight: options.Weights = None,
    front_end: options.FrontEnd = None,
    precision: options.Precision = "auto",
    device: options.Device = "cpu",
    jobs: options.Jobs = None,
    crops: options.Crops = 1,
    ray: options.Ray = None,
    root: options.Root = None,
    cache: options.Cache = True,
    as_json: options.Json = False,
) -> None:
    """Search ranking settings on labelled recordings, for --ranking."""
    from samevoice import retrieval

    [collection] = _collections(context, [inputs], labels)
    found = retrieval.tune(collection, labels=labels, k=k, jobs=jobs)
    found.save(output)
    lines = [
        f"{f'P@{k}':8}{f'{found.tuning_speakers} speakers tuned on':>24}{f'{found.held_out_speakers} held out':>16}",
        *(f"{name:8}{each.tuning:24.4f}{each.held_out:16.4f}" for name, each in found.precision.items()),
        f"Wrote the tuned ranking to {output}.",
    ]
    if found.precision["tuned"].held_out <= found.precision["auto"].held_out:
        lines.append("It does no better than auto on the held-out speakers.")
    finish({"output": output, **vars(found)}, "\n".join(lines), as_json=as_json, skipped=found.skipped)


def _collections(context: Context, sources: list[list[str]], *other_inputs: str | Path) -> "list[Collection]":
    """Each source under the command's model options, once the output is known to be none of the inputs."""
    from samevoice.embedding import load
    from samevoice.retrieval.collection import Collection, Reader
    from samevoice.support.storage import check_output

    given: dict[str, Any] = context.params
    models, weights = list(given["model"] or []), list(given["weight"] or [])
    how = {name: given[name] for name in ("precision", "device", "jobs", "front_end", "ray")}
    loader = partial(load, models or None, weights=weights, **how)
    reader = Reader(loader, weights, given["root"], given["crops"], given["cache"])
    collections = [Collection(source, reader) for source in sources]
    check_output(given["output"], [*other_inputs, *models, *(file for each in collections for file in each.files)])
    return collections
