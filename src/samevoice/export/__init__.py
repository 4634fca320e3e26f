"""Models for other runtimes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from samevoice.export.checking import ExportCheck
from samevoice.export.folders import export_bundle, export_mlx
from samevoice.export.onnx_file import export_onnx, suits_sherpa
from samevoice.models.catalog import CATALOG, ENSEMBLES
from samevoice.models.model import Model
from samevoice.models.resolve import resolve_networks
from samevoice.support.errors import UsageError
from samevoice.support.storage import PathLike, check_output, check_output_folder

__all__ = ["Export", "export_model"]

Target = Literal["onnx", "mlx", "bundle"]


@dataclass(frozen=True)
class Export:
    """What was written."""

    output: Path
    to: Target
    model: str
    dimensions: int
    precision: str
    cosine: float
    """The worst agreement with the source, over clips of several lengths."""
    sherpa_onnx: bool
    """Whether sherpa-onnx can load it."""


def export_model(
    model: PathLike | Model,
    output: PathLike,
    to: Target = "onnx",
    *,
    waveform: bool = False,
    quantise: bool = False,
    front_end: str | None = None,
) -> Export:
    """Write a model as an ONNX file, an MLX folder or a bundle, and check it against its source.

    For ONNX, `waveform` puts the front end inside the graph, and `quantise` uses int8 or, failing that, float16.
    """
    if to not in ("onnx", "mlx", "bundle"):
        raise UsageError(f"A model is exported to onnx, mlx or bundle, not to {to}.")
    if to != "onnx" and (waveform or quantise):
        raise UsageError("--waveform and --quantise go with --to onnx only.")
    if isinstance(model, str) and model in ENSEMBLES:
        raise UsageError(f"An ensemble is exported one member at a time: {', '.join(ENSEMBLES[model].members)}.")
    (source,) = resolve_networks(model, front_end)
    output = Path(output).expanduser()
    if to == "onnx":
        check_output(output, _files_of(source))
        precision, cosine = export_onnx(source, output, ExportCheck(source), waveform=waveform, quantise=quantise)
        return Export(output, to, source.source, source.dimensions, precision, cosine, suits_sherpa(source, waveform))
    check_output_folder(output)
    if output.exists() and any(output.samefile(file.parent) for file in _files_of(source)):
        raise UsageError(f"{output} holds the source model: choose another folder.")
    cosine = (export_mlx if to == "mlx" else export_bundle)(source, output)
    return Export(output, to, source.source, source.dimensions, "float32", cosine, sherpa_onnx=False)


def _files_of(model: Model) -> list[Path]:
    """What the model may have been read from. An earlier ONNX export in its folder is not among them."""
    path = model.folder or (CATALOG[model.source].path if model.source in CATALOG else Path(model.source))
    if not path.is_dir():
        return [path] if path.exists() else []
    return [file for file in path.iterdir() if file.suffix != ".onnx" or file.name.startswith("graph-")]
