"""Fixtures for real speech and real weights, and for running commands."""

import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from samevoice.cli import main
from tests.hub import mock_hub

pytest_plugins = ["tests.conversations"]

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _private_folders(tmp_path_factory):
    os.environ["SAMEVOICE_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["SAMEVOICE_LIBRARY"] = str(tmp_path_factory.mktemp("library") / "voices.sqlite")


@pytest.fixture(scope="session")
def shared():
    """The folder of real speech and reference outputs beside the checkout."""
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs real speech and reference outputs in ../shared")
    return folder


@pytest.fixture(scope="session")
def campplus(shared):
    """The path of the published CAM++ checkpoint."""
    folder = Path.home() / ".cache" / "samevoice-tests"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        return Path(subprocess.check_output([sys.executable, shared / "test-weights", folder], text=True).strip())


@pytest.fixture(scope="session")
def voices():
    """The synthesised examples: a folder of clips with labels.csv."""
    return ROOT / "examples" / "voices"


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A hub on loopback in place of the real ones, with an empty cache."""
    with mock_hub(monkeypatch, tmp_path / "cache") as hub:
        yield hub


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)


@pytest.fixture(scope="session")
def cli():
    """Run a command in this process: cli("embed", path, "-o", out) gives an Outcome."""

    def run(*arguments):
        stdout, stderr = io.StringIO(), io.StringIO()
        with redirect_stdout(stdout), redirect_stderr(stderr), pytest.raises(SystemExit) as exited:
            main([str(argument) for argument in arguments])
        return Outcome(exited.value.code or 0, stdout.getvalue(), stderr.getvalue())

    return run
