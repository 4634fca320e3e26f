"""A network together with everything that turns a batch into its loss."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from samevoice.augment import Corpus
from samevoice.models.model import Model, Tensors
from samevoice.nets import build, tensors_of
from samevoice.nets.front_end import front_end
from samevoice.support.arrays import Floats
from samevoice.support.errors import InputError
from samevoice.training.acceleration import Forward, channels_last, replayed
from samevoice.training.anchoring import Anchors
from samevoice.training.batches import Batch
from samevoice.training.hardware import Hardware
from samevoice.training.objectives.anchor_loss import AnchorLoss
from samevoice.training.objectives.distillation import DistillationLoss, Teachers, outputs
from samevoice.training.objectives.losses import AamSoftmax
from samevoice.training.recipe import Masks, Recipe, Stage


class Learner(nn.Module):
    def __init__(
        self,
        start: Model,
        teachers: Sequence[Model],
        corpus: Corpus,
        anchors: Anchors | None,
        recipe: Recipe,
        host: Hardware,
    ) -> None:
        super().__init__()
        self.recipe, self.host = recipe, host
        self.front_end = front_end(start.front_end)
        self.network = channels_last(build(start.network.family, start.network.sizes, start.tensors))
        self._first_kernel = kernel = start.family.first_kernel or ""
        self._ignores_level = bool(kernel) and (recipe.ignore_level or _is_deaf_to_level(start.tensors[kernel]))
        self.classes = classes = len(corpus.names) * len(recipe.speeds)
        self.anchor = AnchorLoss(anchors, classes, recipe.anchoring) if recipe.anchoring and anchors else None
        self.speaker_loss = None
        if corpus.labelled and recipe.speaker_loss.weight:
            means = self.anchor.speaker_means if self.anchor else None
            self.speaker_loss = AamSoftmax(classes, start.dimensions, recipe.speaker_loss, means)
        self.distillation_loss = None
        if teachers:
            ensemble = channels_last(Teachers(teachers)).to(host.device)
            self.distillation_loss = DistillationLoss(
                start, ensemble, classes, recipe.speaker_loss.scale, recipe.teaching
            )
            self._teachers: Forward = ensemble.forward  # not a submodule, so no checkpoint carries it
        if not (self.anchor or self.speaker_loss or self.distillation_loss):
            raise InputError(
                "This recipe learns from speakers' labels, and the data has fewer than two speakers. Give a folder "
                "per speaker or a CSV with speaker_id and filepath; `--recipe robust` and `samevoice adapt` need none."
            )
        self._frozen = [_named_parts(self.network, stage.frozen) for stage in recipe.stages]
        self.to(host.device)

    def enter(self, index: int) -> None:
        """Freeze what this stage of the recipe freezes, and nothing else."""
        stage: Stage = self.recipe.stages[index]
        self.network.requires_grad_(True).train()
        for part in self._frozen[index]:
            part.requires_grad_(False).eval()
        for layer in self.network.modules():
            if stage.frozen_statistics and isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
                layer.eval()
        self._student = replayed(lambda features: outputs(self.network, features), self.network, self.host)

    def forward(self, batch: Batch, margin: float, progress: float) -> dict[str, Tensor]:
        """Each term of the loss, weighted."""
        with self.host.autocast():
            embedding, *blocks = self._student(_hidden(self._features(batch.samples), self.recipe.masks))
            if self.distillation_loss:
                targets, *target_blocks = self._teachers(batch.samples)
                block_error = (
                    self.distillation_loss.block_error(blocks, target_blocks)
                    if self.distillation_loss.to_blocks
                    else None
                )
        vectors = normalize(embedding.float())
        terms: dict[str, Tensor] = {}
        cosines = None
        if self.speaker_loss:
            cosines = self.speaker_loss.cosines(vectors)
            terms["speaker"] = self.recipe.speaker_loss.weight * self.speaker_loss(cosines, batch.classes, margin)
        if self.anchor:
            terms |= self.anchor(vectors, batch.takes)
        if self.distillation_loss:
            terms |= self.distillation_loss(vectors, targets, block_error, cosines, batch.classes, progress)
        return {name: values.mean() for name, values in terms.items()}

    @torch.no_grad()
    def embed(self, clips: Tensor) -> Floats:
        """Unit vectors of clips of one length, as the finished model would give them."""
        modes = {layer: layer.training for layer in self.network.modules()}
        self.network.eval()
        with self.host.autocast():
            parts = [
                self.network(self._features(part.to(self.host.device)))
                for part in torch.split(clips, self.recipe.batch)
            ]
        for layer, training in modes.items():
            layer.training = training
        return normalize(torch.cat(parts).float()).cpu().numpy()

    def tensors(self) -> Tensors:
        """The weights as they are shipped: a first layer whose taps each add up to zero cannot hear the level."""
        tensors = tensors_of(self.network)
        if self._ignores_level:
            tensors[self._first_kernel] -= tensors[self._first_kernel].mean(axis=1, keepdims=True)
        return tensors

    def load(self, tensors: Mapping[str, Floats]) -> None:
        self.network.load_state_dict({name: torch.tensor(each) for name, each in tensors.items()}, strict=False)

    def _features(self, samples: Tensor) -> Tensor:
        features: Tensor = self.front_end(samples)[0]
        return features - features.mean(2, keepdim=True) if self._ignores_level else features


def _is_deaf_to_level(kernel: Floats) -> bool:
    """Such a model stays so, whatever the recipe."""
    return bool(abs(kernel.mean(axis=1)).max() < 0.01 * kernel.std())


def _named_parts(network: nn.Module, patterns: Sequence[str]) -> list[nn.Module]:
    parts = []
    for pattern in patterns:
        if not (found := [part for name, part in network.named_modules() if name and fnmatchcase(name, pattern)]):
            names = ", ".join(name for name, _ in network.named_children())
            raise InputError(f"The recipe freezes {pattern}, but this network has no such part. It has: {names}.")
        parts += found
    return parts


def _hidden(features: Tensor, masks: Masks) -> Tensor:
    """[batch, frames, bins] with a random stretch of each axis set to the clip's mean. A waveform is left alone."""
    if features.ndim < 3 or not (masks.frames or masks.bins):
        return features
    batch, frames, bins = features.shape

    def stretch(size: int, widest: int) -> Tensor:
        widths, places = torch.rand(2, batch, 1, device=features.device)
        starts: Tensor = places * (size - widths * widest)
        ticks = torch.arange(size, device=features.device)
        return (ticks >= starts).logical_and(ticks < starts + widths * widest)

    hidden = stretch(frames, masks.frames).unsqueeze(2) | stretch(bins, masks.bins).unsqueeze(1)
    return torch.where(hidden, features.mean(1, keepdim=True), features)
