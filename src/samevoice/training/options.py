"""The keywords that `train`, `distill` and `adapt` share."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

from samevoice.runtime import Precision
from samevoice.support.errors import UsageError
from samevoice.support.storage import PathLike


class TrainingOptions(TypedDict, total=False):
    augment: PathLike | Sequence[PathLike] | None
    """Folders of noise, music, speech and rooms. Without any, they are synthesised."""
    minutes: float | None
    """Stretch or shrink the schedule so that the whole run takes this long."""
    steps: int | None
    """Or so that it has this many steps."""
    seed: int
    device: str
    precision: Precision
    jobs: int | None
    root: PathLike | None
    front_end: str | None


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    """The same, checked and with their defaults."""

    augment: PathLike | Sequence[PathLike] | None = None
    minutes: float | None = None
    steps: int | None = None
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
        return [self.augment] if isinstance(self.augment, str | os.PathLike) else list(self.augment or ())
