"""Fine-tuning without labels: a distorted crop should get the vector that the whole file had at the start."""

import numpy as np
import torch
from torch import Tensor, nn

from samevoice.augment.corpus import UNKNOWN
from samevoice.scoring.groups import group_sums, sample_rows
from samevoice.support.arrays import unit
from samevoice.training.anchoring import Anchors
from samevoice.training.objectives.losses import cosine_distance, divergence, similarity_error
from samevoice.training.recipe import Anchoring

_MOST_NEIGHBOURS = 4096


class AnchorLoss(nn.Module):
    def __init__(self, anchors: Anchors, classes: int, settings: Anchoring) -> None:
        super().__init__()
        self.settings, vectors = settings, anchors.vectors
        if len(vectors) > 1:
            vectors = unit(vectors - settings.centring * vectors.mean(axis=0))
        groups = anchors.takes.voices - UNKNOWN  # the first group has the files without a label
        means = np.pad(unit(group_sums(vectors, groups)), [(0, classes - groups.max()), (0, 0)])
        means[0] = 0
        self.speaker_means = torch.from_numpy(means[1:])
        pulled = unit(vectors + settings.speaker_pull * means[groups])
        self.anchors = nn.Buffer(torch.from_numpy(pulled), persistent=False)
        self.sample = nn.Buffer(self.anchors[sample_rows(len(pulled), _MOST_NEIGHBOURS)], persistent=False)

    def forward(self, unit_vectors: Tensor, takes: Tensor) -> dict[str, Tensor]:
        """The cosine alone would draw hard clips towards the average voice; their neighbours hold them apart."""
        settings, own = self.settings, self.anchors[takes]
        others = torch.cat([own, self.sample]).T / settings.temperature
        terms = {
            "anchor": settings.cosine * cosine_distance(unit_vectors, own),
            "neighbours": settings.neighbours * divergence(unit_vectors @ others, own @ others),
        }
        if settings.pairs:
            terms["pairs"] = settings.pairs * similarity_error(unit_vectors, own)
        return terms
