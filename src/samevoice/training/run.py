"""One run, from a starting model and a corpus to the trained model and its report."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np
import torch

from samevoice.augment import Corpus
from samevoice.embedding import Embedder, load
from samevoice.models.model import Model
from samevoice.models.resolve import ModelChoice
from samevoice.training.anchoring import Anchors, find_anchors
from samevoice.training.batches import CropDataset
from samevoice.training.hardware import Hardware
from samevoice.training.learner import Learner
from samevoice.training.options import RunSettings
from samevoice.training.recipe import Recipe
from samevoice.training.report import Report
from samevoice.training.restoring import can_restore, followed_by, restoring_map
from samevoice.training.schedule import Budget, Pace
from samevoice.training.takes import Takes
from samevoice.training.trainer import Trainer
from samevoice.training.validation import ValidationSet
from samevoice.training.workspace import Workspace

_ANCHORING_SHARE = 0.12  # of a time budget
_RESTORING_SHARE = 0.03
_RESTORING_FILES = 1000
_READING_SHARE = 0.01
_READING_SECONDS = 20


@dataclass(frozen=True)
class TrainingRun:
    start: Model
    teachers: Sequence[Model]
    corpus: Corpus
    held_out: Corpus
    recipe: Recipe
    options: RunSettings
    host: Hardware

    def fingerprint(self) -> str:
        """Equal for two runs when one can go on from where the other stopped."""
        options = self.options
        facts = [
            [model.identity for model in (self.start, *self.teachers)],
            [Path(path).name.encode(errors="replace") for path in self.corpus.paths],
            self.corpus.speakers.tolist(),
            self.recipe,
            [len(options.folders), options.minutes, options.steps, options.seed, self.host.processes],
        ]
        return hashlib.sha256(msgspec.json.encode(facts)).hexdigest()

    def train(self, workspace: Workspace, budget: Budget, reserve_seconds: float = 0) -> tuple[Model, Report]:
        """The best model; only the first process's report has the scores."""
        recipe, options, host = self.recipe, self.options, self.host
        validation = ValidationSet(self.held_out, options.folders) if host.leads else None
        anchors = host.from_leader(lambda: self._anchors(workspace, budget)) if recipe.anchoring else None
        corpus, takes = self.corpus, anchors.takes if anchors else Takes.of(self.corpus, recipe)
        crops = CropDataset(corpus, takes, recipe, options.folders, options.seed, host)
        torch.manual_seed(options.seed)
        learner = Learner(self.start, self.teachers, corpus, anchors, recipe, host)
        crops.read_ahead(min(_READING_SECONDS, _READING_SHARE * budget.seconds))
        trainer = Trainer(learner, crops, validation, Pace(self._steps(), budget), workspace)
        restoring_seconds = _RESTORING_SHARE * budget.seconds if can_restore(self.start, recipe.anchoring) else 0
        trained = replace(self.start, tensors=trainer.run(reserve_seconds + restoring_seconds), folder=None)
        if anchors and restoring_seconds:
            trained = host.from_leader(lambda: self._restored(trained, anchors, restoring_seconds))
            trainer.adopt(trained.tensors)
        state = trainer.state
        skipped = [
            *host.from_all(state.skipped),
            anchors.skipped if anchors else {},
            validation.skipped if validation else {},
        ]
        used = corpus.subset(np.unique(takes.rows))
        report = Report(
            output="",
            start=self.start.source,
            teachers=[teacher.source for teacher in self.teachers],
            recipe=recipe,
            files=len(used.paths),
            speakers=len(used.names),
            held_out=self.held_out.names,
            steps=state.step,
            crops=state.step * recipe.batch * host.processes,
            minutes=budget.spent / 60,
            before=state.before,
            after=state.best,
            worse=bool(state.before and state.best and state.best.errors > state.before.errors),
            skipped=dict(sorted(fault for faults in skipped for fault in faults.items())),
            history=state.history,
        )
        return trained, report

    def embedder(self, model: ModelChoice) -> Embedder:
        return load(model, precision=self.options.precision, device=str(self.host.device), jobs=self.host.jobs)

    def _steps(self) -> int | None:
        if self.options.minutes:
            return None
        crops = len(self.corpus.paths) * sum(stage.epochs for stage in self.recipe.stages)
        return self.options.steps or math.ceil(crops / (self.recipe.batch * self.host.processes))

    def _restored(self, trained: Model, anchors: Anchors, seconds: float) -> Model:
        assert self.recipe.anchoring
        takes = anchors.takes.one_for_each_voice(_RESTORING_FILES)
        now = find_anchors(self.corpus, takes, self.embedder(trained), seconds, self.options.seed)
        before = anchors.vectors[np.searchsorted(anchors.takes.numbers, now.takes.numbers)]
        return followed_by(trained, restoring_map(now.vectors, before, self.recipe.anchoring))

    def _anchors(self, workspace: Workspace, budget: Budget) -> Anchors:
        takes = Takes.of(self.corpus, self.recipe)
        if saved := workspace.load("anchors"):
            return Anchors(takes.subset(saved["takes"].numpy()), saved["vectors"].numpy(), saved["skipped"])
        seconds = _ANCHORING_SHARE * budget.seconds
        anchors = find_anchors(self.corpus, takes, self.embedder(self.start), seconds, self.options.seed)
        numbers, vectors = torch.from_numpy(anchors.takes.numbers), torch.from_numpy(anchors.vectors)
        workspace.save("anchors", {"takes": numbers, "vectors": vectors, "skipped": anchors.skipped})
        return anchors
