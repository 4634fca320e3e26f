"""Exports that are folders: speech-swift's MLX weights, and our own bundle."""

import tempfile
from pathlib import Path

import safetensors.numpy

from samevoice.export.checking import ExportCheck
from samevoice.features import FILTERBANKS
from samevoice.models.bundle import HUB_WEIGHTS, is_bundle, read_bundle, write_bundle
from samevoice.models.containers import read_model
from samevoice.models.mlx_layout import to_mlx
from samevoice.models.model import Model
from samevoice.runtime import open_engine
from samevoice.support.arrays import SAMPLE_RATE
from samevoice.support.errors import UsageError
from samevoice.support.storage import replacing
from samevoice.support.versions import to_json

_MLX_MODEL_TYPE = "wespeaker-resnet34-lm"


def export_mlx(model: Model, folder: Path) -> float:
    """Returns the agreement of the written weights, read back and run on the CPU, so MLX itself is not needed."""
    if (model.network.family, list(model.network.sizes), model.front_end) != ("resnet", ["dimensions"], "wespeaker"):
        raise UsageError(
            f"--to mlx is for WeSpeaker's ResNet34, and {model.source} is not one. --device mlx needs no export."
        )
    weights, config = folder / HUB_WEIGHTS, folder / "config.json"
    is_earlier_export = config.is_file() and _MLX_MODEL_TYPE.encode() in config.read_bytes()
    if is_bundle(folder) or ((weights.exists() or config.exists()) and not is_earlier_export):
        raise UsageError(f"{folder} holds another kind of model: choose another folder.")
    agreement = ExportCheck(model)
    settings = {
        "model_type": _MLX_MODEL_TYPE,
        "sample_rate": SAMPLE_RATE,
        "n_mels": FILTERBANKS[model.front_end].bins,
        "embedding_dim": model.dimensions,
        "layers": [3, 4, 6, 3],
        "channels": [32, 64, 128, 256],
        "pooling_output_dim": model.tensors["seg_1.weight"].shape[1],
    }
    with replacing(weights) as weights_draft, replacing(config) as config_draft:
        weights_draft.write_bytes(safetensors.numpy.save(to_mlx(model.tensors)))
        config_draft.write_bytes(to_json(settings, indent=2))
        return agreement.require(open_engine(read_model(weights_draft, str(folder), None), "exact", "cpu"))


def export_bundle(model: Model, folder: Path) -> float:
    """Returns the agreement of a trial copy. A source bundle's calibration goes along."""
    agreement = ExportCheck(model)
    with tempfile.TemporaryDirectory() as trial:
        write_bundle(model, Path(trial))
        cosine = agreement.require(open_engine(read_bundle(Path(trial), str(folder)), "exact", "cpu"))
    write_bundle(model, folder, extras=model.folder.glob("calibration*.json") if model.folder else ())
    return cosine
