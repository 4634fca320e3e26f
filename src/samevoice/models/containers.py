"""Other people's model files: which network they hold, and its tensors under our names."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from samevoice.features import FRONT_ENDS
from samevoice.models.catalog import CATALOG
from samevoice.models.checkpoint import read_checkpoint
from samevoice.models.mlx_layout import from_mlx, is_mlx
from samevoice.models.model import Model, Network, Tensors
from samevoice.models.wavlm import is_wavlm, read_wavlm
from samevoice.support.errors import ModelError, UsageError
from samevoice.support.storage import file_sha256
from samevoice.support.text import read_text

_METADATA_KEY = "samevoice"
_SECTIONS = ("state_dict", "model_state_dict", "model")
_WRAPPERS = ("module.", "resnet.")
_TRAINING_HEADS = ("projection.", "classifier.")


@dataclass(frozen=True)
class _Family:
    name: str
    signature: str  # a tensor that no family further up has
    sizes: Mapping[str, str]  # each size is the first axis of this tensor
    front_end: str | None


_FAMILIES = (
    _Family("campplus", "head.conv1.weight", {"dimensions": "xvector.dense.linear.weight"}, None),
    _Family(
        "ecapa",
        "input_tdnn.conv.weight",
        {"channels": "input_tdnn.conv.weight", "dimensions": "fc_emb.weight"},
        "log-mel",
    ),
    _Family("eres2net", "layer1.0.convs.0.weight", {"dimensions": "seg_1.weight"}, "3d-speaker"),
    _Family("resnet", "layer1.0.conv1.weight", {"dimensions": "seg_1.weight"}, "wespeaker"),
)


def read_model(
    path: Path, source: str, front_end: str | None, *, norm_first: bool = False, fresh_head: bool = False
) -> Model:
    """The model in a checkpoint or safetensors file. Its tensors and any config beside it say what it is."""
    tensors = read_tensors(path)
    if described := _own_description(path):
        return Model(source, *described, tensors)
    if is_wavlm(tensors):
        return read_wavlm(path, source, tensors, norm_first=norm_first, fresh_head=fresh_head)
    if is_mlx(tensors):
        tensors = from_mlx(tensors)
    family = next((family for family in _FAMILIES if family.signature in tensors), None)
    if family is None:
        found = f"its first tensor is {next(iter(tensors))}" if tensors else "it holds no tensors"
        known = ", ".join(f"{family.signature} ({family.name})" for family in _FAMILIES)
        raise ModelError(f"{path} is not a speaker model that samevoice knows: {found}, and it has none of {known}.")
    for name in family.sizes.values():
        if name not in tensors or not tensors[name].ndim:
            raise ModelError(f"{path} does not fit the {family.name} network: tensor {name} is missing.")
    front_end = _published_front_end(path) or front_end or family.front_end or _front_end_of_config(path.parent)
    if front_end is None:
        raise UsageError(
            f"{path} is a CAM++, which is trained with either of two front ends, and its tensors do not say which. "
            "Pass --front-end 3d-speaker or --front-end wespeaker, after the toolkit that trained it."
        )
    sizes = {size: len(tensors[name]) for size, name in family.sizes.items()}
    return Model(source, Network(family.name, sizes), front_end, tensors)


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
    if front_end not in FRONT_ENDS:
        raise ModelError(f"{path} names an unknown front end, {front_end}.")
    if not isinstance(network.sizes.get("dimensions"), int):
        raise ModelError(f"{path} is damaged: the network's sizes have no dimensions.")


def _published_front_end(path: Path) -> str | None:
    checksum = file_sha256(path)
    return next((entry.front_end for entry in CATALOG.values() if entry.sha256 == checksum), None)


def _front_end_of_config(folder: Path) -> str | None:
    """WeSpeaker's config has `model_args`; 3D-Speaker's names its own package, or ModelScope's task."""
    text = "".join(
        read_text(path) for name in ("config.yaml", "configuration.json") if (path := folder / name).is_file()
    )
    if "model_args" in text:
        return "wespeaker"
    return "3d-speaker" if "speakerlab" in text or "speaker-verification" in text else None
