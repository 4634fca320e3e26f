import numpy as np
import pytest
import safetensors.numpy
import torch

import samevoice
from samevoice.export import export_model
from samevoice.models.resolve import resolve
from samevoice.nets import build
from tests.targets.small import BASE_STYLE, distance, small_wavlm, speech


def with_new_head(folder, **backbone):
    tensors = small_wavlm(**backbone).tensors
    bare = {name.removeprefix("wavlm."): tensor for name, tensor in tensors.items() if name.startswith("wavlm.")}
    safetensors.numpy.save_file(bare, folder / "model.safetensors")
    return resolve(folder, fresh_head=True)[0]


@pytest.mark.parametrize("backbone", [{}, {"model_type": "wav2vec2", **BASE_STYLE}], ids=["wavlm", "wav2vec2"])
def test_a_new_head_weighs_the_hidden_states_that_transformers_gives(tmp_path, backbone):
    model = with_new_head(tmp_path, **backbone)
    network = build("wavlm", model.network.sizes, model.tensors)
    samples = torch.from_numpy(np.stack(speech(4000, 4000)))
    with torch.no_grad():
        output = network.wavlm(samples, output_hidden_states=True)
        states = [*output.hidden_states[:-1], output.last_hidden_state]
        weights = torch.linspace(0, -5, len(states)).softmax(0)
        frames = sum(weight * torch.layer_norm(x, x.shape[-1:]) for weight, x in zip(weights, states, strict=True))
        expected = network.top_layers(torch.cat([frames.mean(1), frames.std(1)], 1)[..., None])
        assert network(samples).numpy() == pytest.approx(expected.numpy(), abs=1e-3)


def test_a_new_head_runs_in_int8_and_is_exported(tmp_path):
    model, clips = with_new_head(tmp_path), speech(8000, 4000)
    export_model(model, tmp_path / "exported.onnx")
    exact, quick, exported = (
        samevoice.load(choice, precision=precision).embed_samples(clips)
        for choice, precision in [(model, "exact"), (model, "auto"), (tmp_path / "exported.onnx", "exact")]
    )
    assert distance(exported, exact) < 1e-4
    assert 0 < distance(quick, exact) < 0.02
