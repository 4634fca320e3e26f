"""An archive that 0.1 wrote, from two conversations of the example voices with `builtin`, opens whole."""

import json
import shutil
import sqlite3
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import soundfile

from samevoice.archive import Archive
from samevoice.audio.samples import read_audio
from samevoice.support.storage import file_sha256

RELEASED = Path(__file__).parent.parent / "released" / "archive"


@pytest.fixture
def archive(builtin, tmp_path):
    return Archive(shutil.copytree(RELEASED, tmp_path / "archive"), builtin)


def check_whole(archive, voices):
    for result in archive.results():
        before, now = json.loads((RELEASED / f"{result.name}.json").read_text()), json.loads(result.render("json"))
        assert [now[key] for key in ("seconds", "detector", "speakers", "turns")] == [
            before[key] for key in ("seconds", "detector", "speakers", "turns")
        ]
        assert [cue["speaker"] for cue in now.get("cues", ())] == [cue["speaker"] for cue in before.get("cues", ())]
    assert [person.label for person in archive.people()] == ["Bo Ray", "speaker-1", "speaker-3"]
    assert [hit.speaker for hit in archive.search(voices / "voice-b-09.opus")] == ["Bo Ray"] * 4


def test_it_keeps_everything_and_knows_its_own_files(archive, voices):
    check_whole(archive, voices)
    (edited := archive.folder / "two.srt").write_text("Edited before the upgrade.")
    assert archive.forget("Bo Ray") == [edited]
    assert not [
        path
        for path in archive.folder.iterdir()
        for trace in (b"Bo Ray", b"Bo_Ray", b"Goodbye")
        if trace in path.read_bytes()
    ]
    assert "speaker-1: Good morning" in (archive.folder / "one.srt").read_text()


def test_a_read_only_index_is_read_and_left_as_it_is(archive, voices, monkeypatch):
    connect = partial(sqlite3.connect, uri=True)  # root would write to a file whatever its permissions
    monkeypatch.setattr(
        sqlite3, "connect", lambda path, **options: connect(f"file:{path}?mode=ro".replace(":?mode=ro", ":"), **options)
    )
    check_whole(archive, voices)
    assert (archive.folder / "index.sqlite").read_bytes() == (RELEASED / "index.sqlite").read_bytes()


def test_it_grows_and_an_assigned_stretch_gets_its_vector_from_the_audio(archive, voices, tmp_path):
    def converse(name, *parts):
        samples = [np.pad(read_audio(voices / f"voice-{part}.opus"), (0, 8000)) for part in parts]
        soundfile.write(tmp_path / name, np.concatenate(samples), 16_000)
        return tmp_path / name

    old = [converse("one.wav", "a-01", "b-01", "a-02", "b-02"), converse("three.wav", "b-05", "b-06", "b-07")]
    archive.people()
    with sqlite3.connect(archive.folder / "index.sqlite") as database:  # as a decoder's last bits may differ here
        database.execute("UPDATE recordings SET sha256 = ? WHERE stem = 'one'", [file_sha256(old[0])])
    database.close()
    assert archive.add(old, segmentation="none").diarized == [str(old[1])]
    assert [speaker.label for speaker in archive.result("three").speakers] == ["Bo Ray"]
    assert archive.assign("one", 10.5, 13, None).person == "speaker-4"
    hits = archive.search(voices / "voice-a-09.opus", threshold=-1000, limit=4)
    assert {hit.speaker for hit in hits} == {"speaker-1", "speaker-4"}
