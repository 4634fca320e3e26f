"""Reading an ONNX file as a model: its weights, and from its inputs and metadata, how it is to be called."""

import hashlib
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, external_data_helper

from samevoice.features import FILTERBANKS, FrontEnd, foreign
from samevoice.features.filterbank import BINS, FFT_SIZE
from samevoice.models.foreign import SAMPLES, GraphPorts, OnnxModel, trial_vectors
from samevoice.support.arrays import SAMPLE_RATE
from samevoice.support.errors import ModelError, UsageError, first_few

MOST_BYTES = 2_000_000_000  # protobuf's limit, with room for the graph
_LENGTH_TYPES: dict[int, type[np.generic]] = {TensorProto.INT64: np.int64, TensorProto.INT32: np.int32}
_TITANET = {"feat_dim": "80", "window_size_ms": "25", "window_stride_ms": "10"}
_NEMO_USUAL = {"window_type": "hann", "feature_normalize_type": "per_feature"}


def read_onnx(path: Path, source: str, front_end: str | None, folder: Path | None = None) -> OnnxModel:
    """`front_end` is for a graph of features whose metadata leaves it open, or else `sherpa-onnx`."""
    model, content = _load(path)
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    if (rate := metadata.get("sample_rate", str(SAMPLE_RATE))) != str(SAMPLE_RATE):
        raise ModelError(f"{path} is a model for {rate} Hz, and only 16 kHz models can be run.")
    signal, lengths = _inputs(path, model.graph)
    output, axes = _output(path, model.graph, metadata), _axes(signal)
    if len(axes) == 2 or axes[1] == 1:
        name, layout = SAMPLES, ("channel", "time")[3 - len(axes) :]
        ports = GraphPorts(signal.name, output.name, np.asarray, layout, lengths)
    else:
        name = _front_end_name(path, metadata, front_end)
        compute, bins = _front_end(path, name, metadata)
        ports = GraphPorts(signal.name, output.name, compute, _layout(path, axes, bins, name), lengths)
    if fixed := axes[1 + ports.layout.index("time")]:
        raise ModelError(f"{path} takes only clips of length {fixed}: export it with a dynamic axis of time.")
    digest = hashlib.sha256(content).hexdigest()
    identity = hashlib.sha256(f"{digest} {name}".encode()).hexdigest()[:32]
    if model.producer_name == "samevoice" and name != "sherpa-onnx":
        identity = metadata.get("model_identity", identity)  # so that its source's voiceprints and calibration fit
    dimensions = next(reversed(_axes(output)), 0) or _dimensions(path, content, ports)
    return OnnxModel(source, content, ports, name, dimensions, digest, identity, folder)


def _load(path: Path) -> tuple[onnx.ModelProto, bytes]:
    """With external data brought inside, so that ONNX Runtime never opens a file that a graph names."""
    too_large = ModelError(f"{path} has more than 2 GB of weights, the limit for an ONNX model.")
    if path.stat().st_size > MOST_BYTES:
        raise too_large
    content = path.read_bytes()
    try:
        model = onnx.load_from_string(content)
    except Exception as error:  # protobuf's own, and it is onnx's dependency rather than ours
        raise ModelError(f"{path} is not a usable ONNX file: it is damaged, or of another format.") from error
    external = [tensor for tensor in _tensors(model) if external_data_helper.uses_external_data(tensor)]
    size = len(content)
    for tensor in external:
        location = {entry.key: entry.value for entry in tensor.external_data}.get("location", "")
        try:
            data = (path.parent / location).resolve()
            if not data.is_relative_to(path.parent.resolve()):
                raise ValueError("it lies outside the graph's folder")
            external_data_helper.load_external_data_for_tensor(tensor, str(path.parent))
        except (OSError, RuntimeError, ValueError, onnx.checker.ValidationError) as error:
            raise ModelError(f"{path} keeps weights in {location!r}, which cannot be read: {error}.") from error
        tensor.data_location = TensorProto.DEFAULT
        del tensor.external_data[:]
        if (size := size + tensor.ByteSize()) > MOST_BYTES:
            raise too_large
    return model, model.SerializeToString() if external else content


def _tensors(message: Any) -> Iterator[TensorProto]:
    """All of them: in attributes, subgraphs, functions and sparse tensors too."""
    for descriptor, value in message.ListFields():
        if descriptor.message_type:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from [part] if isinstance(part, TensorProto) else _tensors(part)


