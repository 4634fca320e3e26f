"""The README's first command as typed, in a copy of the checkout, and what that base install can and cannot do."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import samevoice

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install") / "samevoice"
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    command = re.search(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    # pip reads this as "do not compile", which saves half a minute.
    subprocess.run(["bash", "-ec", command], cwd=folder, env=os.environ | {"PIP_COMPILE": "0"}, check=True)
    shutil.rmtree(folder / "src")
    return folder


def run(checkout, program, *arguments):
    return subprocess.run([f".venv/bin/{program}", *arguments], cwd=checkout, capture_output=True, text=True)


def test_first_command_finds_the_example_voices(checkout):
    assert (
        samevoice.evaluate_retrieval(checkout / "neighbours.csv", checkout / "examples/voices/labels.csv").precision
        > 0.9
    )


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
