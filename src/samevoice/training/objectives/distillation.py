"""Distillation: frozen teachers hear the student's crops, and the student matches what they make of them."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, normalize

from samevoice.models.model import Model
from samevoice.nets import build
from samevoice.nets.ecapa import Ecapa
from samevoice.nets.front_end import front_end
from samevoice.training.objectives.losses import cosine_distance, divergence, similarity_error
from samevoice.training.recipe import Teaching

_CENTRE_MEMORY = 0.9
_LEAST_TRUST = 0.1


def outputs(network: nn.Module, features: Tensor) -> list[Tensor]:
    """The embedding and then, for an ECAPA, its three blocks' outputs."""
    if isinstance(network, Ecapa):
        embedding, blocks = network.with_blocks(features)
        return [embedding, *blocks]
    return [network(features)]


class Teachers(nn.Module):
    """One model or an ensemble. The blocks are those of its first ECAPA."""

    def __init__(self, models: Sequence[Model]) -> None:
        super().__init__()
        self.front_ends = nn.ModuleList(front_end(model.front_end) for model in models)
        self.networks = nn.ModuleList(build(one.network.family, one.network.sizes, one.tensors) for one in models)
        self.dimensions = sum(model.dimensions for model in models)
        self.channels = next((_channels(model) for model in models if _channels(model)), 0)
        self.requires_grad_(False).eval()

    def forward(self, samples: Tensor) -> list[Tensor]:
        members = [outputs(net, front(samples)[0]) for front, net in zip(self.front_ends, self.networks, strict=True)]
        joined = normalize(torch.cat([normalize(embedding.float()) for embedding, *_ in members], 1))
        return [joined, *next((blocks for _, *blocks in members if blocks), [])]


def _channels(model: Model) -> int:
    return int(model.network.sizes.get(model.family.block_width, 512)) if model.family.block_width else 0


def term_weights(settings: Teaching, progress: float) -> dict[str, float]:
    """Dynamic weights move from the inner layers to the outputs, and have the fixed ones as their mean."""
    early, late = (2 * (1 - progress), 2 * progress) if settings.dynamic else (1.0, 1.0)
    return {
        "blocks": settings.blocks * early,
        "embedding": settings.embedding * (1 + early) / 2,
        "similarities": settings.similarities * (1 + late) / 2,
        "logits": settings.logits * late,
    }


def trust(teacher_logits: Tensor, classes: Tensor) -> Tensor:
    """Each clip's weight: the teacher's belief in its true speaker, scaled to a mean of one over the batch."""
    belief = teacher_logits.softmax(1).gather(1, classes.clamp(min=0).unsqueeze(1)).squeeze(1)
    belief = torch.where(classes < 0, 1.0, belief).clamp(min=_LEAST_TRUST)
    return belief / belief.mean()


class DistillationLoss(nn.Module):
    """The terms of the loss, with the projections from the student's sizes to the teachers'."""

    def __init__(self, student: Model, teachers: Teachers, classes: int, scale: float, settings: Teaching) -> None:
        super().__init__()
        self.settings, self.scale = settings, scale
        self.to_embedding = nn.Linear(student.dimensions, teachers.dimensions, bias=False)
        blocks = 3 if _channels(student) and teachers.channels and settings.blocks else 0
        self.to_blocks = nn.ModuleList(nn.Linear(_channels(student), teachers.channels) for _ in range(blocks))
        # A published model comes without its classifier, so its logits are cosines to its own running class means.
        self.centres = nn.Buffer(torch.zeros(classes, teachers.dimensions))

    def block_error(self, student_blocks: Sequence[Tensor], teacher_blocks: Sequence[Tensor]) -> Tensor:
        """Squared error as a share of the teacher's own energy. It is heavy enough to belong under autocast."""
        errors = []
        for project, student, teacher in zip(self.to_blocks, student_blocks, teacher_blocks, strict=True):
            if teacher.shape[2] != student.shape[2]:  # front ends differ by a few frames
                teacher = interpolate(teacher, student.shape[2])
            error = (project(student.mT) - teacher.mT).square().mean((1, 2), dtype=torch.float32)
            errors.append(error / teacher.square().mean(dtype=torch.float32).clamp(min=1e-6))
        return torch.stack(errors).mean(0)

    def forward(
        self,
        student: Tensor,
        teacher: Tensor,
        blocks: Tensor | None,
        cosines: Tensor | None,
        classes: Tensor,
        progress: float,
    ) -> dict[str, Tensor]:
        """`student` and `teacher` are unit vectors, and `cosines` the student's to each class, if there are labels."""
        terms = {
            "embedding": cosine_distance(self.to_embedding(student), teacher),
            "similarities": similarity_error(student, teacher),
        }
        if blocks is not None:
            terms["blocks"] = blocks
        clip_weights: Tensor | float = 1.0
        if cosines is not None:
            logits, softening = self.scale * teacher @ normalize(self.centres).T, self.settings.temperature
            terms["logits"] = softening**2 * divergence(self.scale * cosines / softening, logits / softening)
            if self.settings.dynamic:
                clip_weights = trust(logits, classes)
            self._remember(teacher, classes)
        weights = term_weights(self.settings, progress)
        return {name: weights[name] * clip_weights * values for name, values in terms.items()}

    def _remember(self, vectors: Tensor, classes: Tensor) -> None:
        members = (classes == torch.arange(len(self.centres), device=classes.device).unsqueeze(1)).float()
        self.centres.mul_(_CENTRE_MEMORY ** members.sum(1, keepdim=True)).addmm_(members, vectors)
