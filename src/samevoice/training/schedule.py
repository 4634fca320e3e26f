"""Where a run stands, from 0 to 1, and what the recipe asks for there."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from samevoice.training.recipe import Stage


class Setting(NamedTuple):
    stage: int
    learning_rate: float
    margin: float


def setting_at(progress: float, stages: Sequence[Stage]) -> Setting:
    """Stages share the run in proportion to their epochs."""
    epochs = progress * sum(stage.epochs for stage in stages)
    index = 0
    while index < len(stages) - 1 and epochs >= stages[index].epochs:
        epochs -= stages[index].epochs
        index += 1
    stage = stages[index]
    within = min(epochs / stage.epochs, 1)
    rate = stage.learning_rate * _ramp(within, stage.warm_up) * (1 + math.cos(math.pi * within)) / 2
    return Setting(index, rate, stage.margin * _ramp(within, stage.margin_warm_up))


def _ramp(within: float, length: float) -> float:
    return within / length if within < length else 1.0


class Budget:
    """The wall time that a run may take, counted over all its sittings."""

    def __init__(self, minutes: float | None) -> None:
        self.seconds = math.inf if minutes is None else 60 * minutes
        self._started = time.monotonic()

    def charge(self, earlier_seconds: float) -> None:
        self._started -= earlier_seconds

    @property
    def spent(self) -> float:
        return time.monotonic() - self._started

    @property
    def left(self) -> float:
        return self.seconds - self.spent


@dataclass(frozen=True)
class Pace:
    """Moves a run on by counting steps or, without a number of them, by the clock."""

    steps: int | None
    budget: Budget

    def after(self, step: int, progress: float, seconds: float, reserve: float) -> float:
        """The progress once `step` steps are done, the last of them in `seconds`. `reserve` is kept for the end."""
        if self.steps:
            return step / self.steps
        remaining = self.budget.left - reserve
        return 1.0 if remaining <= 0 else progress + (1 - progress) * seconds / (seconds + remaining)

    def during(self, progress: float) -> float:
        """The middle of the coming step, so that neither the first nor the last has a learning rate of zero."""
        return progress + 0.5 / self.steps if self.steps else max(progress, 1e-3)
