"""An ECAPA's last layer solved outright, as a linear discriminant of the pooled statistics.

Gradient descent fits that layer to the few voices that it hears. The closed form carries over better to new ones.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

from samevoice.nets.ecapa import Ecapa
from samevoice.training.batches import Batch
from samevoice.training.learner import Learner

_FLATTENING = 0.25  # keeps the first few directions, such as pitch, from deciding every cosine


def can_refit(learner: Learner) -> bool:
    network = learner.network
    wanted = learner.recipe.refit.crops and isinstance(network, Ecapa)
    return bool(wanted and learner.speaker_loss and learner.classes > network.get_parameter("fc_emb.bias").numel())


@torch.no_grad()
def refit(learner: Learner, batches: Iterable[Batch]) -> None:
    network = learner.network
    assert isinstance(network, Ecapa)
    dimensions, width = network.fc_emb.weight.shape
    device = learner.host.device
    sums = torch.zeros(learner.classes, width, dtype=torch.float64, device=device)
    counts, scatter = sums.new_zeros(learner.classes), sums.new_zeros(width, width)
    captured: list[Tensor] = []
    with network.bn_pool.register_forward_hook(lambda layer, inputs, output: captured.append(output)):
        for batch in batches:
            learner.embed(batch.samples)
            known = batch.classes >= 0
            pooled, classes = captured.pop()[known].double(), batch.classes[known]
            sums.index_add_(0, classes, pooled)
            counts += torch.bincount(classes, minlength=len(counts))
            scatter += pooled.T @ pooled
    if counts.sum() < 2 * counts.count_nonzero() or counts.count_nonzero() <= dimensions:
        return
    mean, directions = discriminant(sums.cpu(), counts.cpu(), scatter.cpu(), dimensions, learner.recipe.refit.ridge)
    network.fc_emb.weight.copy_(directions)
    network.fc_emb.bias.copy_(-directions @ mean)
    network.bn_emb.reset_parameters()


def discriminant(sums: Tensor, counts: Tensor, scatter: Tensor, dimensions: int, ridge: float) -> tuple[Tensor, Tensor]:
    """The mean, and a row for each of the directions in which classes differ most against their own spread."""
    total = counts.sum()
    mean, explained = sums.sum(0) / total, sums.T @ (sums / counts.clamp(min=1).unsqueeze(1))
    within, between = (scatter - explained) / total, explained / total - mean.outer(mean)
    within.diagonal().add_(ridge * within.diagonal().mean())
    whitener = torch.linalg.inv(torch.linalg.cholesky(within))
    ratios, axes = torch.linalg.eigh(whitener @ between @ whitener.T)
    return mean, (axes / (1 + ratios) ** _FLATTENING)[:, -dimensions:].T @ whitener
