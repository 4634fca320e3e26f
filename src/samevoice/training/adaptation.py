"""`adapt`: in rounds, guess the speakers of an unlabelled collection and train on the surest guesses."""

import math
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import msgspec
import numpy as np

from samevoice.augment import Corpus, read_corpus
from samevoice.formats.inputs import Inputs
from samevoice.models.bundle import write_bundle
from samevoice.models.resolve import ModelChoice
from samevoice.ranking.clustering import unanimous_groups
from samevoice.scoring.groups import group_sums
from samevoice.support.arrays import Floats, Ints, unit
from samevoice.support.errors import InputError
from samevoice.support.progress import log
from samevoice.support.storage import PathLike
from samevoice.training.hardware import hardware
from samevoice.training.options import RunSettings, TrainingOptions
from samevoice.training.recipe import RecipeChoice, Speed, read_recipe
from samevoice.training.report import Report
from samevoice.training.run import TrainingRun
from samevoice.training.schedule import Budget
from samevoice.training.start import check_folder, starting_model
from samevoice.training.takes import Takes
from samevoice.training.validation import hold_out
from samevoice.training.workspace import UNFINISHED, Workspace, occupied

_EMBEDDING_SHARE = 0.4  # of a round's time budget, at most
_BLOCK_ROWS = 4096
_WRITING_SECONDS = 2


def adapt(
    inputs: Inputs,
    output: PathLike,
    *,
    model: ModelChoice = None,
    recipe: RecipeChoice | None = None,
    **options: Unpack[TrainingOptions],
) -> Report:
    """Fit `model` to these recordings, each of one voice, and write a bundle to `output`. No label is read.

    A round that does worse on guessed speakers which it was not trained on is undone.
    """
    settings, chosen, folder = RunSettings(**options), read_recipe(recipe or "adapt"), Path(output)
    rounds = chosen.adaptation.rounds
    found = read_corpus(inputs, settings.root)
    audio = dict(zip(found.paths, found.audio, strict=True))
    collection, nobody = Corpus.of(found.paths, [""] * len(found.paths), found.audio), Corpus.of([], [])
    each_round = replace(
        settings,
        minutes=settings.minutes and settings.minutes / rounds,
        steps=settings.steps and math.ceil(settings.steps / rounds),
    )
    with hardware(settings.device, settings.precision, settings.jobs) as host:
        budget = Budget(each_round.minutes)
        start = starting_model(model, None, chosen, settings)
        run = TrainingRun(start, [], collection, nobody, chosen, each_round, host, checks_as_recorded=True)
        check_folder(folder, [run.start])
        fingerprint, reports, held_out = run.fingerprint(), [], nobody
        with occupied(folder) if host.leads else nullcontext():
            for number in range(rounds):
                workspace = Workspace(folder / UNFINISHED / f"round-{number + 1}", fingerprint)
                guess = host.from_leader(partial(_guess_speakers, run, number, workspace, budget))
                sure = Corpus.of(guess["paths"], guess["labels"], [audio[path] for path in guess["paths"]])
                # The same voices check every round, or a later one would be judged on what an earlier one learnt.
                held_out = held_out if number else hold_out(sure, chosen.held_out)[1]
                learnt = _without_voices_of(held_out, sure)
                trained, report = replace(run, corpus=learnt, held_out=held_out).train(
                    workspace, budget, _WRITING_SECONDS
                )
                report.skipped |= guess["skipped"]
                reports.append(report)
                if not host.from_all(report.worse)[0]:
                    run = replace(run, start=trained)
                budget = Budget(each_round.minutes)

            def publish() -> Report:
                write_bundle(run.start, folder)
                report = _joined(reports, folder)
                report.write(folder)
                return report

            return host.from_leader(publish)


def _guess_speakers(run: TrainingRun, number: int, workspace: Workspace, budget: Budget) -> dict[str, Any]:
    if saved := workspace.load("speakers"):
        return saved
    settings = run.recipe.adaptation
    files = Takes.of(run.corpus, msgspec.structs.replace(run.recipe, speed=Speed()))
    embedded = run.anchor_source.embed(files, run.start, _EMBEDDING_SHARE * budget.seconds)
    clusters = unanimous_groups(embedded.vectors, run.host.jobs)  # splitting a voice does little harm; merging does
    share = np.linspace(*settings.sure_share, settings.rounds)[number]
    sure = surest(embedded.vectors, clusters, share, settings.fewest_files)
    speakers = len(set(clusters[sure]))
    fewest = 4 if run.recipe.held_out else 2  # two to learn from, and two to check on
    if speakers < fewest:
        raise InputError(
            f"Adapting needs at least {fewest} voices with {settings.fewest_files} files each, and {speakers} "
            "could be found. For so few voices, `samevoice train --recipe robust` needs no speakers."
        )
    log.info("Round %d: %d sure files of %d, by %d speakers.", number + 1, len(sure), len(clusters), speakers)
    paths = [run.corpus.paths[row] for row in embedded.takes.rows[sure]]
    guess = {"paths": paths, "labels": [str(cluster) for cluster in clusters[sure]], "skipped": embedded.skipped}
    workspace.save("speakers", guess)
    return guess


def _without_voices_of(held_out: Corpus, corpus: Corpus) -> Corpus:
    """If that would leave nobody, as when the guesses have changed much, only without its files."""
    is_held = np.isin(corpus.paths, held_out.paths)
    others = ~np.isin(corpus.speakers, corpus.speakers[is_held])
    return corpus.subset(others if others.any() else ~is_held)


def surest(vectors: Floats, clusters: Ints, share: float, fewest_files: int) -> Ints:
    """The rows that lie nearest to the rest of their cluster, compared with the nearest other cluster."""
    rows = np.flatnonzero(np.bincount(clusters)[clusters] >= fewest_files)
    if not len(rows):
        return rows
    vectors, clusters = unit(vectors - vectors.mean(axis=0))[rows], np.unique(clusters[rows], return_inverse=True)[1]
    sums = group_sums(vectors, clusters)
    leads = np.einsum("ij,ij->i", vectors, unit(sums[clusters] - vectors))
    for block in np.array_split(np.arange(len(rows)), 1 + len(rows) // _BLOCK_ROWS):
        cosines = vectors[block] @ unit(sums).T
        cosines[np.arange(len(block)), clusters[block]] = -1
        leads[block] -= cosines.max(axis=1)
    kept = np.sort(np.argsort(-leads)[: math.ceil(share * len(rows))])
    return rows[kept[np.bincount(clusters[kept])[clusters[kept]] >= fewest_files]]


def _joined(reports: list[Report], folder: Path) -> Report:
    """The rounds end to end, with the files, speakers and scores of the last one that was kept."""
    history, steps = [], 0
    for report in reports:
        history += [msgspec.structs.replace(point, step=steps + point.step) for point in report.history]
        steps += report.steps
    kept = [report for report in reports if not report.worse]
    return msgspec.structs.replace(
        (kept or reports)[-1],
        worse=False,
        unchanged=not kept,
        output=str(folder),
        steps=steps,
        crops=sum(report.crops for report in reports),
        minutes=sum(report.minutes for report in reports),
        skipped={path: cause for report in reports for path, cause in report.skipped.items()},
        history=history,
    )
