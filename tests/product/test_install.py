"""The README's first command as typed, in a copy of the checkout, and what that base install can and cannot do."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import samevoice
from tests.media import encode

ROOT = Path(__file__).parents[2]


NEWEST_SUPPORTED = 14  # the last Python 3 for which all dependencies have wheels


def installed(folder, python="python3"):
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    command = re.search(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    # pip reads PIP_COMPILE as "do not compile", which saves half a minute.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | {"PIP_COMPILE": "0"}
    subprocess.run(["bash", "-ec", command.replace("python3", python, 1)], cwd=folder, env=environment, check=True)
    shutil.rmtree(folder / "src")
    return folder


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    return installed(tmp_path_factory.mktemp("install") / "samevoice")


@pytest.fixture
def newest_python():
    for minor in range(NEWEST_SUPPORTED, sys.version_info.minor, -1):
        # A version manager's shim can be there without its Python.
        if (path := shutil.which(f"python3.{minor}")) and not subprocess.run(
            [path, "-V"], capture_output=True
        ).returncode:
            return path
    pytest.skip(f"needs a Python newer than 3.{sys.version_info.minor} on the PATH, or micromamba to install one")


def run(checkout, program, *arguments):
    return subprocess.run([f".venv/bin/{program}", *arguments], cwd=checkout, capture_output=True, text=True)


def test_first_command_finds_the_example_voices(checkout):
    assert (
        samevoice.evaluate_retrieval(checkout / "neighbours.csv", checkout / "examples/voices/labels.csv").precision
        > 0.9
    )


def test_the_newest_python_retrieves_and_diarizes_ordinary_files(newest_python, example_talk, tmp_path):
    checkout = installed(tmp_path / "samevoice", newest_python)
    scores = samevoice.evaluate_retrieval(checkout / "neighbours.csv", checkout / "examples/voices/labels.csv")
    assert scores.precision > 0.9

    samples, _ = example_talk("abab")
    talks = {"radio.mp3": "libmp3lame", "phone.m4a": "aac", "video.mp4": "aac"}
    for name, codec in talks.items():
        encode(checkout / name, samples, 16_000, codec, video=name == "video.mp4")
    process = run(
        checkout, "samevoice", "diarize", *talks, "-o", "out", "--model=builtin", "--segmentation=none", "--json"
    )
    assert process.returncode == 0, process.stderr
    assert [len(recording["speakers"]) for recording in json.loads(process.stdout)["recordings"]] == [2, 2, 2]


def test_base_install_has_no_torch_and_still_exports(checkout):
    assert "No module named 'torch'" in run(checkout, "python", "-c", "import torch").stderr
    assert run(checkout, "samevoice", "export", "builtin", "--to", "onnx", "-o", "builtin.onnx").returncode == 0


@pytest.mark.parametrize(
    ("extra", "command"),
    [
        ("torch", "train examples/voices/labels.csv -o trained"),
        ("torch", "embed examples/voices --model builtin --device cuda -o v.npy"),
        ("mlx", "embed examples/voices --model builtin --device mlx -o v.npy"),
        ("ray", "embed examples/voices --model builtin --ray 127.0.0.1:9 -o v.npy"),
        ("plot", "evaluate verification scores.txt --labels trials.txt --det det.png"),
        ("serve", "serve --model builtin"),
    ],
)
def test_missing_extra_gets_one_line_that_names_it(checkout, extra, command):
    process = run(checkout, "samevoice", *command.split())
    [line] = process.stderr.splitlines()
    assert (process.returncode, f"'.[{extra}]'" in line) == (1, True)


def test_help_imports_no_heavy_library(checkout):
    imports = run(checkout, "python", "-X", "importtime", "-m", "samevoice", "--help").stderr
    assert "typer" in imports
    assert not re.search(r"\| +(numpy|rich|onnxruntime|scipy)$", imports, re.MULTILINE)
