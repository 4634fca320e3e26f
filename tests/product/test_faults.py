"""A disk that fills up while a command writes."""

import resource
import subprocess
import sys

import pytest

import samevoice


@pytest.mark.parametrize(("command", "is_first_use"), [("embed", True), ("embed", False), ("retrieve", False)])
def test_full_disk_is_one_message_and_the_older_output_stays(command, is_first_use, voices, tmp_path, monkeypatch):
    monkeypatch.setenv("SAMEVOICE_CACHE", str(tmp_path / "cache"))
    if not is_first_use:
        samevoice.embed(voices / "voice-a-01.opus", "builtin")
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
