"""Stand-in weights and features, with which a network is checked against its authors' outputs.

standins.safetensors holds the unit vectors that the authors' own code gives for them, keyed "NETWORK FRAMES". Each
tensor is seeded by its name, so equal vectors also show that our tensors have the authors' names.
"""

import math
import zlib
from functools import cache
from pathlib import Path

import numpy as np
import onnx
import safetensors.numpy

from samevoice.models.families import ARCHITECTURES
from samevoice.models.model import Model, shipped_graph

FRONT_ENDS = {
    "campplus": "3d-speaker",
    "resnet34": "wespeaker",
    "eres2netv2": "3d-speaker",
    "ecapa-teacher": "log-mel",
    "ecapa-student": "log-mel",
}
EXPECTED = safetensors.numpy.load_file(Path(__file__).with_suffix(".safetensors"))


def gaussian(seed_text, shape):
    return np.random.RandomState(zlib.crc32(seed_text.encode())).standard_normal(shape)


def standin_tensor(name, shape):
    """Kernels keep their input's level, BatchNorm's factors lie a little above one, and the rest is small."""
    draw = gaussian(name, shape)
    if draw.ndim > 1:
        return np.float32(1.2 * draw / math.sqrt(draw[0].size))
    is_factor = name.rpartition(".")[2] in ("weight", "running_var")
    return np.float32(1 + abs(draw) / 10 if is_factor else draw / 10)


@cache
def standin_model(name):
    slots = onnx.load_from_string(shipped_graph(ARCHITECTURES[name])).graph.input[1:]
    shapes = {slot.name: [axis.dim_value for axis in slot.type.tensor_type.shape.dim] for slot in slots}
    tensors = {key: standin_tensor(key, shape) for key, shape in shapes.items()}
    return Model(name, ARCHITECTURES[name], FRONT_ENDS[name], tensors)


class Reference:
    """One architecture's model, its checkpoint's tensors, and (features, unit embedding) pairs, shortest first."""

    def __init__(self, name):
        self.model = standin_model(name)
        norms = [key.removesuffix("running_mean") for key in self.model.tensors if key.endswith("running_mean")]
        self.checkpoint = self.model.tensors | {f"{norm}num_batches_tracked": np.array(0) for norm in norms}
        lengths = sorted(int(key.split()[1]) for key in EXPECTED if key.split()[0] == name)
        self.cases = [
            (np.float32(3 * gaussian(f"features-{frames}", (frames, 80))), EXPECTED[f"{name} {frames}"])
            for frames in lengths
        ]
