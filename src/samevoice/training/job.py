"""One run, from a starting model and a corpus to the trained model and its report."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import torch

from samevoice.augment import Corpus
from samevoice.embedding import Embedder, load
from samevoice.models.model import Model
from samevoice.models.resolve import ModelChoice
from samevoice.runtime import Precision
from samevoice.support.errors import UsageError
from samevoice.support.storage import PathLike
from samevoice.training.anchoring import Anchors, find_anchors
from samevoice.training.batches import Crops
from samevoice.training.exam import Exam
from samevoice.training.hardware import Hardware
from samevoice.training.learner import Learner
from samevoice.training.recipe import Recipe
from samevoice.training.report import Report
from samevoice.training.schedule import Budget, Pace
from samevoice.training.trainer import Trainer
from samevoice.training.workspace import Workspace

_ANCHORING_SHARE = 0.12  # of a time budget
_READING_SHARE = 0.01
_READING_SECONDS = 20


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keywords that `train`, `distill` and `adapt` share."""

    augment: PathLike | Sequence[PathLike] | None = None
    """Folders of noise, music, speech and rooms. Without any, they are synthesised."""
    minutes: float | None = None
    """Stretch or shrink the schedule so that the whole run takes this long."""
    steps: int | None = None
    """Or so that it has this many steps."""
    seed: int = 0
    device: str = "cpu"
    precision: Precision = "auto"
    jobs: int | None = None
    root: PathLike | None = None
    front_end: str | None = None

    def __post_init__(self) -> None:
        if self.minutes is not None and self.steps is not None:
            raise UsageError("Give --minutes or --steps, not both.")
        for name in ("minutes", "steps", "jobs"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise UsageError(f"--{name} must be more than 0.")
        if self.seed < 0:
            raise UsageError("--seed must not be negative.")

    @property
    def folders(self) -> list[PathLike]:
        return list(self.augment) if isinstance(self.augment, list | tuple) else [self.augment] if self.augment else []  # type: ignore[list-item]


@dataclass(frozen=True)
class Job:
    start: Model
    teachers: Sequence[Model]
    corpus: Corpus
    held_out: Corpus
    recipe: Recipe
    options: Options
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

    def run(self, workspace: Workspace, budget: Budget, reserve_seconds: float = 0) -> tuple[Model, Report]:
        """The best model; only the first process's report has the scores."""
        recipe, options, host = self.recipe, self.options, self.host
        exam = Exam(self.held_out, options.folders) if host.leads else None
        anchors = host.from_leader(lambda: self._anchors(workspace, budget)) if recipe.anchoring else None
        corpus = self.corpus.subset(anchors.rows) if anchors else self.corpus
        crops = Crops(corpus, recipe, options.folders, options.seed, host)
        torch.manual_seed(options.seed)
        learner = Learner(self.start, self.teachers, corpus, anchors.vectors if anchors else None, recipe, host)
        crops.read_ahead(min(_READING_SECONDS, _READING_SHARE * budget.seconds))
        trainer = Trainer(learner, crops, exam, Pace(self._steps(corpus), budget), workspace)
        tensors, standing = trainer.run(reserve_seconds), trainer.standing
        skipped = [*host.from_all(standing.skipped), anchors.skipped if anchors else {}, exam.skipped if exam else {}]
        report = Report(
            output="",
            start=self.start.source,
            teachers=[teacher.source for teacher in self.teachers],
            recipe=recipe,
            files=len(corpus.paths),
            speakers=len(corpus.names),
            held_out=self.held_out.names,
            steps=standing.step,
            crops=standing.step * recipe.batch * host.processes,
            minutes=budget.spent / 60,
            before=standing.before,
            after=standing.best,
            worse=bool(standing.before and standing.best and standing.best.errors > standing.before.errors),
            skipped=dict(sorted(fault for faults in skipped for fault in faults.items())),
            history=standing.history,
        )
        return replace(self.start, tensors=tensors, folder=None), report

    def embedder(self, model: ModelChoice) -> Embedder:
        return load(model, precision=self.options.precision, device=str(self.host.device), jobs=self.host.jobs)

    def _steps(self, corpus: Corpus) -> int | None:
        if self.options.minutes:
            return None
        crops = len(corpus.paths) * sum(stage.epochs for stage in self.recipe.stages)
        return self.options.steps or math.ceil(crops / (self.recipe.batch * self.host.processes))

    def _anchors(self, workspace: Workspace, budget: Budget) -> Anchors:
        if saved := workspace.load("anchors"):
            return Anchors(saved["rows"].numpy(), saved["vectors"].numpy(), saved["skipped"])
        anchors = find_anchors(
            self.corpus, self.embedder(self.start), _ANCHORING_SHARE * budget.seconds, self.options.seed
        )
        rows, vectors = torch.from_numpy(anchors.rows), torch.from_numpy(anchors.vectors)
        workspace.save("anchors", {"rows": rows, "vectors": vectors, "skipped": anchors.skipped})
        return anchors
