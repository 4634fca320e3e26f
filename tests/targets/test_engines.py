import dataclasses
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import samevoice
from samevoice.features import FRONT_ENDS
from samevoice.models.resolve import resolve
from samevoice.nets.front_end import front_end
from samevoice.runtime import open_engine
from samevoice.runtime.mlx_engine import MlxEngine
from samevoice.runtime.torch_engine import BatchEngine, Pipeline, TorchEngine, plan_batches
from samevoice.support import errors
from samevoice.support.arrays import unit
from tests import standins
from tests.targets.small import BASE_STYLE, architecture, distance, small_ecapa, small_wavlm, speech

CPU = torch.device("cpu")
CLIPS = speech(15_000, 4_000, 9_111)
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.mark.parametrize("name", FRONT_ENDS)
def test_torch_front_ends_match_numpy_whatever_the_padding_holds(name):
    clips = [CLIPS[0], 1e-3 * CLIPS[1], np.pad(CLIPS[2], (0, 2000))]  # the 80 dB floor is each clip's own
    padded = torch.nn.utils.rnn.pad_sequence([torch.tensor(clip) for clip in clips], True, padding_value=0.9)
    with torch.autocast("cpu"):
        features, lengths = front_end(name)(padded, torch.tensor([len(clip) for clip in clips]))
    for clip, row, length in zip(clips, features, lengths, strict=True):
        np.testing.assert_allclose(row[:length], FRONT_ENDS[name](clip), atol=0.01)
        np.testing.assert_allclose(front_end(name)(torch.tensor(clip)[None])[0][0], row[:length], atol=0.01)


@pytest.mark.parametrize("name", standins.FRONT_ENDS)
def test_torch_and_mlx_give_the_reference_values(name):
    reference = standins.Reference(name)
    # MLX's CPU convolutions are slow. CAM++ gets a second length for its partial last segment.
    cases = reference.cases[: 2 if name in ("campplus", "ecapa-student") else 1]
    mlx, network = MlxEngine(reference.model), Pipeline(reference.model, CPU, half=False).network
    for features, expected in cases:
        assert distance(mlx.network(features), expected) < 1e-4
        with torch.no_grad():
            assert distance(network(torch.tensor(features)[None])[0], expected) < 1e-4


def test_mlx_embeds_from_several_threads():
    model = small_ecapa()
    vectors = samevoice.load(model, device="mlx", jobs=3).embed_samples(CLIPS)
    assert distance(vectors, samevoice.load(model, precision="exact").embed_samples(CLIPS)) < 1e-4


@pytest.mark.parametrize("name", ["campplus", "resnet34", "eres2netv2", "ecapa-student", "builtin"])
def test_a_padded_batch_gives_each_clips_own_vector(name):
    model = resolve(name)[0] if name == "builtin" else architecture(name)
    vectors = BatchEngine(model, CPU, half=False, batch_seconds=2)(CLIPS[1:])
    assert distance(vectors, TorchEngine(model)(CLIPS[1:])) < 1e-4


def test_half_precision_is_close_and_steps_back_where_it_overflows():
    model = small_ecapa()
    half = BatchEngine(model, CPU, half=True, batch_seconds=3)
    assert 1e-6 < distance(half(CLIPS), TorchEngine(model)(CLIPS)) < 0.01
    huge = {name: 1e4 * model.tensors[name] for name in ["input_tdnn.conv.weight"]}
    loud = dataclasses.replace(model, tensors=model.tensors | huge)
    assert not Pipeline(loud, CPU, half=True)(torch.tensor(CLIPS[0])[None]).isfinite().all()
    expected = BatchEngine(loud, CPU, half=False, batch_seconds=3)(CLIPS)
    assert distance(BatchEngine(loud, CPU, half=True, batch_seconds=3)(CLIPS), expected) < 1e-5


@given(st.lists(st.integers(4_000, 3_000_000), max_size=200))
def test_every_clip_gets_one_place_that_holds_it(lengths):
    batches = list(plan_batches(lengths, 160))
    assert sorted(clip for members, _, _ in batches for clip in members) == list(range(len(lengths)))
    for members, rows, width in batches:
        assert len(members) <= rows
        assert max(lengths[clip] for clip in members) <= width
        assert rows == 1 or rows * width <= 160 * 16_000


def test_whole_clips_fall_into_few_widths():
    assert len({next(plan_batches([length], 160))[2] for length in range(4_000, 480_001, 1_000)}) == 16


@needs_gpu
@pytest.mark.parametrize(("precision", "least"), [("exact", 0.99999), ("auto", 0.999)])
@pytest.mark.parametrize("name", [*standins.FRONT_ENDS, "wavlm", "wav2vec2"])
def test_cuda_agrees_with_the_cpu(name, precision, least):
    backbones = {"wavlm": {}, "wav2vec2": {"model_type": "wav2vec2", **BASE_STYLE}}
    model = small_wavlm(**backbones[name]) if name in backbones else architecture(name)
    clips = speech(50_000, 4_000, 9_111, 100_000)
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(open_engine(model, precision, "cuda"), [clips] * 4))
    assert (unit(np.array(results)) * unit(TorchEngine(model)(clips))).sum(axis=2).min() > least


@pytest.mark.parametrize(
    ("device", "status", "message"),
    [("cuda:999", 1, "There is no cuda:999"), ("cuda:", 2, "No device"), ("gpu", 2, "No device")],
)
def test_a_device_that_is_not_there_gets_one_message(cli, voices, tmp_path, device, status, message):
    torch.save({n: torch.tensor(t) for n, t in architecture("ecapa-student").tensors.items()}, tmp_path / "model.pt")
    outcome = cli("embed", voices, "--model", tmp_path / "model.pt", "--device", device, "-o", tmp_path / "out.npy")
    assert (outcome.status, message in outcome.stderr) == (status, True)


@pytest.mark.parametrize(("device", "extra"), [("cuda", "torch"), ("mlx", "mlx")])
def test_a_missing_extra_is_named(monkeypatch, device, extra):
    model = architecture("ecapa-student")
    monkeypatch.setattr(errors, "find_spec", lambda module: None)
    with pytest.raises(errors.MissingExtraError, match=f"'{extra}' extra"):
        open_engine(model, "auto", device)
