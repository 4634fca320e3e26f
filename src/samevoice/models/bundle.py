"""Our own model folder: safetensors, a versioned JSON, and a graph when the package has none for the network.

Files are named after the model that they hold and the JSON names them, so replacing the JSON replaces the bundle whole.
"""

import shutil
import zlib
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from samevoice.models.containers import check_description, description, read_tensors
from samevoice.models.families import Network
from samevoice.models.model import Model, shipped_graph
from samevoice.support.errors import ModelError, SameVoiceError, UsageError
from samevoice.support.storage import replacing
from samevoice.support.versions import read_json, to_json

FORMAT_VERSION = 1
MANIFEST = "samevoice.json"
HUB_WEIGHTS = "model.safetensors"


class _Manifest(msgspec.Struct):
    format_version: int
    network: Network
    front_end: str
    weights: Annotated[str, msgspec.Meta(pattern=r"^[\w-]+\.safetensors$")] = HUB_WEIGHTS
    graph: Annotated[str, msgspec.Meta(pattern=r"^[\w-]+\.onnx$")] | None = None
    graph_crc32: int | None = None

    @property
    def files(self) -> set[str]:
        return {self.weights, self.graph or self.weights}


def is_bundle(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def read_bundle(folder: Path, source: str) -> Model:
    manifest = _read_manifest(folder)
    for name in manifest.files:
        if not (folder / name).is_file():
            raise ModelError(f"{folder} is not a whole bundle: {name} is missing.")
    graph = (folder / manifest.graph).read_bytes() if manifest.graph else None
    if graph is not None and manifest.graph_crc32 not in (None, zlib.crc32(graph)):
        raise ModelError(f"{folder} is damaged: {manifest.graph} does not have the checksum in {MANIFEST}.")
    return Model(source, manifest.network, manifest.front_end, read_tensors(folder / manifest.weights), folder, graph)


def write_bundle(model: Model, folder: Path, *, half: bool = False, extras: Iterable[Path] = ()) -> None:
    """Write the model and copies of `extras`, leaving other files alone. `half` stores the kernels in float16."""
    if (folder / HUB_WEIGHTS).exists() and not is_bundle(folder):
        raise UsageError(f"{folder} holds another program's model: choose another folder.")
    tensors = {
        name: np.ascontiguousarray(tensor, np.float16 if half and tensor.ndim > 1 else np.float32)
        for name, tensor in model.tensors.items()
    }
    tag = model.identity[:8]
    graph = None if shipped_graph(model.network) else model.graph()
    manifest = _Manifest(FORMAT_VERSION, model.network, model.front_end, f"model-{tag}.safetensors")
    if graph:
        manifest.graph, manifest.graph_crc32 = f"graph-{tag}.onnx", zlib.crc32(graph)
    outdated = set()
    with suppress(SameVoiceError):
        outdated = _read_manifest(folder).files - manifest.files
    # Drafts move into place only once all are written, and in reverse order: the JSON follows the files that it names.
    with ExitStack() as drafts:
        for extra in extras:
            shutil.copyfile(extra, drafts.enter_context(replacing(folder / extra.name)))
        drafts.enter_context(replacing(folder / MANIFEST)).write_bytes(to_json(manifest, indent=2))
        save_safetensors(tensors, drafts.enter_context(replacing(folder / manifest.weights)), description(model))
        if graph:
            drafts.enter_context(replacing(folder / str(manifest.graph))).write_bytes(graph)
    for name in outdated:
        (folder / name).unlink(missing_ok=True)


def save_safetensors(tensors: dict[str, NDArray[Any]], path: Path, metadata: dict[str, str] | None = None) -> None:
    """Through an ordinary write, so that the file gets the usual permissions and a full disk is an OSError."""
    path.write_bytes(safetensors.numpy.save(tensors, metadata))


def _read_manifest(folder: Path) -> _Manifest:
    manifest = read_json(folder / MANIFEST, _Manifest, FORMAT_VERSION, ModelError, "Export or train the model again.")
    check_description(folder / MANIFEST, manifest.network, manifest.front_end)
    return manifest
