import subprocess
import sys
from functools import partial
from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from samevoice.audio.samples import read_audio
from samevoice.models.resolve import resolve
from samevoice.runtime import cpu, packed
from samevoice.runtime.checked import TRIAL_CLIPS, CheckedEngine
from samevoice.runtime.int8.rounding import round_weights, step_sizes
from samevoice.support.arrays import unit
from tests.standins import Reference

# Not importorskip: a plain import of OpenVINO reports itself.
needs_openvino = pytest.mark.skipif(not find_spec("openvino"), reason="OpenVINO is installed on x86 only")


@pytest.fixture(scope="module")
def clips(shared):
    lengths = [4000, 17000, 32400]
    return [read_audio(shared / f"data/clean/audio/{n:05}.opus")[-40000:][:length] for n, length in enumerate(lengths)]


def worst_cosine(first, second):
    return (unit(first) * unit(second)).sum(axis=1).min()


@pytest.mark.parametrize("name", ["campplus", "resnet34", "eres2netv2", "ecapa-student", "builtin"])
@needs_openvino
def test_packing_changes_no_vector(shared, clips, name, monkeypatch):
    monkeypatch.setattr(packed, "ROW_FRAMES", (160, 208))
    model = resolve(name)[0] if name == "builtin" else Reference(shared, name).model
    clips = [*clips[:2], clips[1][:3999]]
    # In float32, so that the test holds on any processor and a leak between clips cannot hide in rounding.
    np.testing.assert_allclose(
        unit(cpu.packed_engine(model, "f32")(clips)), unit(cpu.float_engine(model)(clips)), atol=2e-5
    )


@needs_openvino
def test_clip_longer_than_the_first_row_takes_a_longer_one(shared, clips, monkeypatch):
    monkeypatch.setattr(packed, "ROW_FRAMES", (64, 128))
    model = Reference(shared, "ecapa-student").model
    assert worst_cosine(cpu.packed_engine(model, "f32")(clips), cpu.float_engine(model)(clips)) > 0.99999


@needs_openvino
def test_openvino_telemetry_is_never_imported():
    code = "from samevoice.runtime.packed import _openvino; import sys; _openvino().Core(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "openvino" in modules
    assert "openvino_telemetry" not in modules


@given(st.lists(st.integers(23, 1280), min_size=1, max_size=64))
def test_every_clip_is_packed_once_and_fits(lengths):
    rows = packed.pack(dict(enumerate(lengths)), 1280)
    assert sorted(clip for row in rows for clip in row) == list(range(len(lengths)))
    for *others, last in rows:
        assert sum(packed.footprint(lengths[clip]) for clip in others) + lengths[last] <= 1280
        assert len(others) < packed.CLIPS_PER_ROW


@pytest.fixture(scope="module")
def resnet(shared):
    return Reference(shared, "resnet34").model


def test_int8_is_close_to_float32_also_around_digital_silence(resnet, clips):
    clips = [*clips[1:], np.pad(clips[1], (0, 1600)), np.pad(clips[1], 8000)]
    int8, exact = cpu.int8_engine(resnet)(clips), cpu.float_engine(resnet)(clips)
    assert worst_cosine(int8, exact) > 0.998
    assert not np.array_equal(int8[1], exact[1])


def test_rounding_with_feedback_beats_plain_rounding():
    rng = np.random.default_rng(0)
    patches = (rng.standard_normal((500, 8)) @ rng.standard_normal((8, 64))).astype(np.float32)
    weights = 20 * rng.standard_normal((16, 64), np.float32)
    fed_back, plain = (
        np.std((weights - each) @ patches.T) for each in (round_weights(weights, patches), weights.round())
    )
    assert fed_back < 0.6 * plain


def test_neighbouring_weights_cannot_saturate_sixteen_bits():
    kernel = np.random.default_rng(0).standard_normal((4, 6, 3), np.float32)
    integers = kernel / step_sizes(kernel)[:, None, None]
    assert 255 * np.abs(integers[:, ::2] + integers[:, 1::2]).max() < 2**15


def test_auto_steps_back_from_an_inexact_engine_and_remembers(campplus, shared, clips, tmp_path):
    [model] = resolve(campplus)
    exact = partial(cpu.float_engine, model)
    inexact = cpu.float_engine(model)
    inexact.front_end = lambda samples: exact().front_end(samples).round()
    engine = CheckedEngine([lambda: inexact], exact, str(tmp_path))
    np.testing.assert_array_equal(engine(clips), exact()(clips))
    assert CheckedEngine([pytest.fail], exact, str(tmp_path)).engine.recipe == "onnxruntime float32"


def test_engine_that_has_passed_is_not_tried_again(resnet, clips, tmp_path):
    int8 = partial(cpu.int8_engine, resnet)
    CheckedEngine([int8], partial(cpu.float_engine, resnet), str(tmp_path))(clips[1:2] * TRIAL_CLIPS)
    np.testing.assert_array_equal(CheckedEngine([int8], pytest.fail, str(tmp_path))(clips), int8()(clips))


@pytest.mark.parametrize(
    ("features", "name", "recipe"),
    [
        ({"AVX2"}, "campplus", "onnxruntime float32"),
        pytest.param({"AVX2", "AVX512BF16"}, "campplus", "openvino bf16", marks=needs_openvino),
        ({"ASIMD", "ASIMDDP"}, "resnet34", "onnxruntime int8"),
        ({"AVX2"}, "ecapa-student", "onnxruntime float32"),
        ({"ASIMD"}, "resnet34", "onnxruntime float32"),
    ],
)
def test_path_follows_the_processor(shared, monkeypatch, features, name, recipe):
    monkeypatch.setattr(cpu, "PROCESSOR", features)
    model = Reference(shared, name).model
    engine = cpu.cpu_engine(model, "auto")
    assert getattr(engine, "engine", engine).recipe == recipe
    assert cpu.cpu_engine(model, "exact").recipe == "onnxruntime float32"
