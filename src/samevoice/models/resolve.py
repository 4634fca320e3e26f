"""What `--model NAME|FILE|FOLDER` means."""

from collections.abc import Sequence
from pathlib import Path

from samevoice.features import FILTERBANKS
from samevoice.models.bundle import HUB_WEIGHTS, MANIFEST, is_bundle, read_bundle, weights_of
from samevoice.models.catalog import CATALOG, DEFAULT_MODEL, members
from samevoice.models.containers import read_model
from samevoice.models.download import fetch
from samevoice.models.foreign import EmbedWaveforms, FunctionModel, OnnxModel, function_model
from samevoice.models.model import Model
from samevoice.support.errors import ModelError, UsageError
from samevoice.support.storage import PathLike

AnyModel = Model | OnnxModel | FunctionModel
"""Each has a `source`, `dimensions`, an `identity`, a `front_end` and a `folder`."""
ModelChoice = PathLike | AnyModel | EmbedWaveforms | Sequence[PathLike | AnyModel | EmbedWaveforms] | None
"""A name, a file, a folder or a function; several of them for an ensemble; or None for the default."""

BUILTIN = Path(__file__).parent / "builtin"
FRONT_END_CHOICES = (*FILTERBANKS, "nemo", "sherpa-onnx")
_WEIGHT_FILES = ("*.safetensors", "*.pt", "*.pth", "*.bin", "*.ckpt", "avg_model")


def resolve(choice: ModelChoice, front_end: str | None = None, *, fresh_head: bool = False) -> list[AnyModel]:
    """The chosen models, fetched if need be.

    `front_end` is for files that leave it open. `fresh_head` lets training start from a bare backbone.
    """
    if front_end is not None and front_end not in FRONT_END_CHOICES:
        raise UsageError(f"No front end is called {front_end}. Choose from: {', '.join(FRONT_END_CHOICES)}.")
    choice = () if choice is None else choice
    choices = (choice or [DEFAULT_MODEL]) if isinstance(choice, Sequence) and not isinstance(choice, str) else [choice]
    singles = [single for one in choices for single in (members(one) if isinstance(one, str) else [one])]
    return [_resolve_one(one, front_end, fresh_head) for one in singles]


def resolve_networks(choice: ModelChoice, front_end: str | None = None, *, fresh_head: bool = False) -> list[Model]:
    """The same for training and export, which need a network's tensors."""
    models = resolve(choice, front_end, fresh_head=fresh_head)
    for model in models:
        if not isinstance(model, Model):
            raise UsageError(f"{model.source} can only be run. For this, give the checkpoint that it was made from.")
    return [model for model in models if isinstance(model, Model)]


def _resolve_one(choice: PathLike | AnyModel | EmbedWaveforms, front_end: str | None, fresh_head: bool) -> AnyModel:
    if isinstance(choice, AnyModel):
        return choice
    if callable(choice):
        return function_model(choice)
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
    if is_bundle(folder) and (path.is_dir() or path.name in (MANIFEST, weights_of(folder))):
        return read_bundle(folder, str(folder))
    file = _weights_in(path) if path.is_dir() else path
    if file.suffix.lower() == ".onnx":
        from samevoice.models.onnx_files import read_onnx

        return read_onnx(file, str(path), front_end)
    if front_end is not None and front_end not in FILTERBANKS:
        raise UsageError(f"--front-end {front_end} is for ONNX files, and {file} is not one.")
    return read_model(file, str(path), front_end, fresh_head=fresh_head)


def _weights_in(folder: Path) -> Path:
    if (folder / HUB_WEIGHTS).is_file():  # a Hugging Face folder often has the same weights as a .bin too
        return folder / HUB_WEIGHTS
    files = _matching(folder, *_WEIGHT_FILES) or _matching(folder, "*.onnx")
    if len(files) != 1:
        found = f"several model files ({', '.join(file.name for file in files)})" if files else "no model file"
        raise ModelError(f"{folder} holds {found}: pass the checkpoint itself as --model.")
    return files[0]


def _matching(folder: Path, *patterns: str) -> list[Path]:
    return sorted(file for pattern in patterns for file in folder.glob(pattern) if not file.name.startswith("."))
