"""Learning to ignore distortions also mutes some of what tells clean voices apart. A linear map brings that back."""

from dataclasses import replace

import numpy as np

from samevoice.models.model import Model
from samevoice.scoring.whitening import whitener
from samevoice.support.arrays import Floats
from samevoice.training.recipe import Anchoring

_BATCH_NORM_EPS = 1e-5
_WHITENING_RIDGE = 1.0
_LAST_LAYERS = {  # the last linear layer, and the BatchNorm after it. WavLM's head ends in a ReLU.
    "campplus": ("xvector.dense.linear", "xvector.dense.nonlinear.batchnorm"),
    "ecapa": ("fc_emb", "bn_emb"),
    "resnet": ("seg_1", None),
    "eres2net": ("seg_1", None),
}


def can_restore(model: Model, settings: Anchoring | None) -> bool:
    return bool(settings and (settings.restoring or settings.whitening)) and model.network.family in _LAST_LAYERS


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
    linear, norm = _LAST_LAYERS[model.network.family]
    tensors, scale = dict(model.tensors), np.ones(model.dimensions, np.float32)
    if norm:
        scale = tensors.get(f"{norm}.weight", scale) / np.sqrt(tensors[f"{norm}.running_var"] + _BATCH_NORM_EPS)
        tensors[f"{norm}.running_var"] = np.full_like(scale, 1 - _BATCH_NORM_EPS)
        if f"{norm}.weight" in tensors:
            tensors |= {f"{norm}.weight": np.ones_like(scale), f"{norm}.bias": matrix @ tensors[f"{norm}.bias"]}
    for name in tensors.keys() & {f"{linear}.weight", f"{linear}.bias", f"{norm}.running_mean"}:
        tensors[name] = np.tensordot(matrix * scale, tensors[name], 1).astype(np.float32)
    return replace(model, tensors=tensors)
