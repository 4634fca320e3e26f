import enum
import io
import os
import pickle
import sys
import types
import zipfile

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import samevoice
from samevoice.models.checkpoint import read_checkpoint
from samevoice.models.resolve import resolve
from samevoice.runtime.cpu import float_engine
from samevoice.support.arrays import unit
from samevoice.support.errors import ModelError, UsageError
from tests.standins import Reference

STATE = {
    "plain": torch.arange(6.0).view(2, 3),
    "turned slice": torch.arange(24.0).view(4, 6).T[1:, ::2],
    "scalar": torch.tensor(3),
    "parameter": torch.nn.Parameter(torch.ones(2)),
    "half": torch.tensor([0.5, -2], dtype=torch.float16),
    "bfloat": torch.tensor([1.5, -3], dtype=torch.bfloat16),
}


def saved(state, **options):
    file = io.BytesIO()
    torch.save(state, file, **options)
    return file.getvalue()


def with_pickle(change):
    """STATE's archive with its pickle changed."""
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(saved(STATE))) as source, zipfile.ZipFile(file, "w") as target:
        for name in source.namelist():
            target.writestr(name, change(source.read(name)) if name.endswith("data.pkl") else source.read(name))
    return file.getvalue()


def written(folder, content):
    (folder / "model.pt").write_bytes(content)
    return folder / "model.pt"


@pytest.mark.parametrize("zipped", [True, False])
def test_both_torch_formats_give_their_values(tmp_path, zipped):
    notes = {"epoch": 3, "loss": np.float64(0.1), "folder": tmp_path, "state_dict": STATE}
    arrays = read_checkpoint(written(tmp_path, saved(notes, _use_new_zipfile_serialization=zipped)), ("state_dict",))
    assert {name: array.tolist() for name, array in arrays.items()} == {n: t.tolist() for n, t in STATE.items()}


def test_checkpoint_that_would_run_code_is_refused(tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(ModelError, match=r"asks to run \w+\.mkdir"):
        read_checkpoint(written(tmp_path, saved({"weight": torch.ones(1), "note": Maker()})))
    assert not (tmp_path / "made").exists()


def nested_tuple_key(depth, width):
    level = b"q\x00" + b"h\x00" * (width - 1) + {1: pickle.TUPLE1, 2: pickle.TUPLE2}[width]
    return b"\x80\x02})" + level * depth + b"Ns."


@pytest.mark.parametrize(
    "content",
    [
        saved({"weight": torch.ones(1).expand(10**6, 10**6)}),
        with_pickle(lambda _: b"\x80\x04\x8e" + (1 << 40).to_bytes(8, "little") + b"."),
        with_pickle(lambda _: b"\x80\x02Nr\xff\xff\xff\x7f."),
        with_pickle(lambda _: nested_tuple_key(100, 2)),
        with_pickle(lambda _: nested_tuple_key(200_000, 1)),
        saved(STATE)[:-200],
        b"",
        b"<html>Sign in</html>",
    ],
    ids=["huge shape", "huge string", "huge memo", "doubling key", "deep key", "cut off", "empty", "page"],
)
def test_absurd_or_damaged_checkpoint_is_refused(tmp_path, content):
    with pytest.raises(ModelError, match="not a usable PyTorch checkpoint"):
        read_checkpoint(written(tmp_path, content))


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, 10**4), st.integers(0, 255)), min_size=1, max_size=4), st.booleans())
def test_fuzzed_checkpoint_gives_small_arrays_or_a_model_error(tmp_path_factory, damage, zipped):
    def spoil(content):
        spoilt = bytearray(content)
        for place, value in damage:
            spoilt[place % len(spoilt)] = value
        return bytes(spoilt)

    content = with_pickle(spoil) if zipped else spoil(saved(STATE, _use_new_zipfile_serialization=False))
    try:
        arrays = read_checkpoint(written(tmp_path_factory.mktemp("fuzz"), content))
    except ModelError:
        return
    assert sum(array.copy().nbytes for array in arrays.values()) < len(content)


@pytest.fixture(scope="module")
def resnet():
    return Reference("resnet34")


def state_of(reference, prefix=""):
    return {prefix + name: torch.from_numpy(value) for name, value in reference.checkpoint.items()}


def in_pyannote_container(reference, monkeypatch):
    task = types.ModuleType("pyannote.audio.core.task")
    task.Specifications = type("Specifications", (), {"__module__": task.__name__})
    task.Problem = enum.Enum("Problem", ["REPRESENTATION"], module=task.__name__)
    for name in ("pyannote", "pyannote.audio", "pyannote.audio.core", task.__name__):
        monkeypatch.setitem(sys.modules, name, task)
    specifications = task.Specifications()
    specifications.problem = task.Problem.REPRESENTATION
    notes = {"versions": {"torch": torch.__version__}, "specifications": specifications}
    return {"state_dict": state_of(reference, "resnet."), "pyannote.audio": notes}


def in_wespeaker_container(reference, monkeypatch):
    return {name: value.float() for name, value in state_of(reference).items()} | {
        "projection.weight": torch.ones(9, 256)
    }


@pytest.mark.parametrize(
    ("container", "file"), [(in_pyannote_container, "pytorch_model.bin"), (in_wespeaker_container, "avg_model")]
)
def test_resnet34_containers_match_the_authors(resnet, tmp_path, monkeypatch, container, file):
    torch.save(container(resnet, monkeypatch), tmp_path / file)
    [model] = resolve(tmp_path)
    assert (model.front_end, model.identity) == ("wespeaker", resnet.model.identity)
    features, expected = resnet.cases[0]
    np.testing.assert_allclose(unit(float_engine(model).network(features)), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"layer3.2.bn1.bias": None}, "layer3.2.bn1.bias is missing"),
        ({"layer5.weight": torch.ones(1)}, "layer5.weight is unexpected"),
        ({"bn1.bias": torch.ones(31)}, r"bn1.bias has shape \[31\], not \[32\]"),
        ({"bn1.bias": torch.full((32,), torch.nan)}, "bn1.bias holds NaN"),
    ],
)
def test_mismatch_names_the_tensor(resnet, tmp_path, change, message):
    state = {name: value for name, value in (state_of(resnet) | change).items() if value is not None}
    with pytest.raises(ModelError, match=message):
        samevoice.load(written(tmp_path, saved(state)))


def test_campplus_front_end_comes_from_checksum_config_or_option(campplus, tmp_path):
    assert resolve(campplus, front_end="wespeaker")[0].front_end == "3d-speaker"
    unknown = written(tmp_path, saved(state_of(Reference("campplus"))))
    with pytest.raises(UsageError, match="--front-end"):
        resolve(unknown)
    assert resolve(unknown, front_end="3d-speaker")[0].front_end == "3d-speaker"
    (tmp_path / "config.yaml").write_text("model: CAMPPlus\nmodel_args:\n  feat_dim: 80\n")
    assert resolve(unknown)[0].front_end == "wespeaker"
