"""Reduced precision on probation: it is compared with float32 on a model's first real clips."""

import threading
from collections.abc import Callable, Sequence

import msgspec
import numpy as np

from samevoice.runtime.engine import Engine
from samevoice.support.arrays import SAMPLE_RATE, Floats, unit
from samevoice.support.derived import keep, recall
from samevoice.support.progress import log

TRIAL_CLIPS = 8
# One minus the cosine. The worst of thousands of clips is about five times the mean, and must stay under 0.005.
MEAN_ERROR_LIMIT = 0.001
WORST_ERROR_LIMIT = 0.003


class _Record(msgspec.Struct):
    """Kept between runs, so that a model is tried once and all its vectors are made the same way."""

    failed: int = 0  # candidates that fell short
    errors: list[float] = []  # of the present candidate


class CheckedEngine:
    """The first of the candidates that agrees with the exact engine, or else that engine."""

    def __init__(self, candidates: Sequence[Callable[[], Engine]], exact: Callable[[], Engine], key: str) -> None:
        self.recipe = "auto"
        self._makers, self._key = [*candidates, exact], f"trial {key}"
        self._record = msgspec.json.decode(recall(self._key) or b"{}", type=_Record)
        self._lock = threading.Lock()
        self.engine = self._makers[self._record.failed]()
        self._exact: Engine | None = None

    @property
    def batch(self) -> int:
        return self.engine.batch

    def __call__(self, clips: Sequence[Floats]) -> Floats:
        if self._on_trial():
            with self._lock:
                while self._on_trial() and not self._passes(clips[: TRIAL_CLIPS - len(self._record.errors) // 2]):
                    log.info("%s is not accurate enough for this model, so a slower way is used.", self.engine.recipe)
                    self.engine = self._makers[self._record.failed + 1]()
                    self._record = _Record(self._record.failed + 1)
                keep(self._key, msgspec.json.encode(self._record))
                if not self._on_trial():
                    self._exact = None
        return self.engine(clips)

    def _on_trial(self) -> bool:
        return self._record.failed < len(self._makers) - 1 and len(self._record.errors) < 2 * TRIAL_CLIPS

    def _passes(self, clips: Sequence[Floats]) -> bool:
        self._exact = self._exact or self._makers[-1]()
        trials = [trial for clip in clips for trial in (clip[: 5 * SAMPLE_RATE], _roughened(clip))]
        errors = (
            self._record.errors + (1 - (unit(self.engine(trials)) * unit(self._exact(trials))).sum(axis=1)).tolist()
        )
        if not (np.max(errors) < WORST_ERROR_LIMIT and np.sum(errors) < MEAN_ERROR_LIMIT * 2 * TRIAL_CLIPS):
            return False
        self._record.errors = errors
        return True


def _roughened(clip: Floats) -> Floats:
    """Errors are largest on short, noisy clips, and a user's first clips may be neither."""
    start = max(0, len(clip) // 2 - SAMPLE_RATE)
    middle = clip[start : start + 2 * SAMPLE_RATE]
    return middle + np.random.default_rng(0).normal(0, 0.3 * middle.std(), len(middle)).astype(np.float32)
