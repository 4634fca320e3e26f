"""The training loop."""

import math
import time
from collections.abc import Iterator
from typing import Any

import msgspec
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from samevoice.models.model import Tensors
from samevoice.support.errors import ModelError
from samevoice.support.progress import log, progress
from samevoice.training.acceleration import keep_freed_memory
from samevoice.training.batches import Batch, CropDataset
from samevoice.training.finishing import Finish
from samevoice.training.learner import Learner
from samevoice.training.report import Point, ValidationScores
from samevoice.training.schedule import Pace, Setting, setting_at
from samevoice.training.validation import ValidationSet
from samevoice.training.workspace import Workspace

SAVE_SECONDS = 20.0
_SAVING_SHARE = 0.03  # of the time, at most
_CHECKING_SHARE = 0.02  # of a time budget, at most, for a check that is neither the first nor the last
_POINTS = 100
_MAX_GRADIENT_NORM = 5.0


class TrainingState(msgspec.Struct):
    """How far a run has come."""

    step: int = 0
    progress: float = 0.0
    seconds: float = 0.0
    check_seconds: float = 0.0
    before: ValidationScores | None = None
    best: ValidationScores | None = None
    history: list[Point] = []
    skipped: dict[str, str] = {}


class Trainer:
    """Takes a learner through its recipe. `validation` is None in all processes but the first."""

    def __init__(
        self, learner: Learner, crops: CropDataset, validation: ValidationSet | None, pace: Pace, workspace: Workspace
    ) -> None:
        self.learner, self.crops, self.validation, self.pace, self.workspace = (
            learner,
            crops,
            validation,
            pace,
            workspace,
        )
        self.host, self.recipe = learner.host, learner.recipe
        self.state = TrainingState()
        self.best_tensors: dict[str, Tensor] = {}
        kernels: dict[str, Any] = {"params": [weights for weights in learner.parameters() if weights.ndim > 1]}
        others = {"params": [weights for weights in learner.parameters() if weights.ndim <= 1], "weight_decay": 0}
        self.optimiser = torch.optim.AdamW(
            [kernels, others], betas=(0.9, 0.99), weight_decay=self.recipe.weight_decay, fused=True
        )
        self._losses: list[dict[str, Tensor]] = []
        self._next_save = 0.0

    def run(self, finish: Finish, reserve_seconds: float) -> Tensors:
        """The best tensors. Under a time budget, `reserve_seconds` of it are left over."""
        if saved := self.host.from_leader(lambda: self.workspace.load("checkpoint")):
            self._restore(saved)
        else:
            self.state.before = self._validate()
            self._save_if_due()
        keep_freed_memory()
        state = self.state
        with progress("Training", 1 - state.progress) as advance:
            clock = time.monotonic()
            for setting in self._steps():
                earlier, now = state.progress, time.monotonic()
                seconds, clock = now - clock, now
                state.step += 1
                reserve = reserve_seconds + finish.seconds(seconds) + state.check_seconds * (1 + finish.is_wanted)
                reached = self.pace.after(state.step, earlier, seconds, reserve)
                state.progress = self.host.from_leader(lambda: reached)  # noqa: B023
                advance(state.progress - earlier)
                self._record(earlier, setting)
                self._save_if_due()
        if self.host.leads and finish.is_wanted:
            finish.apply(self._best(), state.step)
            if finish.corrects:
                state.best = None
            state.history.append(Point(state.step, 0.0, {}, self._check(", finished")))
        return self.host.from_leader(self._best)

    def _best(self) -> Tensors:
        return {name: tensor.numpy() for name, tensor in self.best_tensors.items()}

    def _steps(self) -> Iterator[Setting]:
        """Takes a step, and yields its setting, until the run is over."""
        stage = None
        while self.state.progress < 1:
            position = self.pace.during(self.state.progress)
            setting = setting_at(position, self.recipe.stages)
            if setting.stage != stage:
                stage = setting.stage
                self.learner.enter(stage)
                batches = self.crops.batches(self.state.step, self.recipe.stages[stage].chunk_seconds)
                shared = DistributedDataParallel(self.learner) if self.host.processes > 1 else self.learner
            self._step(shared, next(batches), setting, position)
            yield setting

    def _step(self, learner: nn.Module, batch: Batch, setting: Setting, position: float) -> None:
        torch.manual_seed(hash((self.crops.seed, self.state.step, self.host.rank)))
        for group in self.optimiser.param_groups:
            group["lr"] = setting.learning_rate
        losses = learner(batch, setting.margin, position)
        torch.autograd.backward(torch.stack(list(losses.values())).sum())
        nn.utils.clip_grad_norm_(self.learner.parameters(), _MAX_GRADIENT_NORM, foreach=True)
        self.optimiser.step()
        self.optimiser.zero_grad()
        self._losses.append({name: value.detach() for name, value in losses.items()})

    def _record(self, earlier: float, setting: Setting) -> None:
        state = self.state

        def passed(marks: int) -> bool:
            return int(state.progress * marks) > int(earlier * marks)

        affordable = state.check_seconds < _CHECKING_SHARE * self.pace.budget.seconds
        check = state.progress >= 1 or (passed(self.recipe.checks) and affordable)
        if not (check or passed(_POINTS)):
            return
        losses = {name: torch.stack([step[name] for step in self._losses]).mean().item() for name in self._losses[0]}
        self._losses.clear()
        if not math.isfinite(sum(losses.values())):
            raise ModelError(f"The loss stopped being finite by step {state.step}: lower the learning rate.")
        state.history.append(Point(state.step, setting.learning_rate, losses, self._check() if check else None))

    def _check(self, remark: str = "") -> ValidationScores | None:
        """Keep the network as it is now, unless the held-out speakers say that it was better before."""
        scores, best = self._validate(), self.state.best
        if scores:
            log.info("Step %d%s, on held-out speakers: %s", self.state.step, remark, scores)
        if self.host.leads and not (scores and best and scores.errors > best.errors):
            self.state.best = scores
            self.best_tensors = {name: torch.from_numpy(tensor) for name, tensor in self.learner.tensors().items()}
        return scores

    def _validate(self) -> ValidationScores | None:
        started = time.monotonic()
        scores = self.validation.evaluate(self.learner.embed) if self.validation else None
        self.state.check_seconds = time.monotonic() - started
        return scores

    def _save_if_due(self) -> None:
        self.state.skipped |= self.crops.skipped
        if not self.host.leads or ((started := time.monotonic()) < self._next_save and self.state.progress < 1):
            return
        self.state.seconds = self.pace.budget.spent
        checkpoint = {
            "learner": self.learner.state_dict(),
            "optimiser": self.optimiser.state_dict(),
            "standing": msgspec.to_builtins(self.state),
            "best": self.best_tensors,
        }
        self.workspace.save("checkpoint", checkpoint)
        self._next_save = started + max(SAVE_SECONDS, (time.monotonic() - started) / _SAVING_SHARE)

    def _restore(self, saved: dict[str, Any]) -> None:
        self.learner.load_state_dict(saved["learner"])
        self.optimiser.load_state_dict(saved["optimiser"])
        self.state, self.best_tensors = msgspec.convert(saved["standing"], TrainingState), saved["best"]
        self.pace.budget.charge(self.state.seconds)
        if self.host.leads:
            log.info("Resuming after step %d, %.0f%% of the way.", self.state.step, 100 * self.state.progress)
