import csv
import json
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import soundfile
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoConfig, AutoModel

import samevoice
from samevoice.embedding import worker
from samevoice.models.bundle import write_bundle
from samevoice.models.catalog import CATALOG
from samevoice.models.families import Network
from samevoice.models.resolve import resolve
from samevoice.runtime import open_engine
from samevoice.runtime.int8.rounding import int8_columns
from samevoice.runtime.torch_engine import BatchEngine, TorchEngine
from samevoice.support.arrays import unit
from samevoice.support.errors import ModelError, UsageError
from tests.targets.small import BASE_STYLE, architecture, distance, small_wavlm, speech

CLIPS = speech(16_000, 4_000, 11_111)


def as_published(model, clips):
    """The published recipe on transformers' own forward pass, sharing no code with ours."""
    with torch.device("meta"):
        backbone = AutoModel.from_config(AutoConfig.for_model(**model.network.sizes["backbone"], mask_time_prob=0.0))
    tensors = {name: torch.from_numpy(value) for name, value in model.tensors.items()}
    backbone.eval().load_state_dict({n[6:]: t for n, t in tensors.items() if n.startswith("wavlm.")}, assign=True)
    vectors = []
    for clip in map(torch.tensor, clips):
        with torch.no_grad():
            frames = backbone(((clip - clip.mean()) / clip.std())[None]).last_hidden_state[0]
        x = torch.cat([frames.mean(0), frames.var(0).clamp(min=1e-10).sqrt()])
        for layer in (1, 2):
            weight, bias = (tensors[f"top_layers.affine{layer}.{kind}"] for kind in ("weight", "bias"))
            mean, variance = (tensors[f"top_layers.batchnorm{layer}.running_{kind}"] for kind in ("mean", "var"))
            x = weight[..., 0] @ x + bias
            if model.network.sizes["norm_first"]:
                x = ((x - mean) / (variance + 1e-3).sqrt()).relu()
            else:
                x = (x.relu() - mean) / (variance + 1e-3).sqrt()
        vectors.append(x.numpy())
    return vectors


def save_like_orange(model, folder):
    """With the older names for weight norm, and the mask embedding that pre-training leaves behind."""
    tensors = {"wavlm.masked_spec_embed": np.zeros(128, np.float32)}
    for name, value in model.tensors.items():
        name = name.replace("parametrizations.weight.original0", "weight_g")
        tensors[name.replace("parametrizations.weight.original1", "weight_v")] = value
    folder.mkdir(exist_ok=True)
    safetensors.numpy.save_file(tensors, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(model.network.sizes["backbone"] | {"embd_size": model.dimensions}))
    return folder


def save_fine_tuned(model, path, prefix=""):
    state = {prefix + name: torch.tensor(value) for name, value in model.tensors.items()}
    optimiser = {"state": {place: {"exp_avg": value.clone()} for place, value in enumerate(state.values())}}
    head = {"weight": torch.zeros(33, model.dimensions)}
    torch.save({"epoch": 3, "model_state_dict": state, "head_state_dict": head, "optimizer": optimiser}, path)
    return path


@pytest.mark.parametrize(
    "settings",
    [{}, {"norm_first": True, "conv_bias": True}, BASE_STYLE, {"model_type": "wav2vec2", **BASE_STYLE}],
    ids=["large", "norm first", "base", "wav2vec2"],
)
def test_matches_the_published_recipe_alone_and_padded(settings):
    model = small_wavlm(**settings)
    expected = as_published(model, CLIPS)
    assert distance(open_engine(model, "exact", "cpu")(CLIPS), expected) < 1e-5
    assert distance(BatchEngine(model, torch.device("cpu"), half=False, batch_seconds=4)(CLIPS), expected) < 1e-5


def test_real_wav2vec2_weights_match_in_float32_padded_and_int8():
    from huggingface_hub import hf_hub_download

    try:
        files = [hf_hub_download("facebook/wav2vec2-base-960h", name) for name in ("config.json", "model.safetensors")]
    except OSError as error:
        pytest.skip(f"needs facebook/wav2vec2-base-960h: {error}")
    (fresh,) = resolve(Path(files[1]).parent, fresh_head=True)
    tensors = {name: tensor for name, tensor in fresh.tensors.items() if not name.startswith("layer_mix.")}
    last_layer_only = Network("wavlm", fresh.network.sizes | {"all_layers": False})
    model, clips = replace(fresh, network=last_layer_only, tensors=tensors), speech(16_000, 13_000)
    expected = as_published(model, clips)
    assert model.dimensions == 250
    assert distance(BatchEngine(model, torch.device("cpu"), half=False, batch_seconds=2)(clips), expected) < 1e-4
    int8 = open_engine(model, "auto", "cpu")
    assert "int8" in int8.recipe
    assert (unit(int8(clips)) * unit(np.array(expected))).sum(axis=1).min() > 0.995


def test_default_precision_is_int8_and_close_to_float32():
    model = small_wavlm()
    engine = open_engine(model, "auto", "cpu")
    assert 1e-6 < distance(engine(CLIPS), TorchEngine(model)(CLIPS)) < 0.02
    assert "int8" in engine.recipe


