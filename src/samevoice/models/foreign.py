"""Models that can be run but not looked into: an ONNX file, and a Python function."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from samevoice.features import FrontEnd
from samevoice.support.arrays import SAMPLE_RATE, Floats, unit
from samevoice.support.errors import ModelError

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

SAMPLES = "samples"
"""The front end of a model that takes the samples as they are."""

EmbedWaveforms = Callable[[Any], ArrayLike]
"""From 16 kHz float32 samples in [-1, 1], as [clips, samples], to [clips, dimensions]. A torch module will do."""

_FINGERPRINT_DIMENSIONS = 128


@dataclass(frozen=True)
class GraphPorts:
    """How a graph is called."""

    input: str
    output: str
    front_end: FrontEnd
    layout: tuple[str, ...]
    """The input's axes after the batch: `time`, with `bins` for features, or after a `channel` of one."""
    lengths: Mapping[str, type[np.generic]]
    """The input for each clip's length along `time`, with its type, if there is one."""

    def run(self, session: "InferenceSession", samples: Floats) -> Floats:
        features = self.front_end(samples)
        lengths = {name: np.array([len(features)], dtype) for name, dtype in self.lengths.items()}
        arranged = features if self.layout[0] == "time" else np.atleast_2d(features.T)
        inputs = {self.input: np.ascontiguousarray(arranged[None], np.float32), **lengths}
        output: Floats = session.run([self.output], inputs)[0]
        return output


@dataclass(frozen=True, eq=False)
class OnnxModel:
    source: str
    content: bytes = field(repr=False)  # with any external data inside
    ports: GraphPorts
    front_end: str
    dimensions: int
    digest: str  # of the content
    identity: str
    folder: Path | None = None  # a bundle's folder


@dataclass(frozen=True, eq=False)
class FunctionModel:
    source: str
    function: EmbedWaveforms
    dimensions: int
    identity: str
    front_end: str = SAMPLES
    folder: None = None


def function_model(function: EmbedWaveforms) -> FunctionModel:
    """Its weights cannot be seen, so its identity is how its vectors for two fixed sounds differ."""
    source = f"the function {getattr(function, '__qualname__', type(function).__qualname__)}"
    if hasattr(function, "state_dict"):
        from samevoice.nets import on_arrays

        function = on_arrays(function)  # type: ignore[arg-type]
    first, second = trial_vectors(source, lambda clip: function(clip[None]))
    signs = (unit(first) > unit(second))[:_FINGERPRINT_DIMENSIONS]  # which rounding seldom changes
    identity = hashlib.sha256(f"{len(first)} {signs.tolist()}".encode()).hexdigest()[:32]
    return FunctionModel(source, function, len(first), identity)


def trial_vectors(source: str, embed: Callable[[Floats], ArrayLike]) -> tuple[Floats, Floats]:
    """The vectors of two sounds of unlike lengths. Raises ModelError unless each gets one, of the same size."""
    try:
        first, second = (np.asarray(embed(_buzz(*sound)), np.float32) for sound in ((110, 1.5), (220, 2.3)))
    except Exception as error:  # other people's code and graphs can raise anything
        raise ModelError(f"{source} cannot be run on 16 kHz clips of any length: {error}") from error
    if first.shape != second.shape or first.squeeze().ndim != 1:
        shapes = f"{list(first.shape)} and {list(second.shape)}"
        raise ModelError(f"{source} must give one vector for a clip, but two clips gave the shapes {shapes}.")
    return first.ravel(), second.ravel()


def _buzz(pitch_hertz: float, seconds: float) -> Floats:
    """A vowel-like sound that swells and wavers, with something in every band."""
    time = np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE
    cycles = pitch_hertz * (time + 0.01 * np.sin(2 * np.pi * 2 * time))
    sawtooth = cycles % 1 - 0.5
    return np.asarray(sawtooth * (0.3 + 0.2 * np.sin(2 * np.pi * 3 * time)), np.float32)
