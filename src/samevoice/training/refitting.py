"""A network's head solved outright, as a linear discriminant of the pooled statistics.

Gradient descent fits a head to the few voices that it hears. The closed form carries over better to new ones.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from samevoice.nets.ecapa import Ecapa
from samevoice.training.batches import Batch
from samevoice.training.learner import Learner

_FLATTENING = 0.25  # keeps the first few directions, such as pitch, from deciding every cosine
_WAVLM_DIRECTIONS = 64  # a run short enough to need this shows no more of them
_ABOVE_RELU = 8  # in deviations within a speaker


class _Head(NamedTuple):
    pooling: nn.Module
    width: int
    directions: int
    write: Callable[[Tensor, Tensor], None]
    """Takes the weights and the bias of a linear map."""


def can_refit(learner: Learner) -> bool:
    head = _head(learner)
    return bool(head and learner.recipe.refit.crops and learner.speaker_loss and learner.classes > head.directions)


@torch.no_grad()
def refit(learner: Learner, batches: Iterable[Batch]) -> None:
    head = _head(learner)
    assert head
    captured: list[Tensor] = []
    sums = torch.zeros(learner.classes, head.width, dtype=torch.float64, device=learner.host.device)
    counts, scatter = sums.new_zeros(learner.classes), sums.new_zeros(head.width, head.width)
    with head.pooling.register_forward_hook(lambda layer, inputs, output: captured.append(output.flatten(1))):
        for batch in batches:
            learner.embed(batch.samples)
            known = batch.classes >= 0
            pooled, classes = captured.pop()[known].double(), batch.classes[known]
            sums.index_add_(0, classes, pooled)
            counts += torch.bincount(classes, minlength=len(counts))
            scatter += pooled.T @ pooled
    if counts.sum() < 2 * counts.count_nonzero() or counts.count_nonzero() <= head.directions:
        return
    ridge = learner.recipe.refit.ridge
    mean, directions = discriminant(sums.cpu(), counts.cpu(), scatter.cpu(), head.directions, ridge)
    head.write(directions, -directions @ mean)


def _head(learner: Learner) -> _Head | None:
    """A published WavLM head is left as it is, and a new one unless held-out speakers can judge the result."""
    network: Any = learner.network
    if isinstance(network, Ecapa):
        directions, width = network.fc_emb.weight.shape
        return _Head(network.bn_pool, width, directions, partial(_write_ecapa, network))
    if getattr(network, "layer_mix", None) and not network.top_layers.norm_first and learner.recipe.held_out:
        top = network.top_layers
        directions = min(_WAVLM_DIRECTIONS, top.affine1.out_channels, top.affine2.out_channels)
        return _Head(network.layer_mix, top.affine1.in_channels, directions, partial(_write_top_layers, top))
    return None


def _write_ecapa(network: Ecapa, weights: Tensor, bias: Tensor) -> None:
    network.fc_emb.weight.copy_(weights)
    network.fc_emb.bias.copy_(bias)
    network.bn_emb.reset_parameters()


def _write_top_layers(top: Any, weights: Tensor, bias: Tensor) -> None:
    """The second layer passes the first one on. Each is lifted clear of its ReLU, and lowered again by its norm."""
    for affine, norm in ((top.affine1, top.batchnorm1), (top.affine2, top.batchnorm2)):
        affine.weight.zero_()
        affine.bias.fill_(_ABOVE_RELU)
        norm.running_mean.fill_(_ABOVE_RELU)
        norm.running_var.fill_(1)
    top.affine1.weight[: len(weights), :, 0] = weights
    top.affine1.bias[: len(bias)] += bias.to(top.affine1.bias)
    top.affine2.weight[..., 0].fill_diagonal_(1)


def discriminant(sums: Tensor, counts: Tensor, scatter: Tensor, dimensions: int, ridge: float) -> tuple[Tensor, Tensor]:
    """The mean, and a row for each of the directions in which classes differ most against their own spread."""
    total = counts.sum()
    mean, explained = sums.sum(0) / total, sums.T @ (sums / counts.clamp(min=1).unsqueeze(1))
    within, between = (scatter - explained) / total, explained / total - mean.outer(mean)
    within.diagonal().add_(ridge * within.diagonal().mean())
    whitener = torch.linalg.inv(torch.linalg.cholesky(within))
    ratios, axes = torch.linalg.eigh(whitener @ between @ whitener.T)
    return mean, (axes / (1 + ratios) ** _FLATTENING)[:, -dimensions:].T @ whitener
