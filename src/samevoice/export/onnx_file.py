"""One ONNX file for clips of any length, with the metadata that sherpa-onnx reads."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx

from samevoice.export.checking import ExportCheck
from samevoice.export.graph_edits import Additions
from samevoice.features import FILTERBANKS, FRONT_ENDS
from samevoice.models.model import Model
from samevoice.models.onnx_files import MOST_BYTES
from samevoice.runtime.agreement import FLOAT_COSINE, INT8_COSINE, Embed
from samevoice.runtime.cpu import bears_int8
from samevoice.runtime.graph import bound_graph, folded_graph
from samevoice.runtime.int8 import quantised_graph
from samevoice.runtime.session import open_session
from samevoice.support.arrays import SAMPLE_RATE, Floats
from samevoice.support.errors import ModelError
from samevoice.support.progress import log
from samevoice.support.storage import replacing

_FLOAT16_COSINE = 0.995
_SHERPA_NORMALISES_SAMPLES = {"3d-speaker": "1", "wespeaker": "0"}


def suits_sherpa(model: Model, waveform: bool) -> bool:
    return model.front_end in _SHERPA_NORMALISES_SAMPLES and not waveform


def export_onnx(
    model: Model, path: Path, agreement: ExportCheck, *, waveform: bool, quantise: bool
) -> tuple[str, float]:
    """Returns the precision that was written, and its agreement with the source."""
    if sum(tensor.nbytes for tensor in model.tensors.values()) > MOST_BYTES:
        raise ModelError(f"{model.source} has more than 2 GB of weights, the limit for one ONNX file.")
    waveform = waveform or model.front_end not in FILTERBANKS
    if quantise and bears_int8(model):
        content = _finished(quantised_graph(model), model, waveform)
        if (cosine := agreement.cosine(_runner(content, model, waveform))) >= INT8_COSINE:
            _write(path, content)
            return "int8", cosine
        log.info("int8 reaches a cosine of only %.4f, so the weights are stored in float16.", cosine)
    # Folding would hold several copies of a transformer's weights, and it has next to nothing to fold.
    graph = bound_graph(model) if model.family.is_transformer else folded_graph(model)
    content = _finished(graph, model, waveform, half=quantise)
    del graph
    cosine = agreement.require(_runner(content, model, waveform), _FLOAT16_COSINE if quantise else FLOAT_COSINE)
    _write(path, content)
    return "float16 weights" if quantise else "float32", cosine


def _finished(graph: onnx.ModelProto, model: Model, waveform: bool, half: bool = False) -> bytes:
    additions = Additions(graph)
    if half:
        additions.store_weights_in_float16()
    if waveform:
        additions.add_front_end(model.front_end)
    additions.apply(model.dimensions)
    metadata = {
        "architecture": model.network.family,
        "front_end": model.front_end,
        "model_identity": model.identity,
        "output_dim": str(model.dimensions),
        "sample_rate": str(SAMPLE_RATE),
    }
    if suits_sherpa(model, waveform):
        metadata |= {
            "framework": model.front_end,
            "language": "unspecified",
            "normalize_samples": _SHERPA_NORMALISES_SAMPLES[model.front_end],
            "feature_normalize_type": "global-mean",
        }
    onnx.helper.set_model_props(graph, metadata)
    graph.producer_name = "samevoice"
    return bytes(graph.SerializeToString())


def _runner(content: bytes, model: Model, waveform: bool) -> Embed:
    session = open_session(content)

    def embed(clips: Sequence[Floats]) -> Floats:
        name = "samples" if waveform else "features"
        inputs = clips if waveform else map(FRONT_ENDS[model.front_end], clips)
        return np.concatenate([session.run(None, {name: each[None]})[0] for each in inputs])

    return embed


def _write(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)
