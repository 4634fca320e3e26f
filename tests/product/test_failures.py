"""What any command does when its output, its terminal or the memory is not as it should be."""

import errno
import json
import os
import subprocess
import sys
import tempfile

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper

from samevoice.cli.reporting import finish
from samevoice.models import download
from samevoice.support.errors import ModelError, UsageError
from samevoice.support.storage import check_output_folder, replacing

TOO_MANY = 1 << 50


@pytest.mark.parametrize(
    "output", ["file/v.npy", "loop", "loop/v.npy", "long" * 80, "locked/new/v.npy"], ids=lambda name: name[:12]
)
def test_unwritable_output_is_refused_before_any_work(cli, hub, voices, tmp_path, monkeypatch, output):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "locked").mkdir(0o500)
    if output.startswith("locked") and os.access("locked", os.W_OK):  # nothing is locked to an administrator
        monkeypatch.setattr(tempfile, "TemporaryFile", lambda dir: refuse(dir / "probe"))
    outcome = cli("embed", voices, "-o", output)
    [line] = outcome.stderr.splitlines()
    assert (outcome.status, hub.requests) == (1, [])
    assert line.startswith(f"Error: {output}: ")


def refuse(path):
    raise OSError(errno.EACCES, "Permission denied", str(path))


def test_output_folder_is_tried_without_being_made(tmp_path):
    check_output_folder(tmp_path / "new" / "folder")
    assert not list(tmp_path.iterdir())
    (tmp_path / "file").touch()
    with pytest.raises(UsageError, match="is a file"):
        check_output_folder(tmp_path / "file")
    with pytest.raises(OSError, match="below"):
        check_output_folder(tmp_path / "file" / "below")


def test_failed_write_names_the_output_and_not_its_draft(tmp_path):
    with pytest.raises(PermissionError) as raised, replacing(tmp_path / "out.csv") as draft:
        refuse(draft)
    assert raised.value.filename == str(tmp_path / "out.csv")


def exhaust_onnx_runtime():
    size = helper.make_tensor_value_info("size", TensorProto.INT64, [1])
    zeros = helper.make_tensor_value_info("zeros", TensorProto.FLOAT, [None])
    graph = helper.make_graph([helper.make_node("ConstantOfShape", ["size"], ["zeros"])], "zeros", [size], [zeros])
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])
    onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"size": np.array([TOO_MANY])})


def exhaust_while_loading():
    try:
        exhaust_onnx_runtime()
    except Exception as error:
        raise ModelError("The model cannot be run.") from error


@pytest.mark.parametrize(
    "exhaust",
    [
        lambda: np.ones(TOO_MANY),
        exhaust_onnx_runtime,
        exhaust_while_loading,
    ],
    ids=["NumPy", "ONNX Runtime", "wrapped"],
)
def test_running_out_of_memory_gives_one_line(cli, monkeypatch, exhaust):
    monkeypatch.setattr(download, "fetch", lambda name: exhaust())
    outcome = cli("models", "fetch", "campplus")
    [line] = outcome.stderr.splitlines()
    assert (outcome.status, "Out of memory" in line) == (1, True)


def test_control_characters_reach_no_terminal(cli, capsys):
    name = "a\x1b[2J\x9b\r\u202e\x7fb"
    assert "a\\x1b[2J\\x9b\\r\\u202e\\x7fb\\n." in cli("models", "fetch", name + "\n").stderr
    finish(None, f"{name}\t1\nc\t2", as_json=False)
    assert capsys.readouterr().out == "a\\x1b[2J\\x9b\\r\\u202e\\x7fb\t1\nc\t2\n"
    finish([name], "", as_json=True)
    printed = capsys.readouterr().out
    assert (json.loads(printed), printed.replace("\n", "").isprintable()) == ([name], True)


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_redirected_output_is_utf8_whatever_the_code_page(tmp_path, options):
    environment = os.environ | {"PYTHONIOENCODING": "cp1252", "SAMEVOICE_CACHE": str(tmp_path / "Łukasz")}
    printed = subprocess.check_output([sys.executable, "-m", "samevoice", "cache", "show", *options], env=environment)
    assert "Łukasz" in printed.decode()
