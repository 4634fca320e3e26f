"""Other people's model files: which network they hold, and its tensors under our names."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from samevoice.features import FRONT_ENDS
from samevoice.models.catalog import CATALOG
from samevoice.models.checkpoint import read_checkpoint
from samevoice.models.families import FAMILIES, Family, Network
from samevoice.models.mlx_layout import from_mlx, is_mlx
from samevoice.models.model import Model, Tensors
from samevoice.models.wavlm import read_wavlm
from samevoice.support.errors import ModelError, UsageError
from samevoice.support.storage import file_sha256
from samevoice.support.text import read_text

_METADATA_KEY = "samevoice"
_SECTIONS = ("state_dict", "model_state_dict", "model")
_WRAPPERS = ("module.", "resnet.")
_TRAINING_HEADS = ("projection.", "classifier.")


def read_model(
    path: Path, source: str, front_end: str | None, *, norm_first: bool = False, fresh_head: bool = False
) -> Model:
    """The model in a checkpoint or safetensors file. Its tensors and any config beside it say what it is."""
    tensors = read_tensors(path)
    if described := _own_description(path):
        return Model(source, *described, tensors)
    if is_mlx(tensors):
        tensors = from_mlx(tensors)
    name = next((name for name, family in FAMILIES.items() if family.recognises(tensors)), None)
    if name is None:
        found = f"its first tensor is {next(iter(tensors))}" if tensors else "it holds no tensors"
        known = ", ".join(f"{family.signature} ({name})" for name, family in FAMILIES.items())
        raise ModelError(f"{path} is not a speaker model that samevoice knows: {found}, and it has none of {known}.")
    family = FAMILIES[name]
    if family.is_transformer:
        return read_wavlm(path, source, tensors, norm_first=norm_first, fresh_head=fresh_head)
    for tensor in family.widths.values():
        if tensor not in tensors or not tensors[tensor].ndim:
            raise ModelError(f"{path} does not fit the {name} network: tensor {tensor} is missing.")
    if source not in CATALOG:
        front_end = _published_front_end(path) or front_end
    return Model(source, Network(name, family.sizes_of(tensors)), front_end or _front_end_of(path, family), tensors)


def read_tensors(path: Path) -> Tensors:
    """A file's tensors in float32, without wrappers' prefixes, batch counters or a training head."""
    read: Callable[[Path], Mapping[str, NDArray[Any]]] = (
        _read_safetensors if path.suffix == ".safetensors" else lambda path: read_checkpoint(path, _SECTIONS)
    )
    tensors = {}
    for name, tensor in read(path).items():
        for wrapper in _WRAPPERS:
            name = name.removeprefix(wrapper)
        if not name.endswith("num_batches_tracked") and not name.startswith(_TRAINING_HEADS):
            tensors[name] = np.asarray(tensor, np.float32)
    return tensors


def _read_safetensors(path: Path) -> Mapping[str, NDArray[Any]]:
    try:
        return safetensors.numpy.load_file(path)
    except (safetensors.SafetensorError, TypeError) as error:
        raise ModelError(f"{path} is not a usable safetensors file: {error}.") from error


def description(model: Model) -> dict[str, str]:
    """Metadata for a safetensors file, which may be parted from its bundle: tensors show no stride or front end."""
    return {_METADATA_KEY: msgspec.json.encode([model.network, model.front_end]).decode()}


def _own_description(path: Path) -> tuple[Network, str] | None:
    if path.suffix != ".safetensors":
        return None
    with safetensors.safe_open(path, "np") as file:
        text = (file.metadata() or {}).get(_METADATA_KEY)
    try:
        described = msgspec.json.decode(text or "null", type=tuple[Network, str] | None)
    except msgspec.DecodeError as error:
        raise ModelError(f"{path} is damaged: {error}.") from error
    if described:
        check_description(path, *described)
    return described


def check_description(path: Path, network: Network, front_end: str) -> None:
    if network.family not in FAMILIES:
        raise ModelError(f"{path} names a network that cannot be built, {network.family}.")
    if front_end not in FRONT_ENDS:
        raise ModelError(f"{path} names an unknown front end, {front_end}.")
    if not isinstance(network.sizes.get("dimensions"), int):
        raise ModelError(f"{path} is damaged: the network's sizes have no dimensions.")


def _published_front_end(path: Path) -> str | None:
    checksum = file_sha256(path)
    return next((entry.front_end for entry in CATALOG.values() if entry.sha256 == checksum), None)


def _front_end_of(path: Path, family: Family) -> str:
    """WeSpeaker's config has `model_args`; 3D-Speaker's names its own package, or ModelScope's task."""
    if len(family.front_ends) == 1:
        return family.front_ends[0]
    configs = map(path.with_name, ("config.yaml", "configuration.json"))
    text = "".join(read_text(config) for config in configs if config.is_file())
    if "model_args" in text:
        return "wespeaker"
    if "speakerlab" in text or "speaker-verification" in text:
        return "3d-speaker"
    choices = " or ".join(f"--front-end {name}" for name in family.front_ends)
    raise UsageError(
        f"{path} holds a network that is trained with several front ends, and its tensors do not say which. "
        f"Pass {choices}, after the toolkit that trained it."
    )
