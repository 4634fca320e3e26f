"""A disk that fills up while a command writes."""

import resource
import subprocess
import sys

import pytest


@pytest.mark.parametrize("command", ["embed", "retrieve", "cluster"])
def test_full_disk_is_one_message_and_the_older_output_stays(command, voices, tmp_path, monkeypatch):
    monkeypatch.setenv("SAMEVOICE_CACHE", str(tmp_path / "cache"))
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "result").write_text("older")
    clips = sorted(voices.glob("*.opus"))[::4]
    arguments = [sys.executable, "-B", "-m", "samevoice", command, *clips, "--model", "builtin", "-o", "result"]
    process = subprocess.run(
        arguments,
        cwd=tmp_path / "out",
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)),
    )
    assert (process.returncode, "Traceback" in process.stderr) == (1, False), process.stderr
    assert process.stderr.splitlines()[-1].startswith("Error: ")
    assert {path.name: path.read_text() for path in (tmp_path / "out").iterdir()} == {"result": "older"}
