"""Small models with random weights, and a few clips, for tests of engines and exports."""

from functools import cache
from pathlib import Path

import numpy as np
import torch

from samevoice.audio.samples import read_audio
from samevoice.models.families import ARCHITECTURES, Network
from samevoice.models.model import Model
from samevoice.models.wavlm import Backbone, wavlm_network
from samevoice.nets import build, tensors_of
from samevoice.support.arrays import unit
from tests.standins import FRONT_ENDS

SMALL = {
    "hidden_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 256,
    "conv_dim": [64] * 7,
    "num_conv_pos_embeddings": 16,
    "num_conv_pos_embedding_groups": 4,
}
BASE_STYLE = {"feat_extract_norm": "group", "do_stable_layer_norm": False}


def random_model(network, front_end, seed=0):
    """Biases and BatchNorm statistics are random too, so that leaving one out shows."""
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        tensors = tensors_of(build(network.family, network.sizes))
    rng = np.random.default_rng(seed)
    for tensor in tensors.values():
        if tensor.ndim == 1:
            tensor += rng.uniform(-0.05, 0.05, tensor.shape)
    return Model(f"random {network.family}", network, front_end, tensors)


@cache
def architecture(name):
    return random_model(ARCHITECTURES[name], FRONT_ENDS[name])


def small_ecapa(front_end="log-mel", seed=0):
    return random_model(Network("ecapa", {"channels": 32, "dimensions": 16}), front_end, seed)


def small_wavlm(dimensions=24, norm_first=False, seed=0, **backbone):
    network = wavlm_network(Backbone(**SMALL | backbone), 48, dimensions, norm_first)
    return random_model(network, "waveform", seed)


def speech(*lengths):
    """A clip of each length, by different voices."""
    files = sorted((Path(__file__).parents[2] / "examples" / "voices").glob("*.opus"))[::13]
    return [np.resize(read_audio(file)[4000:], length) for file, length in zip(files, lengths, strict=False)]


def distance(vectors, expected):
    """The largest difference between unit vectors. With random weights, cosines are all close to one."""
    return np.abs(unit(np.asarray(vectors)) - unit(np.asarray(expected))).max()
