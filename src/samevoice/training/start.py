"""The model that a run starts from, and the folder that it may write to."""

from collections.abc import Iterable
from pathlib import Path

import torch

from samevoice.features import FILTERBANKS
from samevoice.models.families import ARCHITECTURES, FAMILIES, Network
from samevoice.models.model import Model
from samevoice.models.resolve import ModelChoice, resolve_networks
from samevoice.models.wavlm import Backbone, wavlm_network
from samevoice.nets import build, tensors_of
from samevoice.support.errors import InputError, UsageError
from samevoice.support.storage import check_output_folder
from samevoice.training.options import RunSettings
from samevoice.training.recipe import Recipe

_ARCHITECTURES = ARCHITECTURES | {"wavlm": wavlm_network(Backbone(), 512, 250, all_layers=True)}


def starting_model(model: ModelChoice, architecture: str | None, recipe: Recipe, options: RunSettings) -> Model:
    """What the caller names, or else what the recipe does, or else the default model."""
    if model and architecture:
        raise UsageError("Give --model to go on from a trained model, or --architecture to start afresh, not both.")
    network = architecture or (None if model or recipe.model else recipe.architecture)
    if network and recipe.anchoring:
        raise UsageError("This recipe improves a trained model: give a --model, not an architecture.")
    if network:
        return _untrained(network, options.front_end or recipe.front_end, options.seed)
    start, *others = resolve_networks(model or recipe.model, options.front_end, fresh_head=True)
    if others:
        raise UsageError("An ensemble cannot be trained as one: train each member, or `samevoice distill` it.")
    start.check_against_torch()
    return start


def _untrained(choice: str | Network, front_end: str | None, seed: int) -> Model:
    network = _ARCHITECTURES.get(choice) if isinstance(choice, str) else choice
    if network is None:
        raise UsageError(f"No architecture is called {choice}. Choose from: {', '.join(_ARCHITECTURES)}.")
    if network.family not in FAMILIES:
        raise InputError(f"The recipe's architecture cannot be built: the families are {', '.join(FAMILIES)}.")
    if front_end and front_end not in FILTERBANKS:
        raise UsageError(f"No front end is called {front_end}. Choose from: {', '.join(FILTERBANKS)}.")
    torch.manual_seed(seed)
    try:
        tensors = tensors_of(build(network.family, {**network.sizes, "dimensions": network.sizes["dimensions"]}))
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"The recipe's architecture cannot be built: {error!r}.") from error
    family = FAMILIES[network.family]
    front_end = family.front_ends[0] if family.is_transformer or not front_end else front_end
    return Model(f"an untrained {choice if isinstance(choice, str) else network.family}", network, front_end, tensors)


def check_folder(output: Path, models: Iterable[Model]) -> None:
    """Before any work is done, refuse an output that could not be written or would replace a model being read."""
    check_output_folder(output)
    if output.is_dir() and any(model.folder and output.samefile(model.folder) for model in models):
        raise UsageError(f"{output} holds a model that this run reads: choose another output folder.")
