"""A network's convolutions in 8-bit integers, with a scale for each channel of every tensor."""

from pathlib import Path

import numpy as np
import onnx

from samevoice.audio.samples import read_audio
from samevoice.features import FRONT_ENDS
from samevoice.models.model import Model
from samevoice.runtime.graph import folded_graph
from samevoice.runtime.int8.observation import observe
from samevoice.runtime.int8.rewriting import Rewriter
from samevoice.runtime.transformer_graph import int8_transformer

# Synthesised speech, the same everywhere, so that a clip's vector does not depend on what was embedded before it.
PROBE = Path(__file__).with_name("probe.opus")
PROBE_CLIPS = 16


def quantised_graph(model: Model) -> onnx.ModelProto:
    """The model's graph in int8, for ONNX Runtime. Its input and output stay float32."""
    if model.network.family == "wavlm":
        return int8_transformer(model)
    graph = folded_graph(model)
    clips = np.array_split(read_audio(PROBE), PROBE_CLIPS)
    return Rewriter(graph, *observe(graph, map(FRONT_ENDS[model.front_end], clips))).rewrite()
