"""The speaker loss, and the comparisons that other terms share. Each gives one value for each clip."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, kl_div, normalize

from samevoice.training.recipe import SpeakerLoss


class AamSoftmax(nn.Module):
    """Additive angular margin softmax in which a class is as near as its nearest sub-centre (Deng and others, 2020)."""

    def __init__(self, classes: int, dimensions: int, settings: SpeakerLoss, means: Tensor | None = None) -> None:
        """With the classes' `means` under a trained model, the first steps do not pull that model apart."""
        super().__init__()
        self.scale = settings.scale
        centres = normalize(torch.randn(settings.sub_centres, classes, dimensions), dim=2)
        self.centres = nn.Parameter(centres if means is None else means + 0.1 * centres)

    def cosines(self, unit_vectors: Tensor) -> Tensor:
        return (unit_vectors @ normalize(self.centres, dim=2).mT).amax(0)

    def forward(self, cosines: Tensor, classes: Tensor, margin: float) -> Tensor:
        """Clips of an unknown class, -1, cost nothing."""
        places = classes.clamp(min=0).unsqueeze(1)
        own = cosines.gather(1, places)
        widened = own * math.cos(margin) - (1 - own.square()).clamp(min=1e-7).sqrt() * math.sin(margin)
        # Past half a turn the cosine would rise again, and reward the worst clips for getting worse.
        widened = torch.where(own > -math.cos(margin), widened, own + math.cos(margin) - 1)
        return cross_entropy(
            self.scale * cosines.scatter(1, places, widened), classes, reduction="none", ignore_index=-1
        )


def cosine_distance(first: Tensor, second: Tensor) -> Tensor:
    return 1 - torch.cosine_similarity(first, second)


def similarity_error(unit_vectors: Tensor, wanted: Tensor) -> Tensor:
    """The mean squared error of a clip's cosines to the batch (Tung and Mori, 2019)."""
    return (unit_vectors @ unit_vectors.T - wanted @ wanted.T).square().mean(1)


def divergence(logits: Tensor, wanted_logits: Tensor) -> Tensor:
    """Kullback-Leibler, from the wanted distribution."""
    return kl_div(logits.log_softmax(1), wanted_logits.log_softmax(1), reduction="none", log_target=True).sum(1)
