"""Each long command under kill -9, Ctrl-C and a disk that fills up. FAULT_MOMENTS=20 tries more than one moment."""

import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

MOMENTS = int(os.environ.get("FAULT_MOMENTS", "1"))
BUILTIN = "--model builtin"
TRAINING = "--recipe tiny.toml --steps 4 --jobs 1 -o out"
COMMANDS = [
    f"embed clips {BUILTIN} -o out/vectors.npy",
    f"retrieve clips {BUILTIN} -k 3 -o out/neighbours.csv",
    f"cluster clips {BUILTIN} -o out/clusters.csv",
    f"tune clips {BUILTIN} -k 2 --labels labels.csv -o out/ranking.toml",
    f"verify --trials trials.txt {BUILTIN} -o out/scores.txt",
    f"enroll A clips {BUILTIN} --library out/voices.sqlite",
    "identify clips --library known.sqlite -o out/names.csv",
    f"diarize clips {BUILTIN} --segmentation none -o out",
    f"index clips {BUILTIN} -o out",
    f"calibrate strangers.csv {BUILTIN} -o out",
    "export builtin --to bundle -o out",
    f"train labels.csv {TRAINING}",
    f"distill labels.csv --teacher builtin {TRAINING}",
    f"adapt clips {BUILTIN} {TRAINING}",
]
TINY = """
architecture = "ecapa-quick"
batch = 4
held_out = 0
adaptation = { rounds = 2, fewest_files = 2 }
stages = [{ epochs = 1, learning_rate = 1e-4, chunk_seconds = 0.5 }]
"""
STATUSES = {"kill": {-9}, "interrupt": {0, 130}, "fill": {0, 1}}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, voices, cli):
    folder = tmp_path_factory.mktemp("inputs")
    (folder / "clips").mkdir()
    clips = [Path(shutil.copy(clip, folder / "clips")).relative_to(folder) for clip in voices.glob("*-0[123].opus")]
    clips.sort()
    (folder / "labels.csv").write_text("filepath,speaker_id\n" + "".join(f"{c},{c.name[:7]}\n" for c in clips))
    (folder / "strangers.csv").write_text("filepath,speaker_id\n" + "".join(f"{c},{c.stem}\n" for c in clips[:10]))
    (folder / "trials.txt").write_text("".join(f"{clips[0]} {clip}\n" for clip in clips))
    (folder / "tiny.toml").write_text(TINY)
    cli("enroll", "A", folder / clips[0], "--model", "builtin", "--library", folder / "known.sqlite")
    return folder


def results(cli):
    """What is in `out`, but for what holds times. A library is known by what it lists."""
    files = {path.name: path for path in Path("out").glob("[!.]*") if not path.name.startswith(("index.", "training."))}
    found = {name: path.read_bytes() for name, path in files.items() if ".sqlite" not in name}
    if "voices.sqlite" in files and (
        names := cli("library", "list", "--library", files["voices.sqlite"], "--json").json
    ):
        found["names"] = names
    return found


def struck(fault, moment, command):
    for folder in ("out", "cache" if command.startswith("embed") else "cache/vectors"):  # preparing is slow, and alike
        shutil.rmtree(folder, ignore_errors=True)
    arguments = [sys.executable, "-B", Path(__file__).with_name("faulty.py"), fault, str(moment), *command.split()]
    process = subprocess.Popen(
        arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True
    )
    stdout, stderr = process.communicate(timeout=300)
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)  # nothing is left behind
    return process.returncode, stdout, stderr


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.split()[0])
def test_a_fault_leaves_whole_files_or_none_and_a_rerun_finishes(command, inputs, cli, monkeypatch):
    monkeypatch.chdir(inputs)
    monkeypatch.setenv("SAMEVOICE_CACHE", str(inputs / "cache"))
    cli("embed", "clips/voice-a-01.opus", "--model", "builtin", "-o", "prepared.npy")
    status, stdout, stderr = struck("kill", 0, command)
    assert status == 0, stderr
    expected, operations, chance = results(cli), int(stdout.split()[-1]), random.Random(command)
    assert expected
    for fault, statuses in STATUSES.items():
        for moment in chance.sample(range(1, operations + 1), min(MOMENTS, operations)):
            status, _, stderr = struck(fault, moment, command)
            story = f"{fault} at operation {moment} of {operations}: {stderr}"
            assert (status in statuses, "Traceback" in stderr) == (True, False), story
            assert (status == 1) == ("Error: " in stderr), story
            left = results(cli)
            assert left == (expected if status == 0 else {name: expected[name] for name in left}), story
            assert cli(*command.split()).status == 0, story
            assert results(cli) == expected, story


@pytest.mark.parametrize(("command", "is_first_use"), [(COMMANDS[0], True), (COMMANDS[0], False), (COMMANDS[1], False)])
def test_a_full_disk_leaves_the_older_output(command, is_first_use, inputs, cli, monkeypatch, tmp_path):
    monkeypatch.chdir(inputs)
    monkeypatch.setenv("SAMEVOICE_CACHE", str(tmp_path))
    if not is_first_use:
        cli("embed", "clips/voice-a-01.opus", "--model", "builtin", "-o", "prepared.npy")
    (older := Path("older.npy")).write_text("older")
    status, _, stderr = struck("fill", 1, f"{command.rpartition(' ')[0]} {older}")
    assert (status, older.read_text(), list(inputs.glob(".*"))) == (1, "older", [])
    assert not Path("older.npy.json").exists()
    assert "Traceback" not in stderr
    assert stderr.splitlines()[-1].startswith("Error: ")
