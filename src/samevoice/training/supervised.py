"""`train` and `distill`."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Unpack

from samevoice.augment import read_corpus
from samevoice.formats.inputs import Inputs
from samevoice.models.bundle import write_bundle
from samevoice.models.model import Model
from samevoice.models.resolve import ModelChoice, resolve_networks
from samevoice.support.errors import InputError
from samevoice.support.progress import log
from samevoice.support.storage import PathLike
from samevoice.training.hardware import hardware
from samevoice.training.options import RunSettings, TrainingOptions
from samevoice.training.recipe import Recipe, RecipeChoice, read_recipe
from samevoice.training.report import Report
from samevoice.training.run import TrainingRun
from samevoice.training.schedule import Budget
from samevoice.training.start import check_folder, starting_model
from samevoice.training.validation import hold_out
from samevoice.training.workspace import UNFINISHED, Workspace, occupied
from samevoice.voices import calibrate

_CALIBRATING_SHARE = 0.03  # of a time budget
_CALIBRATING_MINUTES = 2.0
_WRITING_SECONDS = 3


def train(
    data: Inputs,
    output: PathLike,
    *,
    model: ModelChoice = None,
    architecture: str | None = None,
    recipe: RecipeChoice | None = None,
    **options: Unpack[TrainingOptions],
) -> Report:
    """Train a new network, or fine-tune `model`, and write a bundle to `output`.

    `data` is a folder per speaker or a CSV with speaker_id and filepath, or a list of those, in which one name is
    one speaker. Repeating a killed call resumes it.
    """
    chosen = read_recipe(recipe or ("finetune" if model else "scratch"))
    return _run(data, Path(output), model, architecture, [], chosen, RunSettings(**options))


def distill(
    data: Inputs,
    output: PathLike,
    *,
    teacher: ModelChoice = None,
    student: ModelChoice = None,
    architecture: str | None = None,
    recipe: RecipeChoice | None = None,
    **options: Unpack[TrainingOptions],
) -> Report:
    """Like `train`, with a teacher or a list of them. The student is new unless one is given to go on from."""
    settings, chosen = RunSettings(**options), read_recipe(recipe or "distill")
    teachers = resolve_networks(teacher, settings.front_end)
    for one in teachers:
        one.check_against_torch()
    return _run(data, Path(output), student, architecture, teachers, chosen, settings)


def _run(
    data: Inputs,
    output: Path,
    model: ModelChoice,
    architecture: str | None,
    teachers: Sequence[Model],
    recipe: Recipe,
    options: RunSettings,
) -> Report:
    budget = Budget(options.minutes)
    corpus, held_out = hold_out(read_corpus(data, options.root), recipe.held_out)
    with hardware(options.device, options.precision, options.jobs) as host:
        start = starting_model(model, architecture, recipe, options)
        check_folder(output, [start, *teachers])
        run = TrainingRun(start, teachers, corpus, held_out, recipe, options, host)
        minutes = min(_CALIBRATING_MINUTES, _CALIBRATING_SHARE * budget.seconds / 60) if corpus.labelled else 0
        with occupied(output) if host.leads else nullcontext():
            workspace = Workspace(output / UNFINISHED, run.fingerprint())
            trained, report = run.train(workspace, budget, 60 * minutes + _WRITING_SECONDS)

            def publish() -> Report:
                write_bundle(trained, output)
                report.calibrated = corpus.labelled and _calibrate(output, run, minutes)
                report.output, report.minutes = str(output), budget.spent / 60
                report.write(output)
                return report

            return host.from_leader(publish)


def _calibrate(bundle: Path, run: TrainingRun, minutes: float) -> bool:
    """On held-out speakers only: a model is surer of the voices that it was trained on than of any other."""
    try:
        calibrate(run.held_out, run.embedder(bundle), augment=run.options.folders, minutes=minutes)
    except InputError as error:
        log.warning("The model is not calibrated, so run `samevoice calibrate` before `verify`. %s", error)
        return False
    return True
