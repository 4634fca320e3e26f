"""The training loop."""

import math
import time
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import msgspec
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from samevoice.support.arrays import Floats
from samevoice.support.errors import ModelError
from samevoice.support.progress import log, progress
from samevoice.training.batches import Batch, Crops
from samevoice.training.exam import Exam
from samevoice.training.learner import Learner
from samevoice.training.refitting import can_refit, refit
from samevoice.training.report import Point, Scores
from samevoice.training.schedule import Pace, Setting, setting_at
from samevoice.training.tuning import keep_freed_memory
from samevoice.training.workspace import Workspace

SAVE_SECONDS = 20.0
_SAVING_SHARE = 0.03  # of the time, at most
_CHECKING_SHARE = 0.02  # of a time budget, at most, for a check that is neither the first nor the last
_BATCHES_A_STEP = 3  # that could be embedded in its time
_REFITTING_CROPS = 40_000
_POINTS = 100
_LONGEST_GRADIENT = 5.0


class Standing(msgspec.Struct):
    """How far a run has come."""

    step: int = 0
    progress: float = 0.0
    seconds: float = 0.0
    check_seconds: float = 0.0
    before: Scores | None = None
    best: Scores | None = None
    history: list[Point] = []
    skipped: dict[str, str] = {}


class Trainer:
    """Takes a learner through its recipe. `exam` is None in all processes but the first."""

    def __init__(self, learner: Learner, crops: Crops, exam: Exam | None, pace: Pace, workspace: Workspace) -> None:
        self.learner, self.crops, self.exam, self.pace, self.workspace = learner, crops, exam, pace, workspace
        self.host, self.recipe = learner.host, learner.recipe
        self.standing = Standing()
        self.best_tensors: dict[str, Tensor] = {}
        kernels: dict[str, Any] = {"params": [weights for weights in learner.parameters() if weights.ndim > 1]}
        others = {"params": [weights for weights in learner.parameters() if weights.ndim <= 1], "weight_decay": 0}
        self.optimiser = torch.optim.AdamW(
            [kernels, others], betas=(0.9, 0.99), weight_decay=self.recipe.weight_decay, fused=True
        )
        self._losses: list[dict[str, Tensor]] = []
        self._next_save = 0.0

    def run(self, reserve_seconds: float) -> dict[str, Floats]:
        """The best tensors. Under a time budget, `reserve_seconds` of it are left over."""
        if saved := self.host.from_leader(lambda: self.workspace.load("checkpoint")):
            self._restore(saved)
        else:
            self.standing.before = self._sit()
            self._save_if_due()
        keep_freed_memory()
        standing = self.standing
        if can_refit(self.learner):
            reserve_seconds += self.pace.budget.seconds / (1 + _BATCHES_A_STEP / self.recipe.refit.crops)
        with progress("Training", 1 - standing.progress) as advance:
            clock = time.monotonic()
            for setting in self._steps():
                earlier, now = standing.progress, time.monotonic()
                seconds, clock = now - clock, now
                standing.step += 1
                reserve = reserve_seconds + standing.check_seconds
                reached = self.pace.after(standing.step, earlier, seconds, reserve)
                standing.progress = self.host.from_leader(lambda: reached)  # noqa: B023
                advance(standing.progress - earlier)
                self._record(earlier, setting)
                self._save_if_due()
        return self.host.from_leader(lambda: {name: tensor.numpy() for name, tensor in self.best_tensors.items()})

    def adopt(self, tensors: Mapping[str, Floats]) -> None:
        """The run's result was changed afterwards, so its scores are taken again."""
        self.learner.network.load_state_dict({name: torch.tensor(each) for name, each in tensors.items()}, strict=False)
        self.standing.best = self._sit()

    def _steps(self) -> Iterator[Setting]:
        """Takes a step, and yields its setting, until the run is over."""
        stage = None
        while self.standing.progress < 1:
            position = self.pace.during(self.standing.progress)
            setting = setting_at(position, self.recipe.stages)
            if setting.stage != stage:
                stage = setting.stage
                self.learner.enter(stage)
                batches = self.crops.batches(self.standing.step, self.recipe.stages[stage].chunk_seconds)
                shared = DistributedDataParallel(self.learner) if self.host.processes > 1 else self.learner
            self._step(shared, next(batches), setting, position)
            yield setting

    def _step(self, learner: nn.Module, batch: Batch, setting: Setting, position: float) -> None:
        torch.manual_seed(hash((self.crops.seed, self.standing.step, self.host.rank)))
        for group in self.optimiser.param_groups:
            group["lr"] = setting.learning_rate
        losses = learner(batch, setting.margin, position)
        torch.autograd.backward(torch.stack(list(losses.values())).sum())
        nn.utils.clip_grad_norm_(self.learner.parameters(), _LONGEST_GRADIENT, foreach=True)
        self.optimiser.step()
        self.optimiser.zero_grad()
        self._losses.append({name: value.detach() for name, value in losses.items()})

    def _record(self, earlier: float, setting: Setting) -> None:
        standing = self.standing

        def passed(marks: int) -> bool:
            return int(standing.progress * marks) > int(earlier * marks)

        affordable = standing.check_seconds < _CHECKING_SHARE * self.pace.budget.seconds
        check = standing.progress >= 1 or (passed(self.recipe.checks) and affordable)
        if not (check or passed(_POINTS)):
            return
        losses = {name: torch.stack([step[name] for step in self._losses]).mean().item() for name in self._losses[0]}
        self._losses.clear()
        if not math.isfinite(sum(losses.values())):
            raise ModelError(f"The loss stopped being finite by step {standing.step}: lower the learning rate.")
        standing.history.append(Point(standing.step, setting.learning_rate, losses, self._check() if check else None))
        if standing.progress >= 1 and self.host.leads and can_refit(self.learner):
            count = min(math.ceil(self.recipe.refit.crops * standing.step), _REFITTING_CROPS // self.recipe.batch + 1)
            refit(self.learner, islice(self.crops.fresh(0, self.recipe.stages[-1].chunk_seconds), count))
            standing.history.append(Point(standing.step, 0.0, {}, self._check(" with the last layer refitted")))

    def _check(self, remark: str = "") -> Scores | None:
        """Keep the network as it is now, unless the held-out speakers say that it was better before."""
        scores, best = self._sit(), self.standing.best
        if scores:
            log.info("Step %d%s, on held-out speakers: %s", self.standing.step, remark, scores)
        if self.host.leads and not (scores and best and scores.errors > best.errors):
            self.standing.best = scores
            self.best_tensors = {name: torch.from_numpy(tensor) for name, tensor in self.learner.tensors().items()}
        return scores

    def _sit(self) -> Scores | None:
        started = time.monotonic()
        scores = self.exam.sit(self.learner.embed) if self.exam else None
        self.standing.check_seconds = time.monotonic() - started
        return scores

    def _save_if_due(self) -> None:
        self.standing.skipped |= self.crops.skipped
        if not self.host.leads or ((started := time.monotonic()) < self._next_save and self.standing.progress < 1):
            return
        self.standing.seconds = self.pace.budget.spent
        state = {
            "learner": self.learner.state_dict(),
            "optimiser": self.optimiser.state_dict(),
            "standing": msgspec.to_builtins(self.standing),
            "best": self.best_tensors,
        }
        self.workspace.save("checkpoint", state)
        self._next_save = started + max(SAVE_SECONDS, (time.monotonic() - started) / _SAVING_SHARE)

    def _restore(self, saved: dict[str, Any]) -> None:
        self.learner.load_state_dict(saved["learner"])
        self.optimiser.load_state_dict(saved["optimiser"])
        self.standing, self.best_tensors = msgspec.convert(saved["standing"], Standing), saved["best"]
        self.pace.budget.charge(self.standing.seconds)
        if self.host.leads:
            log.info("Resuming after step %d, %.0f%% of the way.", self.standing.step, 100 * self.standing.progress)
