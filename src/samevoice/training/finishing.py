"""The end of a run: what is worked out in closed form once gradient descent is over."""

import math
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from samevoice.models.model import Model, Tensors
from samevoice.training.anchoring import Anchors, AnchorSource
from samevoice.training.batches import CropDataset
from samevoice.training.learner import Learner
from samevoice.training.refitting import can_refit, refit
from samevoice.training.restoring import blended, can_restore, followed_by, restoring_map

_RESTORING_SHARE = 0.03  # of a time budget
_RESTORING_FILES = 1000
_BATCHES_A_STEP = 3  # that could be embedded in its time
_REFITTING_CROPS = 40_000


@dataclass(frozen=True)
class Finish:
    """Blends, restores and refits, as far as the recipe asks and the network allows."""

    start: Model
    learner: Learner
    crops: CropDataset
    source: AnchorSource
    anchors: Anchors | None
    budget_seconds: float

    @property
    def corrects(self) -> bool:
        """Blending and restoring serve audio unlike the held-out crops, so those have no say in them."""
        recipe = self.learner.recipe
        return bool(recipe.blend) or can_restore(self.start, recipe.anchoring)

    @property
    def is_wanted(self) -> bool:
        return self.corrects or can_refit(self.learner)

    def seconds(self, step_seconds: float) -> float:
        """How much of a time budget to leave for it."""
        recipe, seconds = self.learner.recipe, 0.0
        if can_restore(self.start, recipe.anchoring):
            seconds += _RESTORING_SHARE * self.budget_seconds
        if can_refit(self.learner):
            share = self.budget_seconds / (1 + _BATCHES_A_STEP / recipe.refit.crops)
            seconds += min(share, step_seconds * _REFITTING_CROPS / recipe.batch)
        return seconds

    def apply(self, tensors: Tensors, steps: int) -> None:
        """Leave the finished form of these tensors in the learner."""
        recipe = self.learner.recipe
        model = blended(replace(self.start, tensors=tensors, folder=None), self.start, recipe.blend)
        self.learner.load(self._restored(model).tensors)
        if can_refit(self.learner):
            count = min(math.ceil(recipe.refit.crops * steps), _REFITTING_CROPS // recipe.batch + 1)
            refit(self.learner, islice(self.crops.fresh(0, recipe.stages[-1].chunk_seconds), count))

    def _restored(self, model: Model) -> Model:
        anchors, settings = self.anchors, self.learner.recipe.anchoring
        if not (anchors and settings and can_restore(model, settings)):
            return model
        takes = anchors.takes.one_for_each_voice(_RESTORING_FILES)
        now = self.source.embed(takes, model, _RESTORING_SHARE * self.budget_seconds)
        before = anchors.vectors[np.searchsorted(anchors.takes.numbers, now.takes.numbers)]
        return followed_by(model, restoring_map(now.vectors, before, settings))