@given(st.integers(0, 1000))
def test_int8_weights_cannot_saturate_a_16_bit_sum_of_neighbours(seed):
    weight = np.random.default_rng(seed).uniform(-1, 1, (64, 8)).astype(np.float32)
    weight[:, 0] = 0
    levels, steps = int8_columns(weight)
    assert np.abs(levels * steps - weight).max() <= steps.max() * 0.501
    assert 255 * np.abs(levels[::2].astype(int) + levels[1::2]).max() < 2**15


def test_oranges_folder_loads(tmp_path):
    model = small_wavlm()
    assert resolve(save_like_orange(model, tmp_path), "wespeaker")[0].identity == model.identity


@pytest.mark.parametrize("prefix", ["", "module.", "backbone."])
@pytest.mark.parametrize("settings", [{}, BASE_STYLE], ids=["large", "base"])
def test_a_fine_tuned_checkpoint_loads_without_a_config_or_a_copy_of_its_weights(tmp_path, prefix, settings):
    model = small_wavlm(intermediate_size=4096, **settings)
    path = save_fine_tuned(model, tmp_path / "stage2_best.pt", prefix)
    tracemalloc.start()
    (loaded,) = resolve(path)
    assert loaded.identity == model.identity
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < sum(tensor.nbytes for tensor in model.tensors.values()) / 4


@pytest.mark.parametrize("precision", ["auto", "exact"])
@pytest.mark.parametrize(
    "name",
    ["wavlm.encoder.layers.1.attention.q_proj.bias", "wavlm.feature_extractor.conv_layers.2.conv.weight"],
)
def test_a_missing_tensor_is_named(tmp_path, name, precision):
    model = small_wavlm()
    del model.tensors[name]
    with pytest.raises(ModelError, match=f"{name} is missing"):
        samevoice.load(save_fine_tuned(model, tmp_path / "stage2_best.pt"), precision=precision)


@pytest.mark.parametrize(
    "config", ["{", "[]", '{"model_type": "bert"}', '{"num_hidden_layers": 1000000}', '{"num_attention_heads": 5}']
)
def test_an_unusable_config_is_refused(tmp_path, config):
    (save_like_orange(small_wavlm(), tmp_path) / "config.json").write_text(config)
    with pytest.raises(ModelError, match=r"config\.json is not a usable"):
        resolve(tmp_path)


def test_a_bare_backbone_is_only_a_start_for_training(tmp_path):
    tensors = {name[6:]: value for name, value in small_wavlm().tensors.items() if name.startswith("wavlm.")}
    safetensors.numpy.save_file(tensors, tmp_path / "model.safetensors")
    with pytest.raises(ModelError, match="no speaker head"):
        samevoice.load(tmp_path)
    (model,) = resolve(tmp_path, fresh_head=True)
    write_bundle(model, tmp_path / "bundle")
    assert samevoice.load(tmp_path / "bundle", precision="exact").embed_samples(CLIPS).shape == (3, 250)


def test_wavlm_is_refused_on_mlx():
    with pytest.raises(UsageError, match="not on mlx"):
        samevoice.load(small_wavlm(), device="mlx")


def test_tembr_is_three_models_on_one_decoding_of_each_file(hub, cli, tmp_path, monkeypatch):
    members = [small_wavlm(250, seed=1), small_wavlm(250, seed=2), architecture("eres2netv2")]
    hub.publish("wavlm-tembr", save_fine_tuned(members[0], tmp_path / "tuned.pt").read_bytes())
    orange = save_like_orange(members[1], tmp_path / "orange")
    for part in CATALOG["wavlm"].parts:
        hub.files[part.url.removeprefix(hub.url)] = (orange / part.file).read_bytes()
    torch.save({name: torch.tensor(value) for name, value in members[2].tensors.items()}, tmp_path / "eres2net.pt")
    hub.publish("eres2netv2", (tmp_path / "eres2net.pt").read_bytes())
    assert list(cli("models", "fetch", "tembr", "--json").json) == ["wavlm-tembr", "wavlm", "eres2netv2"]
    assert {row["name"]: row["ready"] for row in cli("models", "list", "--json").json}["tembr"]

    clips = speech(4_800, 4_800, 4_800, 4_800)
    for number, clip in enumerate(clips):
        soundfile.write(tmp_path / f"{number}.wav", clip, 16_000, "FLOAT")
    (tmp_path / "test.csv").write_text("filepath\n0.wav\n1.wav\n2.wav\n3.wav\n")
    decoded, read_blocks = [], worker.read_blocks
    monkeypatch.setattr(worker, "read_blocks", lambda audio: decoded.append(audio) or read_blocks(audio))
    common = [tmp_path / "test.csv", "--model", "tembr", "--precision", "exact"]
    assert cli("retrieve", *common, "--ranking", "classic", "-k", 2, "-o", tmp_path / "submission.csv").status == 0
    assert len(decoded) == 4
    rows = list(csv.DictReader((tmp_path / "submission.csv").read_text().splitlines()))
    assert [len(row["neighbours"].split(",")) for row in rows] == [2] * 4

    assert cli("embed", *common, "-o", tmp_path / "vectors.npy").status == 0
    vectors = np.load(tmp_path / "vectors.npy")
    assert vectors.shape == (4, 692)
    assert distance(vectors[:1], np.hstack([unit(TorchEngine(member)(clips[:1])) for member in members])) < 1e-4
