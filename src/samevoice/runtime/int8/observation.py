"""What the float32 network's tensors look like on a few clips."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view

from samevoice.runtime.editing import attributes
from samevoice.runtime.session import open_session
from samevoice.support.arrays import Floats

_OBSERVED_OPERATORS = ("Conv", "BatchNormalization", "Add", "Concat", "Split", "Relu", "Clip")
_PATCHES_PER_CLIP = 96
_FEWEST_FRAMES = 8  # tensors with fewer are pooled ones, too small to be worth quantising


@dataclass(frozen=True)
class Spread:
    """One tensor's values, for each channel."""

    low: Floats
    high: Floats
    mean: Floats
    deviation: Floats
    rank: int


def observe(model: onnx.ModelProto, clips: Iterable[Floats]) -> tuple[dict[str, Spread], dict[str, Floats]]:
    """The spread of each tensor that has a time axis; and, by its output's name, patches that each convolution saw."""
    nodes = [node for node in model.graph.node if node.op_type in _OBSERVED_OPERATORS]
    computed = {name for node in model.graph.node for name in node.output} - {model.graph.output[0].name}
    names = sorted(computed & {name for node in nodes for name in (*node.input, *node.output)})
    exposed = onnx.ModelProto()
    exposed.CopyFrom(model)
    exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = open_session(exposed.SerializeToString(), optimise=False)

    rng = np.random.default_rng(0)
    summaries, patches, ranks = defaultdict(list), defaultdict(list), {}
    for features in clips:
        values = {
            name: value[0]
            for name, value in zip(names, session.run(names, {"features": features[None]}), strict=True)
            if value.dtype == np.float32 and value.ndim > 2 and value.shape[-1] >= _FEWEST_FRAMES
        }
        for name, value in values.items():
            rows, ranks[name] = value.reshape(len(value), -1), value.ndim + 1
            power = np.einsum("ij,ij->i", rows, rows) / rows.shape[1]
            summaries[name].append([rows.min(axis=1), rows.max(axis=1), rows.mean(axis=1), power])
        for node in nodes:
            if node.op_type == "Conv" and node.input[0] in values:
                patches[node.output[0]].append(_patches(values[node.input[0]], node, rng))
    spreads = {name: _spread(np.array(summary), ranks[name]) for name, summary in summaries.items()}
    return spreads, {name: np.concatenate(patches.pop(name)) for name in list(patches)}


def _spread(summaries: Floats, rank: int) -> Spread:
    lows, highs, means, powers = summaries.transpose(1, 0, 2)
    mean = means.mean(axis=0)
    return Spread(lows.min(axis=0), highs.max(axis=0), mean, np.sqrt(np.abs(powers.mean(axis=0) - mean**2)), rank)


def _patches(value: Floats, convolution: onnx.NodeProto, rng: np.random.Generator) -> Floats:
    """[patches, channels * taps], in the order of a flattened kernel."""
    settings = attributes(convolution)
    reach = [(taps - 1) * step + 1 for taps, step in zip(settings["kernel_shape"], settings["dilations"], strict=True)]
    views: Any = sliding_window_view(value, reach, axis=tuple(range(1, value.ndim)))
    views = np.moveaxis(views[(..., *(slice(None, None, step) for step in settings["dilations"]))], 0, len(reach))
    places = views.shape[: len(reach)]
    chosen = rng.permutation(np.prod(places))[:_PATCHES_PER_CLIP]
    patches: Floats = views[np.unravel_index(chosen, places)].reshape(len(chosen), -1)
    return patches
