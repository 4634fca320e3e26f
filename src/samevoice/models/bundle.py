"""Our own model folder: safetensors, a versioned JSON, and a graph when the package has none for the network.

Files are named after the model that they hold and the JSON names them, so replacing the JSON replaces the bundle whole.
"""

import shutil
import zlib
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
import safetensors.numpy

from samevoice.models.containers import check_description, description, read_tensors
from samevoice.models.families import Network
from samevoice.models.foreign import FunctionModel, OnnxModel
from samevoice.models.model import Model, shipped_graph
from samevoice.support.errors import ModelError, SameVoiceError, UsageError
from samevoice.support.storage import check_output_folder, replacing
from samevoice.support.versions import read_json, to_json

FORMAT_VERSION = 2
"""Only a bundle of an ONNX file needs 2, so the others are still written as 1."""
MANIFEST = "samevoice.json"
HUB_WEIGHTS = "model.safetensors"


class _Manifest(msgspec.Struct):
    format_version: int
    network: Network | None  # None where `weights` is a whole ONNX file
    front_end: str
    weights: Annotated[str, msgspec.Meta(pattern=r"^[\w-]+\.(safetensors|onnx)$")] = HUB_WEIGHTS
    graph: Annotated[str, msgspec.Meta(pattern=r"^[\w-]+\.onnx$")] | None = None
    graph_crc32: int | None = None

    @property
    def files(self) -> set[str]:
        return {self.weights, self.graph or self.weights}


def is_bundle(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def weights_of(folder: Path) -> str | None:
    """The name of the bundle's own weights, unless it is damaged."""
    with suppress(SameVoiceError):
        return _read_manifest(folder).weights
    return None


def read_bundle(folder: Path, source: str) -> Model | OnnxModel:
    manifest = _read_manifest(folder)
    for name in manifest.files:
        if not (folder / name).is_file():
            raise ModelError(f"{folder} is not a whole bundle: {name} is missing.")
    if manifest.network is None:
        from samevoice.models.onnx_files import read_onnx

        return read_onnx(folder / manifest.weights, source, manifest.front_end, folder)
    graph = (folder / manifest.graph).read_bytes() if manifest.graph else None
    if graph is not None and manifest.graph_crc32 not in (None, zlib.crc32(graph)):
        raise ModelError(f"{folder} is damaged: {manifest.graph} does not have the checksum in {MANIFEST}.")
    return Model(source, manifest.network, manifest.front_end, read_tensors(folder / manifest.weights), folder, graph)


def write_bundle(
    model: Model | OnnxModel | FunctionModel, folder: Path, *, half: bool = False, extras: Iterable[Path] = ()
) -> None:
    """Write the model and copies of `extras`, leaving other files alone. `half` stores the kernels in float16."""
    check_bundle(model, folder)
    assert not isinstance(model, FunctionModel)
    manifest, files = _network_files(model, half) if isinstance(model, Model) else _onnx_files(model)
    outdated = set()
    with suppress(SameVoiceError):
        outdated = _read_manifest(folder).files - manifest.files
    # Drafts move into place only once all are written, and in reverse order: the JSON follows the files that it names.
    with ExitStack() as drafts:
        for extra in extras:
            shutil.copyfile(extra, drafts.enter_context(replacing(folder / extra.name)))
        for name, content in {MANIFEST: to_json(manifest, indent=2), **files}.items():
            drafts.enter_context(replacing(folder / name)).write_bytes(content)
    for name in outdated:
        (folder / name).unlink(missing_ok=True)


def check_bundle(model: Model | OnnxModel | FunctionModel, folder: Path) -> None:
    """Before any work is done, refuse a model or a folder that `write_bundle` would."""
    if isinstance(model, FunctionModel):
        raise UsageError(f"A folder cannot hold {model.source}: export it to ONNX, and give that file as the model.")
    check_output_folder(folder)
    if (folder / HUB_WEIGHTS).exists() and not is_bundle(folder):
        raise UsageError(f"{folder} holds another program's model: choose another folder.")


def _network_files(model: Model, half: bool) -> tuple[_Manifest, dict[str, bytes]]:
    tensors = {
        name: np.ascontiguousarray(tensor, np.float16 if half and tensor.ndim > 1 else np.float32)
        for name, tensor in model.tensors.items()
    }
    tag = model.identity[:8]
    manifest = _Manifest(1, model.network, model.front_end, f"model-{tag}.safetensors")
    files = {manifest.weights: safetensors.numpy.save(tensors, description(model))}
    if not shipped_graph(model.network):
        manifest.graph, graph = f"graph-{tag}.onnx", model.graph()
        files[manifest.graph], manifest.graph_crc32 = graph, zlib.crc32(graph)
    return manifest, files


def _onnx_files(model: OnnxModel) -> tuple[_Manifest, dict[str, bytes]]:
    manifest = _Manifest(FORMAT_VERSION, None, model.front_end, f"model-{model.digest[:8]}.onnx")
    return manifest, {manifest.weights: model.content}


def _read_manifest(folder: Path) -> _Manifest:
    manifest = read_json(folder / MANIFEST, _Manifest, FORMAT_VERSION, ModelError, "Export or train the model again.")
    if manifest.network:
        check_description(folder / MANIFEST, manifest.network, manifest.front_end)
    return manifest
