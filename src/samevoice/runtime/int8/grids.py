"""Which 256 values each channel of a tensor can take."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import onnx
from onnx import numpy_helper

from samevoice.runtime.editing import attributes
from samevoice.runtime.int8.observation import Observation
from samevoice.support.arrays import Floats

# By a tensor's rank: room beyond the probe's extremes, and deviations for a channel that the probe hardly woke.
# The channels of 1-D layers answer to rarer events, which a short probe does not hold.
_MARGINS = {3: (1.4, 8.0), 4: (1.1, 4.0)}
_LEAST_SHARE = 0.02  # of the median channel's range
_STRONG_PERCENTILE = 90  # of a kernel's inputs, by their weights: the weaker ones are brought towards it
_BALANCING_POWER = 0.75  # 1 would bring them all the way
_MOST_WIDENING = 6


class Grid(NamedTuple):
    """A value is `steps[channel] * (code - zero)`."""

    steps: Floats
    zero: int


class Grids:
    """The grid of each tensor, by its name."""

    def __init__(self, graph: onnx.GraphProto, observation: Observation) -> None:
        self.shapes = observation.shapes
        self._spreads = dict(observation.spreads)
        self._makers = {name: node for node in graph.node for name in node.output}
        self._constants = {tensor.name: tensor for tensor in graph.initializer}
        self._users = defaultdict(list)
        for node in graph.node:
            for name in node.input:
                self._users[name].append(node)
            if node.op_type == "BatchNormalization" and node.input[0] in self._spreads:
                self._widen_to_training_data(node)

    def after_activation(self, node: onnx.NodeProto) -> str:
        """The node's output, or that of a ReLU or clamp that follows it: saturation on its grid does the same."""
        users = self._users[node.output[0]]
        is_activated = len(users) == 1 and (users[0].op_type == "Relu" or self._ceiling(users[0]) is not None)
        return str((users[0] if is_activated else node).output[0])

    def __getitem__(self, name: str) -> Grid:
        spread, maker = self._spreads[name], self._makers[name]
        zero = 128 if spread.low.min() < 0 or maker.op_type in ("Conv", "BatchNormalization", "Add") else 0
        source = self._spreads[maker.input[0]] if maker.op_type in ("Relu", "Clip") else spread
        headroom, deviations = _MARGINS[self.shapes[name].rank]
        reach = np.maximum(headroom * np.maximum(spread.high, -spread.low), deviations * source.deviation)
        reach = self._balanced(name, np.maximum(reach, _LEAST_SHARE * np.median(reach) + 1e-12))
        return Grid(np.asarray(np.minimum(reach, self._ceiling(maker) or np.inf) / np.float32(255 - zero)), zero)

    def _balanced(self, name: str, reach: Floats) -> Floats:
        """Wider where the next kernel's weights are weak, since steps are folded into them and they round coarsely.

        This is SmoothQuant (Xiao and others, 2023) the other way round, and it never narrows a range.
        """
        users = self._users[name]
        if len(users) != 1 or users[0].op_type != "Conv":
            return reach
        kernel = numpy_helper.to_array(self._constants[users[0].input[1]])
        weights = np.abs(kernel).reshape(*kernel.shape[:2], -1).max(axis=2) * reach
        strengths = np.linalg.norm(weights / (weights.max(axis=1, keepdims=True) + 1e-30), axis=0) + 1e-30
        weakness = np.maximum(np.percentile(strengths, _STRONG_PERCENTILE) / strengths, 1)
        return np.asarray(reach * np.minimum(weakness**_BALANCING_POWER, _MOST_WIDENING), np.float32)

    def _widen_to_training_data(self, norm: onnx.NodeProto) -> None:
        """A BatchNorm remembers each channel's variance in training, with the rare events that the probe lacks."""
        weight, variance = (numpy_helper.to_array(self._constants[norm.input[place]]) for place in (1, 4))
        self._widen(norm.input[0], np.sqrt(variance))
        self._widen(norm.output[0], np.abs(weight) * np.sqrt(variance / (variance + attributes(norm)["epsilon"])))

    def _widen(self, name: str, deviation: Floats) -> None:
        spread, maker = self._spreads[name], self._makers[name]
        self._spreads[name] = spread._replace(deviation=np.maximum(spread.deviation, deviation))
        if maker.op_type == "Concat":
            cuts = np.cumsum([self.shapes[part].channels for part in maker.input])[:-1]
            for part, share in zip(maker.input, np.split(deviation, cuts), strict=True):
                self._widen(part, share)

    def _ceiling(self, node: onnx.NodeProto) -> float | None:
        """The top of a clamp that starts at zero."""
        if node.op_type != "Clip" or len(node.input) < 3 or not all(name in self._constants for name in node.input[1:]):
            return None
        low, high = (float(numpy_helper.to_array(self._constants[name])) for name in node.input[1:])
        return high if low == 0 else None
