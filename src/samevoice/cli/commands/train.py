"""train, distill and adapt: speech to a model."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from samevoice.cli import options
from samevoice.cli.app import app
from samevoice.cli.columns import column_options
from samevoice.cli.reporting import finish

if TYPE_CHECKING:
    from samevoice.training import Report

Data = Annotated[
    list[Path],
    Argument(metavar="DATA...", help="A folder per speaker, or a CSV with speaker_id and filepath; or several."),
]
Folder = Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="For the model; it is then a --model.")]
Architecture = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="Start afresh: ecapa-teacher, ecapa-student, ecapa-quick, campplus, resnet34, eres2netv2 or wavlm.",
    ),
]


@dataclass(frozen=True)
class Run:
    """The keywords that all three commands share."""

    augment: Annotated[
        list[Path] | None,
        Option(metavar="FOLDER", help="Noise, music, speech or rooms; repeatable. [default: synthesised]"),
    ] = None
    minutes: Annotated[
        float | None, Option(help="Fit the whole run into this time. [default: the recipe's epochs]")
    ] = None
    steps: Annotated[int | None, Option(min=1, help="Fit the run into this many steps.")] = None
    seed: Annotated[int, Option(min=0, help="The same seed, data and steps give the same model.")] = 0
    front_end: Annotated[
        str | None,
        Option(metavar="NAME", help="3d-speaker, wespeaker or log-mel, for a new network or an unknown checkpoint."),
    ] = None
    precision: options.Precision = "auto"
    device: Annotated[str, Option(help="cpu, cuda or cuda:N.")] = "cpu"
    jobs: options.Jobs = None
    root: options.Root = None


@app.command()
@column_options("data")
@options.grouped
def train(
    data: Data,
    output: Folder,
    model: Annotated[str | None, Option(metavar="NAME|FILE|FOLDER", help="The model to start from.")] = None,
    architecture: Architecture = None,
    recipe: Annotated[
        str | None,
        Option(metavar="NAME|FILE", help="scratch (the default), finetune (with --model), robust or tembr."),
    ] = None,
    *,
    run: Run,
    as_json: options.Json = False,
) -> None:
    """Train or fine-tune a model. Repeat a killed command to resume it."""
    from samevoice import training

    report = training.train(data, output, model=model, architecture=architecture, recipe=recipe, **vars(run))
    _finish(report, as_json)


@app.command()
@column_options("data")
@options.grouped
def distill(
    data: Data,
    output: Folder,
    teacher: Annotated[
        list[str] | None,
        Option("--teacher", "--model", metavar="NAME|FILE|FOLDER", help="Repeatable. [default: campplus]"),
    ] = None,
    student: Annotated[str | None, Option(metavar="NAME|FILE|FOLDER", help="A trained student to start from.")] = None,
    architecture: Architecture = None,
    recipe: Annotated[str | None, Option(metavar="NAME|FILE", help="[default: distill]")] = None,
    *,
    run: Run,
    as_json: options.Json = False,
) -> None:
    """Teach a small model what a large one, or an ensemble, knows."""
    from samevoice import training

    report = training.distill(
        data, output, teacher=teacher, student=student, architecture=architecture, recipe=recipe, **vars(run)
    )
    _finish(report, as_json)


@app.command()
@column_options("inputs")
@options.grouped
def adapt(
    inputs: options.Inputs,
    output: Folder,
    model: Annotated[
        str | None, Option(metavar="NAME|FILE|FOLDER", help="The model to start from. [default: campplus]")
    ] = None,
    recipe: Annotated[str | None, Option(metavar="NAME|FILE", help="[default: adapt]")] = None,
    *,
    run: Run,
    as_json: options.Json = False,
) -> None:
    """Fit a model to your own collection, without labels."""
    from samevoice import training

    report = training.adapt(inputs, output, model=model, recipe=recipe, **vars(run))
    _finish(report, as_json)


def _finish(report: "Report", as_json: bool) -> None:
    if os.environ.get("RANK", "0") == "0":  # under torchrun, one process speaks for all
        finish(report, str(report), as_json=as_json, skipped=report.skipped)