def _axes(value: onnx.ValueInfoProto) -> list[int]:
    """Each axis's size, or 0 where it is free."""
    return [max(axis.dim_value, 0) for axis in value.type.tensor_type.shape.dim]


def _inputs(path: Path, graph: onnx.GraphProto) -> tuple[onnx.ValueInfoProto, dict[str, type[np.generic]]]:
    """The input for samples or features, and any for their length."""
    constants = {tensor.name for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in constants]
    lengths = {
        value.name: _LENGTH_TYPES[value.type.tensor_type.elem_type]
        for value in inputs
        if value.type.tensor_type.elem_type in _LENGTH_TYPES and len(_axes(value)) == 1
    }
    match [value for value in inputs if value.name not in lengths]:
        case [signal] if len(_axes(signal)) in (2, 3) and len(lengths) < 2:
            return signal, lengths
    found = first_few([f"{value.name} {_axes(value)}" for value in inputs]) or "none"
    raise ModelError(
        f"{path} must take [batch, samples] or [batch, frames, bins], and at most their lengths besides. "
        f"Its inputs are: {found}."
    )


def _output(path: Path, graph: onnx.GraphProto, metadata: Mapping[str, str]) -> onnx.ValueInfoProto:
    """NeMo's graphs give their training classes' logits first, and then `embs`."""
    outputs: list[onnx.ValueInfoProto] = list(graph.output)
    if len(candidates := [value for value in outputs if "emb" in value.name.lower()] or outputs) == 1:
        return candidates[0]
    if candidates and "framework" in metadata:
        return outputs[1 if metadata["framework"] == "nemo" else 0]
    found = first_few([value.name for value in outputs]) or "none"
    raise ModelError(f"{path} must have one output, or one that is named embedding. Its outputs are: {found}.")


def _front_end_name(path: Path, metadata: Mapping[str, str], given: str | None) -> str:
    """Our exports state their `front_end`, and sherpa-onnx's collection the `framework` that trained each model."""
    stated = metadata.get("front_end") or metadata.get("framework")
    if given == "sherpa-onnx" and "framework" not in metadata:
        raise UsageError(f"{path} lacks the metadata that sherpa-onnx needs, so it cannot have that front end.")
    name = stated if given != "sherpa-onnx" and stated in (*FILTERBANKS, "nemo") else given
    if name is None:
        raise UsageError(
            f"{path} takes features, and does not say which. "
            "Pass --front-end wespeaker, 3d-speaker or nemo, after the toolkit that trained it."
        )
    return name


def _front_end(path: Path, name: str, metadata: Mapping[str, str]) -> tuple[FrontEnd, int]:
    """With its number of bins."""
    if name in FILTERBANKS:
        return FILTERBANKS[name], FILTERBANKS[name].bins
    if name == "sherpa-onnx" and metadata["framework"] != "nemo":
        scale = 32768 if metadata.get("normalize_samples") == "0" else 1
        return foreign.sherpa_kaldi(scale, subtract_mean=metadata.get("feature_normalize_type") == "global-mean"), BINS
    stated = {key: metadata.get(key, usual) for key, usual in (_TITANET | _NEMO_USUAL).items()}
    bins, frame, hop = (int(stated[key]) if stated[key].isdecimal() else 0 for key in _TITANET)
    frame, hop = frame * SAMPLE_RATE // 1000, hop * SAMPLE_RATE // 1000
    if not (_NEMO_USUAL.items() <= stated.items() and 0 < hop <= frame <= FFT_SIZE and 0 < bins <= FFT_SIZE // 2):
        raise ModelError(f"{path} asks for NeMo features that samevoice does not make: {stated}.")
    return (foreign.nemo if name == "nemo" else foreign.sherpa_nemo)(bins, frame, hop), bins


def _layout(path: Path, axes: list[int], bins: int, front_end: str) -> tuple[str, str]:
    if axes[1:] == [0, 0]:
        return ("bins", "time") if front_end == "nemo" else ("time", "bins")
    if bins not in axes[1:]:
        raise ModelError(f"{path} takes features of shape {axes[1:]}, and the {front_end} front end has {bins} bins.")
    return ("time", "bins") if axes[2] == bins else ("bins", "time")


def _dimensions(path: Path, content: bytes, ports: GraphPorts) -> int:
    """Exporters often leave the output's shape unsaid."""
    from onnxruntime import InferenceSession

    session = cache(lambda: InferenceSession(content, providers=["CPUExecutionProvider"]))
    return len(trial_vectors(str(path), lambda clip: ports.run(session(), clip))[0])
