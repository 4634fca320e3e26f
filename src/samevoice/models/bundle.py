"""Our own model folder: safetensors, a versioned JSON, and a graph when the package has none for the network."""

from pathlib import Path

import msgspec
import numpy as np
import safetensors.numpy

from samevoice.features import FRONT_ENDS
from samevoice.models.containers import read_tensors
from samevoice.models.model import Model, Network
from samevoice.support.errors import ModelError, UsageError
from samevoice.support.storage import replacing

FORMAT_VERSION = 1
MANIFEST = "samevoice.json"
WEIGHTS = "model.safetensors"
GRAPH = "graph.onnx"


class _Versioned(msgspec.Struct):
    format_version: int


class _Manifest(_Versioned):
    network: Network
    front_end: str
    has_graph: bool = False


def is_bundle(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def read_bundle(folder: Path, source: str) -> Model:
    text = (folder / MANIFEST).read_bytes()
    try:
        if (version := msgspec.json.decode(text, type=_Versioned).format_version) > FORMAT_VERSION:
            raise ModelError(f"{folder} has bundle format {version}, from a newer samevoice: upgrade to open it.")
        manifest = msgspec.json.decode(text, type=_Manifest)
    except msgspec.DecodeError as error:
        raise ModelError(f"{folder / MANIFEST} is damaged: {error}.") from error
    if manifest.front_end not in FRONT_ENDS:
        raise ModelError(f"{folder / MANIFEST} names an unknown front end, {manifest.front_end}.")
    graph = (folder / GRAPH).read_bytes() if manifest.has_graph else None
    return Model(source, manifest.network, manifest.front_end, read_tensors(folder / WEIGHTS), folder, graph)


def write_bundle(model: Model, folder: Path, *, half: bool = False) -> None:
    """Write the model into a folder, leaving its other files alone. `half` stores the kernels in float16."""
    if (folder / WEIGHTS).exists() and not is_bundle(folder):
        raise UsageError(f"{folder} holds another program's model: choose another folder.")
    tensors = {
        name: np.ascontiguousarray(tensor, np.float16 if half and tensor.ndim > 1 else np.float32)
        for name, tensor in model.tensors.items()
    }
    manifest = _Manifest(FORMAT_VERSION, model.network, model.front_end, has_graph=model.own_graph is not None)
    # Nothing is moved into place until everything has been written.
    with replacing(folder / WEIGHTS) as weights, replacing(folder / MANIFEST) as description:
        safetensors.numpy.save_file(tensors, weights)
        description.write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
        if model.own_graph:
            with replacing(folder / GRAPH) as graph:
                graph.write_bytes(model.own_graph)
