"""A graph's activations in three forms, each made when it is first asked for: as they were, scaled, and as codes."""

from typing import NamedTuple

import numpy as np
import onnx

from samevoice.runtime.editing import Editor
from samevoice.runtime.int8.grids import Grids
from samevoice.support.arrays import Floats


class Scaled(NamedTuple):
    """A channels-last tensor that stands for `steps * (tensor - zeros)`, with a step and a zero for each channel."""

    name: str
    steps: Floats
    zeros: Floats

    @property
    def has_one_zero(self) -> bool:
        return not np.ptp(self.zeros)


def unscaled(name: str, channels: int) -> Scaled:
    return Scaled(name, np.ones(channels, np.float32), np.zeros(channels, np.float32))


class LayoutEditor(Editor):
    """ONNX allows one scale for a tensor, so each is given 1, and the channels' steps are folded into kernels."""

    def __init__(self, model: onnx.ModelProto, grids: Grids) -> None:
        super().__init__(model)
        self.grids = grids
        self.codes: dict[str, Scaled] = {}  # uint8, by the old tensor's name
        self.floats: dict[str, Scaled] = {}  # float32, with zeros of 0
        self.plain = {model.graph.input[0].name, "", *self.constants}  # old names that the new graph has too
        self.one = self.constant(1.0)
        self._zero_points = {zero: self.constant(zero, np.uint8) for zero in (0, 128)}

    def is_channels_last(self, name: str) -> bool:
        return name in self.codes or name in self.floats

    def zero_point(self, zero: float) -> str:
        return self._zero_points[int(zero)]

    def as_codes(self, name: str) -> Scaled:
        if name not in self.codes:
            steps, zero = self.grids[name]
            codes = self.emit("QuantizeLinear", [self.in_steps(name, steps), self.one, self.zero_point(zero)])
            self.codes[name] = Scaled(codes, steps, np.full_like(steps, zero))
        return self.codes[name]

    def as_floats(self, name: str) -> Scaled:
        if name in self.floats:
            return self.floats[name]
        if codes := self.codes.get(name):
            zero = codes.zeros[0]
            floats = self.emit("DequantizeLinear", [codes.name, self.one, self.zero_point(zero)])
            if not codes.has_one_zero:
                floats = self.emit("Sub", [floats, self.constant(codes.zeros - zero)])
            self.floats[name] = Scaled(floats, codes.steps, np.zeros_like(codes.steps))
        else:
            rank, channels, _ = self.grids.shapes[name]
            self.floats[name] = unscaled(self.emit("Transpose", [name], perm=[0, *range(2, rank), 1]), channels)
        return self.floats[name]

    def in_steps(self, name: str, steps: Floats | float = 1.0) -> str:
        """The tensor in channels-last floats, divided by these steps."""
        floats = self.as_floats(name)
        factors = floats.steps / steps
        return floats.name if np.allclose(factors, 1) else self.emit("Mul", [floats.name, self.constant(factors)])

    def as_plain(self, name: str) -> str:
        if name not in self.plain:
            last = self.grids.shapes[name].rank - 1
            self.plain.add(self.emit("Transpose", [self.in_steps(name)], name, perm=[0, last, *range(1, last)]))
        return name
