"""evaluate retrieval and evaluate clusters."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from samevoice.cli import options
from samevoice.cli.app import evaluate
from samevoice.cli.reporting import finish


@evaluate.command()
def retrieval(
    result: Annotated[Path, Argument(help="The neighbours.csv that retrieve wrote.")],
    labels: options.Labels,
    k: Annotated[int | None, Option("-k", min=1, help="Score the first K neighbours. [default: all]")] = None,
    collection: Annotated[
        list[str] | None, Option(metavar="INPUT", help="For a result of --queries: the inputs that were searched.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Precision and mean average precision at K."""
    from samevoice.retrieval import evaluate_retrieval

    scores = evaluate_retrieval(result, labels, k=k, collection=collection)
    text = (
        f"P@{scores.k} {scores.precision:.4f}, mAP@{scores.k} {scores.mean_average_precision:.4f}, "
        f"over {scores.queries} clips"
    )
    finish(scores, text, as_json=as_json)


@evaluate.command()
def clusters(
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
