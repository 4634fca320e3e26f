"""What the float32 network's activations look like on a few clips."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view

from samevoice.runtime.editing import attributes
from samevoice.runtime.session import open_session
from samevoice.support.arrays import Floats
from samevoice.support.cancellation import check_cancelled

_PATCHES_PER_CLIP = 96
_FEWEST_FRAMES = 8  # tensors with fewer are pooled ones, too small to be worth quantising


class Shape(NamedTuple):
    rank: int
    channels: int
    bands: int  # of frequency, in a tensor of rank 4


class Spread(NamedTuple):
    """One tensor's values, for each channel."""

    low: Floats
    high: Floats
    mean: Floats
    deviation: Floats


@dataclass(frozen=True)
class Observation:
    """All by tensor name. Pooled tensors have only a shape."""

    shapes: dict[str, Shape]
    spreads: dict[str, Spread]
    patches: dict[str, Floats]
    """By each convolution's output: some of its inputs, as [patches, channels * taps]."""


def observe(model: onnx.ModelProto, clips: Iterable[Floats]) -> Observation:
    """Run the model on each clip's features."""
    names = _activations(model.graph)
    exposed = onnx.ModelProto()
    exposed.CopyFrom(model)
    exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = open_session(exposed.SerializeToString(), optimise=False)
    convolutions = [node for node in model.graph.node if node.op_type == "Conv"]

    rng = np.random.default_rng(0)
    shapes, summaries, patches = {}, defaultdict(list), defaultdict(list)
    for features in clips:
        check_cancelled()
        values = dict(zip(names, session.run(names, {"features": features[None]}), strict=True))
        shapes = {name: Shape(value.ndim, value.shape[1], value.shape[-2]) for name, value in values.items()}
        values = {name: x[0] for name, x in values.items() if x.ndim > 2 and x.shape[-1] >= _FEWEST_FRAMES}
        for name, value in values.items():
            rows = value.reshape(len(value), -1)
            power = np.einsum("ij,ij->i", rows, rows) / rows.shape[1]
            summaries[name].append([rows.min(axis=1), rows.max(axis=1), rows.mean(axis=1), power])
        for node in convolutions:
            if node.input[0] in values:
                patches[node.output[0]].append(_patches(values[node.input[0]], node, rng))
        del values  # which are a gigabyte in a deep network
    del session
    spreads = {name: _spread(np.array(summary)) for name, summary in summaries.items()}
    return Observation(shapes, spreads, {name: np.concatenate(patches.pop(name)) for name in list(patches)})


def _activations(graph: onnx.GraphProto) -> list[str]:
    """The tensors that are computed from the features' values, rather than from their number alone."""
    names = {graph.input[0].name}
    for node in graph.node:
        if node.op_type != "Shape" and names.intersection(node.input):
            names.update(node.output)
    return sorted(names - {graph.input[0].name, graph.output[0].name})


def _spread(summaries: Floats) -> Spread:
    lows, highs, means, powers = summaries.transpose(1, 0, 2)
    mean = means.mean(axis=0)
    return Spread(lows.min(axis=0), highs.max(axis=0), mean, np.sqrt(np.abs(powers.mean(axis=0) - mean**2)))


def _patches(value: Floats, convolution: onnx.NodeProto, rng: np.random.Generator) -> Floats:
    """In the order of a flattened kernel."""
    settings = attributes(convolution)
    reach = [(taps - 1) * step + 1 for taps, step in zip(settings["kernel_shape"], settings["dilations"], strict=True)]
    views: Any = sliding_window_view(value, reach, axis=tuple(range(1, value.ndim)))
    views = np.moveaxis(views[(..., *(slice(None, None, step) for step in settings["dilations"]))], 0, len(reach))
    places = views.shape[: len(reach)]
    chosen = rng.permutation(np.prod(places))[:_PATCHES_PER_CLIP]
    patches: Floats = views[np.unravel_index(chosen, places)].reshape(len(chosen), -1)
    return patches
