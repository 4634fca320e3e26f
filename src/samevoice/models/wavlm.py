"""Checkpoints of speaker models on WavLM or wav2vec 2.0, and of the bare backbones that training can start from."""

import re
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np

from samevoice.models.families import Network
from samevoice.models.model import Model, Tensors
from samevoice.support.errors import ModelError
from samevoice.support.text import read_text

_PROJECTION = "feature_projection.projection.weight"
_ENCODER_PARTS = ("feature_extractor.", "feature_projection.", "encoder.")
_WEIGHT_NORM = {"weight_g": "parametrizations.weight.original0", "weight_v": "parametrizations.weight.original1"}
_HEAD_WIDTHS = (512, 250)
_LAYER_LOGITS = "layer_mix.logits"
_TOP_LAYER_LOGIT = -0.5  # a new head starts out on the lower layers, which hold the most of a voice

Size = Annotated[int, msgspec.Meta(gt=0, le=1 << 16)]
Depth = Annotated[int, msgspec.Meta(gt=0, le=128)]


class Backbone(msgspec.Struct):
    """The fields of a transformers config that decide a vector. The defaults are WavLM-Large."""

    model_type: Literal["wavlm", "wav2vec2"] = "wavlm"
    hidden_size: Size = 1024
    num_hidden_layers: Depth = 24
    num_attention_heads: Size = 16
    intermediate_size: Size = 4096
    hidden_act: Literal["gelu", "gelu_new", "relu"] = "gelu"
    layer_norm_eps: float = 1e-5
    do_stable_layer_norm: bool = True
    feat_extract_norm: Literal["layer", "group"] = "layer"
    feat_extract_activation: Literal["gelu", "gelu_new", "relu"] = "gelu"
    conv_dim: list[Size] = msgspec.field(default_factory=lambda: [512] * 7)
    conv_kernel: list[Size] = msgspec.field(default_factory=lambda: [10, 3, 3, 3, 3, 2, 2])
    conv_stride: list[Size] = msgspec.field(default_factory=lambda: [5, 2, 2, 2, 2, 2, 2])
    conv_bias: bool = False
    num_conv_pos_embeddings: Size = 128
    num_conv_pos_embedding_groups: Size = 16
    num_buckets: Size = 320
    max_bucket_distance: Size = 800

    def __post_init__(self) -> None:
        if not len(self.conv_dim) == len(self.conv_kernel) == len(self.conv_stride):
            raise ValueError("conv_dim, conv_kernel and conv_stride differ in length")
        if self.hidden_size % self.num_attention_heads or self.hidden_size % self.num_conv_pos_embedding_groups:
            raise ValueError("hidden_size is not a multiple of the number of heads and of groups")


def wavlm_network(
    backbone: Backbone, hidden: int, dimensions: int, norm_first: bool = False, all_layers: bool = False
) -> Network:
    sizes = {"hidden": hidden, "dimensions": dimensions, "norm_first": norm_first}
    if all_layers:  # the sizes are part of a model's identity, which stays the same for one without a mix
        sizes["all_layers"] = True
    return Network("wavlm", {"backbone": msgspec.to_builtins(backbone), **sizes})


def read_wavlm(path: Path, source: str, tensors: Tensors, *, norm_first: bool, fresh_head: bool) -> Model:
    """A config.json beside the file describes the backbone; the tensors tell what it leaves out."""
    tensors = _renamed(tensors)
    backbone = _backbone(path, tensors)
    if fresh_head and not any(name.startswith("top_layers.") for name in tensors):
        tensors = {name: tensor for name, tensor in tensors.items() if name.startswith("wavlm.")}
        tensors |= _fresh_head(backbone)
    affines = [f"top_layers.affine{layer}.weight" for layer in (1, 2)]
    for name in affines:
        if name not in tensors or not tensors[name].ndim:
            raise ModelError(
                f"{path} has no speaker head: tensor {name} is missing. "
                "A bare backbone gets one from `samevoice train --model`."
            )
    hidden, dimensions = (len(tensors[name]) for name in affines)
    network = wavlm_network(backbone, hidden, dimensions, norm_first, all_layers=_LAYER_LOGITS in tensors)
    return Model(source, network, "waveform", tensors)


