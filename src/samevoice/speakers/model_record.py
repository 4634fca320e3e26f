"""What a file of voiceprints remembers of the model that made them."""

from pathlib import Path
from typing import Unpack

import msgspec

from samevoice.embedding import Embedder, EmbedderChoice, LoadOptions, load
from samevoice.models.resolve import FRONT_END_CHOICES, resolve
from samevoice.support.errors import ModelError


class ModelRecord(msgspec.Struct, frozen=True):
    identity: str
    sources: list[str]
    front_ends: list[str]
    weights: list[float]

    @classmethod
    def of(cls, embedder: Embedder) -> "ModelRecord":
        sources, front_ends = [m.source for m in embedder.models], [m.front_end for m in embedder.models]
        return cls(embedder.identity, sources, front_ends, list(embedder.settings.weights))

    @property
    def name(self) -> str:
        return " + ".join(self.sources)

    def load(self, **options: Unpack[LoadOptions]) -> Embedder:
        """The model, from where it was. `options` are those of `load`; the front ends and weights are remembered."""
        try:
            models = [
                resolve(source, front_end if front_end in FRONT_END_CHOICES else None)[0]
                for source, front_end in zip(self.sources, self.front_ends, strict=True)
            ]
        except ModelError as error:
            raise ModelError(f"The voiceprints need {self.name}; give --model if it has moved. {error}") from error
        options["front_end"], options["weights"] = None, self.weights
        return load(models, **options)

    def check(self, other: "ModelRecord", holder: Path) -> None:
        """Raise ModelError unless the other model's vectors can be compared with those in `holder`."""
        if other.identity != self.identity:
            changed = "it has changed since" if other.name == self.name else f"{other.name} is another model"
            raise ModelError(
                f"{holder} holds voiceprints made by {self.name}, and {changed}. "
                "Use the model that made them, or start again from the recordings in another place."
            )


def embedder_for(
    holder: Path, stored: ModelRecord | None, given: EmbedderChoice, **options: Unpack[LoadOptions]
) -> Embedder:
    """The given model, or else the one that `holder` remembers. Raises ModelError if they have other weights."""
    if isinstance(given, Embedder):
        embedder = given
    else:
        embedder = stored.load(**options) if stored and not given else load(given, **options)
    if stored:
        stored.check(ModelRecord.of(embedder), holder)
    return embedder
