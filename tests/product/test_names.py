"""Old archives hold file names in other encodings. Every command must get through them, and through spaces."""

import os
import shutil

import pytest

ODD = os.fsdecode(b"caf\xe9 ")
COMMANDS = [
    "embed clips --model builtin -o out.npy",
    "retrieve clips --model builtin -k 2 -o out.csv",
    "cluster clips --model builtin -o out.csv",
    "enroll A clips --model builtin --library out.sqlite",
    "identify clips --library out.sqlite",
    "diarize clips --model builtin --segmentation none -o archive",
    "train clips --model builtin --recipe robust --steps 1 -o trained",
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, voices, cli):
    clips = tmp_path_factory.mktemp("names") / "clips"
    clips.mkdir()
    for clip in voices.glob("voice-[ab]-0[12].opus"):
        shutil.copy(clip, clips / f"{ODD}{clip.name}")
    (clips / f"{ODD}bad.wav").write_text("not audio")
    cli("enroll", "B", clips, "--model", "builtin", "--library", clips.parent / "out.sqlite")
    return clips.parent


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.split()[0])
def test_a_name_that_is_not_utf8_is_written_as_text(command, folder, cli, monkeypatch):
    monkeypatch.chdir(folder)
    outcome = cli(*command.split(), "--json")
    assert outcome.status == 3
    assert "caf\\\\udce9 bad.wav" in repr(outcome.json)


def test_such_a_name_is_printed(folder, cli):
    assert (
        b"caf\\udce9 voice-a-01.opus: "
        in cli("identify", folder / "clips", "--library", folder / "out.sqlite").stdout.encode()
    )