def _renamed(tensors: Tensors) -> Tensors:
    """Whatever wrapped the backbone and the head when they were saved, they become `wavlm` and `top_layers`."""
    prefix = next(name for name in tensors if name.endswith(_PROJECTION)).removesuffix(_PROJECTION)
    renamed = {}
    for name, tensor in tensors.items():
        if name.startswith(tuple(prefix + part for part in _ENCODER_PARTS)):
            layer, _, kind = name.removeprefix(prefix).rpartition(".")
            renamed[f"wavlm.{layer}.{_WEIGHT_NORM.get(kind, kind)}"] = tensor
        elif not name.endswith("masked_spec_embed"):  # used in pre-training only
            renamed[re.sub(r".*\.(?=top_layers\.)", "", name)] = tensor
    return renamed


def _backbone(path: Path, tensors: Tensors) -> Backbone:
    config = path.with_name("config.json")
    try:
        stated = msgspec.json.decode(read_text(config), type=dict[str, object]) if config.is_file() else {}
        return msgspec.convert(_settings_of(tensors) | stated, Backbone)
    except KeyError as error:
        raise ModelError(f"{path} does not fit the wavlm network: tensor {error.args[0]} is missing.") from error
    except (msgspec.DecodeError, ValueError, IndexError, ZeroDivisionError) as error:
        described = f"{path} with its config.json" if config.is_file() else path
        raise ModelError(f"{described} is not a usable WavLM or wav2vec 2.0 backbone: {error}.") from error


def _settings_of(tensors: Tensors) -> dict[str, object]:
    """Where shapes cannot tell, as for strides, these follow every published backbone."""

    def shape(name: str) -> tuple[int, ...]:
        return tensors[f"wavlm.{name}"].shape

    def count(layers: str) -> int:
        return 1 + max(
            (int(found[1]) for name in tensors if (found := re.search(rf"{layers}\.(\d+)", name))), default=0
        )

    kernels = [shape(f"feature_extractor.conv_layers.{layer}.conv.weight") for layer in range(count("conv_layers"))]
    width, group_width, reach = shape("encoder.pos_conv_embed.conv.parametrizations.weight.original1")
    positions = tensors.get("wavlm.encoder.layers.0.attention.rel_attn_embed.weight")
    buckets, heads = (Backbone().num_buckets, max(1, width // 64)) if positions is None else positions.shape
    is_large = "wavlm.feature_extractor.conv_layers.1.layer_norm.weight" in tensors
    return {
        "model_type": "wavlm" if any("rel_pos" in name for name in tensors) else "wav2vec2",
        "hidden_size": width,
        "num_hidden_layers": count("encoder.layers"),
        "num_attention_heads": heads,
        "intermediate_size": shape("encoder.layers.0.feed_forward.intermediate_dense.weight")[0],
        "do_stable_layer_norm": is_large,
        "feat_extract_norm": "layer" if is_large else "group",
        "conv_dim": [kernel[0] for kernel in kernels],
        "conv_kernel": [kernel[2] for kernel in kernels],
        "conv_bias": "wavlm.feature_extractor.conv_layers.0.conv.bias" in tensors,
        "num_conv_pos_embeddings": reach,
        "num_conv_pos_embedding_groups": width // group_width,
        "num_buckets": buckets,
    }


def _fresh_head(backbone: Backbone) -> Tensors:
    random, inputs = np.random.default_rng(0), 2 * backbone.hidden_size
    head = {_LAYER_LOGITS: np.linspace(0, _TOP_LAYER_LOGIT, backbone.num_hidden_layers + 1)}
    norms = {"layer_mix.batchnorm": inputs}
    for layer, outputs in enumerate(_HEAD_WIDTHS, 1):
        head[f"top_layers.affine{layer}.weight"] = random.normal(0, inputs**-0.5, (outputs, inputs, 1))
        head[f"top_layers.affine{layer}.bias"] = np.zeros(outputs)
        norms[f"top_layers.batchnorm{layer}"] = inputs = outputs
    for norm, width in norms.items():
        head |= {f"{norm}.running_mean": np.zeros(width), f"{norm}.running_var": np.ones(width)}
    return {name: tensor.astype(np.float32) for name, tensor in head.items()}
