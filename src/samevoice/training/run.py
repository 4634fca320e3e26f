"""One run, from a starting model and a corpus to the trained model and its report."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec
import numpy as np
import torch

from samevoice.augment import Corpus
from samevoice.augment.decoded import DecodedFiles
from samevoice.embedding import Embedder, load
from samevoice.models.model import Model
from samevoice.models.resolve import ModelChoice
from samevoice.training.anchoring import Anchors, AnchorSource
from samevoice.training.batches import CropDataset
from samevoice.training.finishing import Finish
from samevoice.training.hardware import Hardware
from samevoice.training.learner import Learner
from samevoice.training.options import RunSettings
from samevoice.training.recipe import Recipe
from samevoice.training.report import Report
from samevoice.training.schedule import Budget, Pace
from samevoice.training.takes import Takes
from samevoice.training.trainer import Trainer
from samevoice.training.validation import ValidationSet
from samevoice.training.workspace import Workspace

_ANCHORING_SHARE = 0.12  # of a time budget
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
    files: DecodedFiles = field(default_factory=DecodedFiles)
    checks_as_recorded: bool = False
    """Whether the held-out clips are spared all distortion."""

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
        validation = None
        if host.leads:
            validation = ValidationSet(self.held_out, options.folders, as_recorded=self.checks_as_recorded)
        anchors = host.from_leader(lambda: self._anchors(workspace, budget)) if recipe.anchoring else None
        corpus, takes = self.corpus, anchors.takes if anchors else Takes.of(self.corpus, recipe)
        crops = CropDataset(corpus, self.files, takes, recipe, options, host)
        torch.manual_seed(options.seed)
        learner = Learner(self.start, self.teachers, corpus, anchors, recipe, host)
        crops.read_ahead(min(_READING_SECONDS, _READING_SHARE * budget.seconds))
        trainer = Trainer(learner, crops, validation, Pace(self._steps(), budget), workspace)
        finish = Finish(self.start, learner, crops, self.anchor_source, anchors, budget.seconds)
        trained = replace(self.start, tensors=trainer.run(finish, reserve_seconds), folder=None)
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

    @property
    def anchor_source(self) -> AnchorSource:
        return AnchorSource(self.corpus, self.files, self.embedder, self.options.seed)

    def embedder(self, model: ModelChoice) -> Embedder:
        return load(model, precision=self.options.precision, device=str(self.host.device), jobs=self.host.jobs)

    def _steps(self) -> int | None:
        if self.options.minutes:
            return None
        crops = len(self.corpus.paths) * sum(stage.epochs for stage in self.recipe.stages)
        return self.options.steps or math.ceil(crops / (self.recipe.batch * self.host.processes))

    def _anchors(self, workspace: Workspace, budget: Budget) -> Anchors:
        takes = Takes.of(self.corpus, self.recipe)
        if saved := workspace.load("anchors"):
            return Anchors(takes.subset(saved["takes"].numpy()), saved["vectors"].numpy(), saved["skipped"])
        anchors = self.anchor_source.embed(takes, self.start, _ANCHORING_SHARE * budget.seconds)
        numbers, vectors = torch.from_numpy(anchors.takes.numbers), torch.from_numpy(anchors.vectors)
        workspace.save("anchors", {"takes": numbers, "vectors": vectors, "skipped": anchors.skipped})
        return anchors
