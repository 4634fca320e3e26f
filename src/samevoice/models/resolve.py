"""What `--model NAME|FILE|FOLDER` means."""

import os
from collections.abc import Sequence
from pathlib import Path

from samevoice.features import FILTERBANKS
from samevoice.models.bundle import HUB_WEIGHTS, MANIFEST, is_bundle, read_bundle
from samevoice.models.catalog import CATALOG, DEFAULT_MODEL, members
from samevoice.models.containers import read_model
from samevoice.models.download import fetch
from samevoice.models.model import Model
from samevoice.support.errors import ModelError, UsageError
from samevoice.support.storage import PathLike

ModelChoice = PathLike | Model | Sequence[PathLike | Model] | None
"""A name, a file or a folder; several of them for an ensemble; or None for the default."""

BUILTIN = Path(__file__).parent / "builtin"
_WEIGHT_FILES = ("*.safetensors", "*.pt", "*.pth", "*.bin", "*.ckpt", "avg_model")


def resolve(choice: ModelChoice, front_end: str | None = None, *, fresh_head: bool = False) -> list[Model]:
    """The chosen models, fetched if need be.

    `front_end` is for checkpoints that are not in the catalog. `fresh_head` lets training start from a bare backbone.
    """
    if front_end is not None and front_end not in FILTERBANKS:
        raise UsageError(f"No front end is called {front_end}. Choose from: {', '.join(FILTERBANKS)}.")
    choices = [choice] if isinstance(choice, str | os.PathLike | Model) else choice or [DEFAULT_MODEL]
    singles = [single for one in choices for single in (members(one) if isinstance(one, str) else [one])]
    return [one if isinstance(one, Model) else _resolve_one(one, front_end, fresh_head) for one in singles]


def _resolve_one(choice: PathLike, front_end: str | None, fresh_head: bool) -> Model:
    if choice == "builtin":
        return read_bundle(BUILTIN, "builtin")
    if isinstance(choice, str) and (entry := CATALOG.get(choice)):
        if entry.front_end is None:
            raise UsageError(f"{choice} makes no speaker vectors, so it cannot be a --model.")
        return read_model(fetch(choice), choice, entry.front_end, norm_first=entry.norm_first)
    path = Path(choice).expanduser().absolute()
    if not path.exists():
        raise ModelError(
            f"{choice} is neither a file, a folder nor a model's name. `samevoice models list` has the names."
        )
    folder = path if path.is_dir() else path.parent
    if is_bundle(folder) and (path.is_dir() or path.name == MANIFEST or path.suffix == ".safetensors"):
        return read_bundle(folder, str(folder))
    return read_model(_weights_in(path) if path.is_dir() else path, str(path), front_end, fresh_head=fresh_head)


def _weights_in(folder: Path) -> Path:
    if (folder / HUB_WEIGHTS).is_file():  # a Hugging Face folder often has the same weights as a .bin too
        return folder / HUB_WEIGHTS
    files = sorted(file for pattern in _WEIGHT_FILES for file in folder.glob(pattern) if not file.name.startswith("."))
    if len(files) != 1:
        found = f"several model files ({', '.join(file.name for file in files)})" if files else "no model file"
        raise ModelError(f"{folder} holds {found}: pass the checkpoint itself as --model.")
    return files[0]
