import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from samevoice.audio.samples import read_audio
from samevoice.models.bundle import write_bundle
from samevoice.models.resolve import resolve
from samevoice.runtime import cpu, int8, open_engine
from samevoice.runtime.int8.rounding import round_weights, step_sizes
from samevoice.runtime.session import OnnxEngine
from samevoice.support.arrays import unit
from tests.standins import standin_model


@pytest.fixture(scope="module")
def clips(voices):
    lengths = {"a": 4000, "b": 17000, "c": 32400}
    return [read_audio(voices / f"voice-{voice}-01.opus")[4000:][:length] for voice, length in lengths.items()]


@pytest.fixture
def fast_at_int8(monkeypatch):
    monkeypatch.setattr(cpu, "PROCESSOR", cpu.PROCESSOR | {"AVX2"})


def cosines(first, second):
    return (unit(first) * unit(second)).sum(axis=1)


@pytest.mark.parametrize("name", ["campplus", "resnet34"])
def test_the_default_is_int8_close_to_float32_and_the_same_in_any_company(fast_at_int8, name, clips):
    model = standin_model(name)
    engine, clips = open_engine(model, "auto", "cpu"), [*clips, np.pad(clips[1], 4000)]
    assert "int8" in engine.recipe
    vectors, exact = engine(clips), open_engine(model, "exact", "cpu")(clips)
    # Stand-in weights give all clips much the same direction, so what sets a clip apart is compared.
    assert cosines(vectors - exact.mean(axis=0), exact - exact.mean(axis=0)).min() > 0.95
    np.testing.assert_array_equal(open_engine(model, "auto", "cpu")(clips[::-1])[::-1], vectors)


def test_eres2net_in_int8_is_close_to_float32(clips, monkeypatch):
    model = standin_model("eres2netv2")
    monkeypatch.setattr(int8, "calibration_clips", lambda: [clip[:16000] for clip in clips[1:]])
    engine = OnnxEngine(int8.quantised_graph(model).SerializeToString(), model.front_end, "int8")
    assert cosines(engine(clips[1:2]), cpu.float_engine(model)(clips[1:2])).min() > 0.99


def test_published_campplus_keeps_its_vectors_on_real_speech(fast_at_int8, campplus, shared):
    [model] = resolve(campplus)
    engine = open_engine(model, "auto", "cpu")
    assert "int8" in engine.recipe
    files = [file for name in ("wild", "real/studio") for file in sorted((shared / "data" / name).rglob("*.opus"))[:12]]
    clips = [read_audio(file) for file in files]
    agreement = cosines(engine(clips), cpu.float_engine(model)(clips))
    assert agreement.mean() > 0.99
    assert agreement.min() > 0.95


def test_weights_that_do_not_bear_int8_run_in_float32_and_are_not_tried_again(fast_at_int8, monkeypatch):
    [model] = resolve("builtin")
    other = replace(model, tensors=model.tensors | {"fc_emb.weight": -model.tensors["fc_emb.weight"]})
    monkeypatch.setattr(cpu, "bears_int8", lambda model: True)
    monkeypatch.setattr(int8, "quantised_graph", lambda _, quantise=int8.quantised_graph: quantise(model))
    assert open_engine(other, "auto", "cpu").recipe == "onnxruntime float32"
    monkeypatch.setattr(int8, "quantised_graph", pytest.fail)
    assert open_engine(other, "auto", "cpu").recipe == "onnxruntime float32"


@pytest.mark.parametrize(("features", "name"), [({"AVX2"}, "ecapa-student"), ({"ASIMD"}, "campplus")])
def test_the_default_is_float32_for_ecapa_and_on_older_processors(monkeypatch, features, name):
    monkeypatch.setattr(cpu, "PROCESSOR", features)
    assert open_engine(standin_model(name), "auto", "cpu").recipe == "onnxruntime float32"


FIRST_CALLS = """
import sys, threading
from concurrent.futures import ThreadPoolExecutor
import numpy as np, samevoice

model, start = samevoice.load(sys.argv[1], jobs=16), threading.Barrier(16)
clip = np.random.default_rng(0).normal(0, 0.1, 8000).astype(np.float32)
def embed(_):
    start.wait()
    return model.embed_samples([clip]).tobytes()
print(len(set(ThreadPoolExecutor(16).map(embed, range(16)))))
"""


def test_many_workers_make_a_fresh_process_s_first_inference_together(tmp_path):
    write_bundle(standin_model("campplus"), tmp_path)
    for model in (tmp_path, tmp_path, tmp_path, "builtin"):
        command = [sys.executable, "-c", FIRST_CALLS, os.fspath(model)]
        assert subprocess.check_output(command, text=True, timeout=200).strip() == "1"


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
