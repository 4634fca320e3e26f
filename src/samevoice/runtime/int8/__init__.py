"""Graphs rewritten in 8-bit integers: convolutional networks, transformers and LSTMs. Importing this imports onnx."""

import onnx

from samevoice.features import FRONT_ENDS
from samevoice.models.model import Model
from samevoice.runtime.graph import folded_graph
from samevoice.runtime.int8.observation import observe
from samevoice.runtime.int8.rewriting import Rewriter
from samevoice.runtime.int8.transformer import int8_transformer
from samevoice.runtime.probe import calibration_clips


def quantised_graph(model: Model) -> onnx.ModelProto:
    """The model's graph in int8, for ONNX Runtime. Its input and output stay float32."""
    if model.family.is_transformer:
        return int8_transformer(model)
    graph = folded_graph(model)
    return Rewriter(graph, observe(graph, map(FRONT_ENDS[model.front_end], calibration_clips()))).rewrite()
