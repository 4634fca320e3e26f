"""Fine-tuning without labels: a distorted crop should get the vector that the whole file had at the start."""

import time
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from samevoice.augment import Corpus
from samevoice.augment.corpus import UNKNOWN
from samevoice.embedding import Embedder
from samevoice.ranking.graph import group_sums
from samevoice.support.arrays import Floats, Ints, unit
from samevoice.support.errors import InputError
from samevoice.support.progress import displayed, progress
from samevoice.training.losses import cosine_distance, divergence
from samevoice.training.recipe import Anchoring

_FILES_AT_ONCE = 64  # for each worker, between looks at the clock
_MOST_NEIGHBOURS = 4096


@dataclass(frozen=True, eq=False)
class Anchors:
    """The starting model's vectors for some rows of a corpus."""

    rows: Ints
    vectors: Floats
    skipped: dict[str, str]


def find_anchors(corpus: Corpus, embedder: Embedder, seconds: float, seed: int) -> Anchors:
    """Embed the files in random order, until all are done or the time is up. A short run needs only some of them."""
    deadline = time.monotonic() + seconds
    order = np.random.default_rng(seed).permutation(len(corpus.paths))
    rows, vectors = [], []
    skipped: dict[str, str] = {}
    with progress("Embedding", len(order)) as advance, displayed(None):
        for part in np.array_split(order, 1 + len(order) // (_FILES_AT_ONCE * embedder.jobs)):
            embeddings = embedder.embed([corpus.paths[row] for row in part])
            rows.append(part[embeddings.usable])
            vectors.append(embeddings.vectors[embeddings.usable])
            skipped |= embeddings.skipped
            advance(len(part))
            if time.monotonic() > deadline and any(map(len, rows)):
                break
    if not any(map(len, rows)):
        raise InputError("None of the files can be used. For one, {}: {}.".format(*next(iter(skipped.items()))))
    return Anchors(np.concatenate(rows), np.concatenate(vectors), skipped)


class Anchor(nn.Module):
    def __init__(self, vectors: Floats, speakers: Ints, settings: Anchoring) -> None:
        super().__init__()
        self.settings = settings
        if len(vectors) > 1:
            vectors = unit(vectors - settings.centring * vectors.mean(axis=0))
        groups = speakers - UNKNOWN  # the first group has the files without a label
        means = unit(group_sums(vectors, groups))
        means[0] = 0
        self.speaker_means = torch.from_numpy(means[1:])
        anchors = unit(vectors + settings.speaker_pull * means[groups])
        self.anchors = nn.Buffer(torch.from_numpy(anchors), persistent=False)

    def forward(self, unit_vectors: Tensor, files: Tensor) -> dict[str, Tensor]:
        """The cosine alone would draw hard clips towards the average voice; their neighbours hold them apart."""
        settings, own = self.settings, self.anchors[files]
        others = torch.cat([own, self.anchors[:_MOST_NEIGHBOURS]]).T / settings.temperature
        return {
            "anchor": settings.cosine * cosine_distance(unit_vectors, own),
            "neighbours": settings.neighbours * divergence(unit_vectors @ others, own @ others),
        }
