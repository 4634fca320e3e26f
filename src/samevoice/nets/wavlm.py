"""A speaker model on WavLM or wav2vec 2.0: hidden states, their statistics over time, and a two-layer head."""

from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel
from transformers.models.wavlm.modeling_wavlm import WavLMAttention

from samevoice.nets.layers import Lengths, is_real, statistics, time_mean

_LOGIT_GAIN = 10  # AdamW moves a weight by about the learning rate, which would leave a softmax all but unchanged
_LAYER_INPUTS: ContextVar[list[Tensor]] = ContextVar("layer_inputs")  # of one call, since threads share a network


class LayerMix(nn.Module):
    """A learnt weighting of all hidden states (Chen and others, 2022), and its standardised statistics."""

    def __init__(self, states: int, width: int) -> None:
        super().__init__()
        self.logits = nn.Parameter(torch.zeros(states))
        # All voices share most of each statistic, and that offset would drown the head's gradients.
        self.batchnorm = nn.BatchNorm1d(2 * width, affine=False)

    def forward(self, states: list[Tensor], lengths: Lengths) -> Tensor:
        weights, width = (_LOGIT_GAIN * self.logits).softmax(0), self.batchnorm.num_features // 2
        mixed = (nn.functional.layer_norm(torch.stack(states), (width,)) * weights.view(-1, 1, 1, 1)).sum(0)
        pooled: Tensor = self.batchnorm(_pooled(mixed, lengths))
        return pooled


class TopLayers(nn.Module):
    def __init__(self, inputs: int, hidden: int, outputs: int, norm_first: bool) -> None:
        super().__init__()
        self.norm_first = norm_first
        self.affine1 = nn.Conv1d(inputs, hidden, 1)
        self.batchnorm1 = nn.BatchNorm1d(hidden, eps=1e-3, affine=False)
        self.affine2 = nn.Conv1d(hidden, outputs, 1)
        self.batchnorm2 = nn.BatchNorm1d(outputs, eps=1e-3, affine=False)

    def forward(self, x: Tensor) -> Tensor:
        for affine, norm in ((self.affine1, self.batchnorm1), (self.affine2, self.batchnorm2)):
            x = norm(affine(x)).relu() if self.norm_first else norm(affine(x).relu())
        return x.flatten(1)


class FusedAttention(WavLMAttention):
    """The same attention in torch's fused kernel, where transformers would keep every weight of every head."""

    def compute_bias(self, query_length: int, key_length: int) -> Any:
        with self.rel_attn_embed.weight.device:  # older releases count on the CPU, which a CUDA graph cannot record
            return super().compute_bias(query_length, key_length)

    def torch_multi_head_self_attention(self, x: Tensor, real: Any, position_bias: Tensor, *_: Any) -> Any:
        batch, frames, _width = x.shape
        query, key, value = (
            project(x).view(batch, frames, self.num_heads, self.head_dim).transpose(1, 2)
            for project in (self.q_proj, self.k_proj, self.v_proj)
        )
        bias = position_bias.view(batch, self.num_heads, frames, frames).to(query.dtype)
        if real is not None:
            bias = torch.where(real[:, None, None], bias, -torch.inf)
        mixed = nn.functional.scaled_dot_product_attention(query, key, value, bias, self.dropout * self.training)
        return self.out_proj(mixed.transpose(1, 2).flatten(2)), None


class SpeakerWavLM(nn.Module):
    """Takes standardised samples, [batch, samples]. `backbone` holds fields of a transformers config.

    Published models read the last layer only.
    """

    def __init__(
        self,
        backbone: Mapping[str, Any],
        hidden: int = 512,
        dimensions: int = 250,
        norm_first: bool = False,
        all_layers: bool = False,
    ) -> None:
        super().__init__()
        config = AutoConfig.for_model(**backbone, mask_time_prob=0.0, layerdrop=0.0)
        self.wavlm = AutoModel.from_config(config)  # type: ignore[no-untyped-call]
        for module in self.wavlm.modules():
            if isinstance(module, WavLMAttention):
                module.__class__ = FusedAttention
        self.top_layers = TopLayers(2 * config.hidden_size, hidden, dimensions, norm_first)
        self.layer_mix = LayerMix(config.num_hidden_layers + 1, config.hidden_size) if all_layers else None
        if all_layers:
            for layer in self.wavlm.encoder.layers:
                layer.register_forward_pre_hook(lambda _, inputs: _LAYER_INPUTS.get([]).append(inputs[0]))

    def forward(self, samples: Tensor, lengths: Lengths = None) -> Tensor:
        x = samples.unsqueeze(2)
        for layer in self.wavlm.feature_extractor.conv_layers:
            x, lengths = _convolve(layer, x, lengths)
        x = self.wavlm.feature_projection(x)[0]
        real = None if lengths is None else is_real(x[..., 0], lengths)
        states: list[Tensor] = []
        token = _LAYER_INPUTS.set(states)
        try:
            last = self.wavlm.encoder(x, attention_mask=real).last_hidden_state
        finally:
            _LAYER_INPUTS.reset(token)
        pooled = self.layer_mix([*states, last], lengths) if self.layer_mix else _pooled(last, lengths)
        embedding: Tensor = self.top_layers(pooled)
        return embedding


def _pooled(frames: Tensor, lengths: Lengths) -> Tensor:
    return statistics(frames.transpose(1, 2), lengths, eps=1e-10)


def _convolve(layer: Any, x: Tensor, lengths: Lengths) -> tuple[Tensor, Lengths]:
    """One layer of the backbone's feature extractor, on [batch, frames, channels].

    The layer's own forward lets padding into its group norm. As a matrix product it also needs no transposes, and
    it can be quantised like the rest of the network.
    """
    (kernel,), (stride,) = layer.conv.kernel_size, layer.conv.stride
    taps = torch.cat([x[:, tap : (tap + 1 - kernel) or None : stride] for tap in range(kernel)], 2)
    x = nn.functional.linear(taps, layer.conv.weight.transpose(1, 2).flatten(1), layer.conv.bias)
    lengths = None if lengths is None else (lengths - kernel) // stride + 1
    norm = getattr(layer, "layer_norm", nn.Identity())
    x = _normalise_over_time(norm, x, lengths) if isinstance(norm, nn.GroupNorm) else norm(x)
    return layer.activation(x), lengths


def _normalise_over_time(norm: nn.GroupNorm, x: Tensor, lengths: Lengths) -> Tensor:
    def mean(x: Tensor) -> Tensor:
        return time_mean(x.transpose(1, 2), lengths).transpose(1, 2)

    centred = x.float() - mean(x.float())
    return (centred * (norm.weight / (mean(centred * centred) + norm.eps).sqrt()) + norm.bias).to(x.dtype)


NETWORK = SpeakerWavLM
