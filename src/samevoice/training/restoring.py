"""Learning to ignore distortions also mutes some of what tells clean voices apart. Two steps bring that back."""

from dataclasses import replace

import numpy as np

from samevoice.models.batch_norm import folded_norm, shifting_norm
from samevoice.models.model import Model
from samevoice.scoring.whitening import whitener
from samevoice.support.arrays import Floats
from samevoice.training.recipe import Anchoring

_WHITENING_RIDGE = 1.0


def blended(trained: Model, start: Model, share: float) -> Model:
    """The average of the two networks' weights, with this share of the start's (Wortsman and others, 2022)."""
    tensors = {name: (1 - share) * tensor + share * start.tensors[name] for name, tensor in trained.tensors.items()}
    return replace(trained, tensors=tensors)


def can_restore(model: Model, settings: Anchoring | None) -> bool:
    return bool(settings and (settings.restoring or settings.whitening) and model.family.last_linear)


def restoring_map(now: Floats, before: Floats, settings: Anchoring) -> Floats:
    """The matrix that takes these files' unit vectors nearest to what they were, held near the identity."""
    (files, dimensions), strength = now.shape, settings.restoring
    prior = np.eye(dimensions) * max(files / dimensions, 1)
    back = np.linalg.solve(prior + strength * now.T @ now, prior + strength * now.T @ before)
    # Few files show few directions, and those are not to be taken for the loud ones.
    ridge = max(_WHITENING_RIDGE, (2 * dimensions / files) ** 2)
    matrix = whitener(before, power=settings.whitening, ridge=ridge) @ back.T
    return np.asarray(matrix * (ridge * np.square(before).mean()) ** settings.whitening, np.float32)


def followed_by(model: Model, matrix: Floats) -> Model:
    """The same network, with every output multiplied by the matrix."""
    linear, norm = model.family.last_linear, model.family.last_norm
    tensors, scale = dict(model.tensors), np.ones(model.dimensions, np.float32)
    if norm:
        scale, shift = folded_norm(tensors, norm)
        tensors |= shifting_norm(norm, matrix @ shift, affine=f"{norm}.weight" in tensors)
    for name in tensors.keys() & {f"{linear}.weight", f"{linear}.bias"}:
        tensors[name] = np.tensordot(matrix * scale, tensors[name], 1).astype(np.float32)
    return replace(model, tensors=tensors)
