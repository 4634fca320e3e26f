"""A recipe: all that decides a training run besides its data, as TOML."""

from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from samevoice.augment import Distortions
from samevoice.augment.augmenter import Chance
from samevoice.models.families import Network
from samevoice.support.errors import InputError, UsageError
from samevoice.support.storage import PathLike
from samevoice.support.text import read_text

RECIPES = Path(__file__).parent / "recipes"

Weight = Annotated[float, Meta(ge=0, le=1000)]
Positive = Annotated[float, Meta(gt=0, le=1e6)]


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    pass


class Stage(_Table, frozen=True):
    epochs: Positive
    learning_rate: Annotated[float, Meta(gt=0, le=1)]
    margin: Chance = 0.2
    chunk_seconds: Annotated[float, Meta(ge=0.25, le=30)] = 2.0
    frozen: tuple[str, ...] = ()
    """Parts of the network that stay as they are, by name; * is a wildcard."""
    frozen_statistics: bool = False
    """Whether BatchNorm keeps its means and variances."""
    warm_up: Chance = 0.05
    """The share of the stage over which the learning rate rises. It then falls to zero."""
    margin_warm_up: Chance = 0.0


class SpeakerLoss(_Table, frozen=True):
    weight: Weight = 1.0
    scale: Positive = 30.0
    sub_centres: Annotated[int, Meta(ge=1, le=16)] = 1


class Anchoring(_Table, frozen=True):
    """For a distorted crop, the network should give what the starting model gives for the whole file."""

    cosine: Weight = 1.0
    neighbours: Weight = 0.0
    temperature: Positive = 0.1
    pairs: Weight = 0.0
    """Holds the cosine of two crops to that of their anchors, even when they are in one scene."""
    speaker_pull: Weight = 0.0
    """How far a labelled file's anchor moves towards its speaker's mean."""
    centring: Chance = 0.0
    """The share of the anchors' common mean that is taken away."""
    restoring: Weight = 0.0
    """How firmly the last layer is corrected at the end, so that undistorted files get their anchors back."""
    whitening: Annotated[float, Meta(ge=0, le=0.5)] = 0.0
    """The power by which that correction also evens out the anchors' directions; 0.5 would do so fully."""


class Teaching(_Table, frozen=True):
    embedding: Weight = 2.0
    similarities: Weight = 50.0
    logits: Weight = 1.0
    blocks: Weight = 1.0
    temperature: Positive = 4.0
    dynamic: bool = False


class Refit(_Table, frozen=True):
    """An ECAPA's last layer, or a new WavLM head, is solved afresh at the end. It is kept if it checks better."""

    crops: Weight = 0.0
    """How many it is solved from, for each one trained on."""
    ridge: Positive = 0.3
    """As a share of the mean variance within a speaker."""


class Speed(_Table, frozen=True):
    """A voice at another speed counts as another speaker."""

    chance: Chance = 0.0
    factors: Annotated[tuple[Annotated[float, Meta(ge=0.5, le=2)], ...], Meta(min_length=1)] = (0.9, 1.1)


class Masks(_Table, frozen=True):
    """The widest stretch of each axis that is hidden from the network, as in SpecAugment."""

    bins: Annotated[int, Meta(ge=0, le=80)] = 0
    frames: Annotated[int, Meta(ge=0)] = 0


class SelfTraining(_Table, frozen=True):
    rounds: Annotated[int, Meta(ge=1, le=100)] = 3
    sure_share: tuple[Chance, Chance] = (0.7, 0.9)
    """The share of the clustered files that is trained on, in the first round and in the last."""
    fewest_files: Annotated[int, Meta(ge=2)] = 3


class Recipe(_Table, frozen=True):
    stages: Annotated[tuple[Stage, ...], Meta(min_length=1)]
    model: str | None = None
    """The model to start from. It takes precedence over `architecture`."""
    architecture: str | Network | None = None
    front_end: str | None = None
    batch: Annotated[int, Meta(ge=2, le=1 << 16)] = 64
    """Crops in a step, for each process."""
    repeats: Annotated[int, Meta(ge=1, le=100)] = 1
    """How often each batch is used, for a GPU that outruns the cores which distort its crops."""
    crops_per_scene: Annotated[int, Meta(ge=1, le=1 << 16)] = 1
    """How many crops in a row get the same room, noise and channel."""
    weight_decay: Weight = 0.0
    balance: Chance = 0.0
    """0 draws every file equally often, and 1 every speaker."""
    held_out: Annotated[float, Meta(ge=0, le=0.5)] = 0.1
    checks: Annotated[int, Meta(ge=1, le=1000)] = 4
    ignore_level: bool = False
    """Whether an ECAPA hears only the shape of each frame's spectrum. `log-mel` otherwise passes loudness on."""
    blend: Chance = 0.0
    """The share of the starting weights in the finished network."""
    refit: Refit = Refit()
    speaker_loss: SpeakerLoss = SpeakerLoss()
    anchoring: Anchoring | None = None
    teaching: Teaching = Teaching()
    adaptation: SelfTraining = SelfTraining()
    speed: Speed = Speed()
    distortions: Distortions = Distortions()
    masks: Masks = Masks()

    @property
    def speeds(self) -> tuple[float, ...]:
        return (1.0, *self.speed.factors) if self.speed.chance else (1.0,)


RecipeChoice = Recipe | PathLike


def recipe_names() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("*.toml"))


def read_recipe(choice: RecipeChoice) -> Recipe:
    """A recipe by its name or from a TOML file, in which `extends = "NAME"` fills in whatever is not given."""
    if isinstance(choice, Recipe):
        return choice
    try:
        return msgspec.convert(_fields(choice), Recipe)
    except msgspec.DecodeError as error:
        raise InputError(f"{choice} is not a usable recipe: {error}.") from error


def _fields(choice: PathLike) -> dict[str, Any]:
    path = RECIPES / f"{choice}.toml" if choice in recipe_names() else Path(choice)
    if not path.is_file():
        raise UsageError(f"{choice} is neither a file nor a recipe's name. The names are: {', '.join(recipe_names())}.")
    fields: dict[str, Any] = msgspec.toml.decode(read_text(path))
    if (parent := fields.pop("extends", None)) is None:
        return fields
    if parent not in recipe_names():
        raise InputError(f"{choice} extends {parent}, which is none of: {', '.join(recipe_names())}.")
    inherited = _fields(parent)
    if "architecture" in fields:
        inherited.pop("model", None)
    for name, value in fields.items():
        both_tables = isinstance(value, dict) and isinstance(inherited.get(name), dict)
        inherited[name] = inherited[name] | value if both_tables else value
    return inherited
