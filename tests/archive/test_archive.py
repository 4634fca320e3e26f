import csv
import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest
import soundfile

import samevoice
from samevoice.archive import Archive, search
from samevoice.diarization import diarize
from samevoice.formats.rttm import read_rttm
from samevoice.support.errors import InputError, UsageError


@pytest.fixture(scope="module")
def original(converse, speech, embedder, detector, tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    converse(folder / "in/1990/my tape.wav", "ann bob ann")
    converse(folder / "in/1991/my tape.wav", "cat bob cat", first_clip=3)
    soundfile.write(folder / "in/quiet.wav", [0.0] * 16_000, 16_000)
    soundfile.write(folder / "bob.wav", speech("bob", 9), 16_000)
    Archive(folder / "out", embedder).add(folder / "in", segmentation=detector, formats=["json"])
    return folder


@pytest.fixture
def home(original, tmp_path, monkeypatch):
    """A private copy, to which the index has followed its recordings."""
    shutil.copytree(original / "out", tmp_path / "out")
    (original / "in").rename(tmp_path / "in")
    monkeypatch.chdir(tmp_path)
    shutil.copytree(tmp_path / "in", tmp_path / "kept")
    yield tmp_path
    (tmp_path / "kept").rename(original / "in")


@pytest.fixture
def add(home, embedder, detector):
    def run(inputs="in", **options):
        return Archive("out", embedder).add(inputs, segmentation=detector, **options)

    assert run().diarized == []
    return run


def appearances(home):
    with (home / "out/speakers.csv").open(encoding="utf-8") as file:
        return [(row["speaker"], os.path.relpath(row["file"], home / "in")) for row in csv.DictReader(file)]


def test_one_person_has_one_label_and_equal_stems_stay_apart(home, add):
    assert appearances(home) == [
        ("speaker-1", "1990/my tape.wav"),
        ("speaker-2", "1990/my tape.wav"),
        ("speaker-2", "1991/my tape.wav"),
        ("speaker-3", "1991/my tape.wav"),
    ]
    assert {turn.speaker for turn in read_rttm("out/1991-my tape.rttm")["1991-my_tape"]} == {"speaker-2", "speaker-3"}
    assert {turn.speaker for turn in read_rttm("out/my tape.rttm")["my_tape"]} == {"speaker-1", "speaker-2"}
    assert (home / "out/quiet.rttm").read_text() == ""
    assert (home / "out/index.sqlite").stat().st_mode & 0o077 == 0


def test_a_rerun_does_only_new_and_changed_files_and_keeps_labels(home, add, converse):
    converse(home / "in/0 new.wav", "cat cat", first_clip=7)
    converse(home / "in/1990/my tape.wav", "bob bob", first_clip=1)
    (home / "in/1991/my tape.wav").touch()
    (home / "in/broken.wav").write_text("not sound")
    update = add()
    assert update.diarized == ["in/0 new.wav", "in/1990/my tape.wav"]
    assert list(update.skipped) == ["in/broken.wav"]
    assert [label for label, _ in appearances(home)] == ["speaker-2", "speaker-2", "speaker-3", "speaker-3"]


def test_lost_outputs_and_new_formats_come_from_the_index(home, add):
    before = (home / "out/my tape.rttm").read_text()
    (home / "out/my tape.rttm").unlink()
    assert add(formats=["vtt"]).diarized == []
    assert (home / "out/my tape.rttm").read_text() == before
    assert "<v speaker-2>" in (home / "out/my tape.vtt").read_text()


def test_another_count_does_the_file_again(home, add):
    assert add("in/1990", speakers=1).diarized == ["in/1990/my tape.wav"]
    assert len(json.loads((home / "out/my tape.json").read_text())["speakers"]) == 1


def test_a_file_that_has_become_unreadable_keeps_its_result(home, add):
    before = (home / "out/my tape.rttm").read_text()
    for content in (b"", b"<html>Not found</html>", bytes(5000), b"fLaC"):
        (home / "in/1990/my tape.wav").write_bytes(content)
        assert list(add().skipped) == ["in/1990/my tape.wav"]
        assert (home / "out/my tape.rttm").read_text() == before


def test_a_segment_keeps_its_id_and_its_file_s_clock(home, add):
    (home / "wav.scp").write_text("talk/7 in/1990/my tape.wav\n")
    (home / "parts.csv").write_text("filepath,start,end\nin/1991/my tape.wav,3.2,6.8\n")
    (stem,) = add("parts.csv").stems.values()
    turns = Archive("out").result(stem).turns
    assert ({turn.speaker for turn in turns}, 3.2 <= turns[0].start < turns[-1].end <= 6.8) == ({"speaker-2"}, True)
    assert Archive("other", Archive("out").embedder).add("wav.scp", segmentation="none").stems.popitem()[1] == "talk_7"
    assert (home / "other/talk_7.rttm").read_text().startswith("SPEAKER talk_7 ")


def test_search_finds_a_voice_and_nobody_else(cli, original, home, add, embedder):
    hits = cli("search", original / "bob.wav", "out", "--json").json
    assert {hit["file"] for hit in hits} == {str(home / "in" / year / "my tape.wav") for year in ("1990", "1991")}
    assert all(3 < hit["start"] < hit["end"] < 7 and hit["speaker"] == "speaker-2" for hit in hits)
    scores = [hit.score for hit in search(original / "bob.wav", "out", embedder, threshold=-1000)]
    assert scores == sorted(scores, reverse=True)
    assert len(scores) > len(hits)
    assert len(search(original / "bob.wav", "out", embedder, limit=1)) == 1
    with pytest.raises(samevoice.AudioError, match="no speech"):
        search("in/quiet.wav", "out", embedder)


def test_enrolled_voices_get_their_names(original, home, add, embedder, detector):
    library = samevoice.Library("voices.sqlite", embedder)
    with pytest.raises(InputError, match="no voice library"):
        add(library="voices.sqlite")
    library.enroll("=Bob Ray", original / "bob.wav")
    assert add(library="voices.sqlite").diarized == []
    assert [label for label, _ in appearances(home)] == ["speaker-1", "'=Bob Ray", "'=Bob Ray", "speaker-3"]
    assert " =Bob_Ray " in (home / "out/my tape.rttm").read_text()
    result = diarize("in/1991/my tape.wav", library=library, segmentation=detector)
    assert [speaker.label for speaker in result.speakers] == ["speaker-1", "=Bob Ray"]


def test_a_speaker_is_enrolled_by_label(cli, original, home, add, embedder):
    assert cli("enroll", "Bob", "out", "--speaker", "speaker-2", "--library", "voices.sqlite").status == 0
    assert samevoice.Library("voices.sqlite", embedder).identify(original / "bob.wav")[0].name == "Bob"
    assert " Bob " in (home / "out/1991-my tape.rttm").read_text()
    with pytest.raises(InputError, match="Nobody has the label"):
        Archive("out", embedder).enroll("speaker-9", "Nobody", "voices.sqlite")


def test_a_transcript_gets_speakers_keeps_them_and_is_never_overwritten(home, add):
    text = "1\n00:00:00,000 --> 00:00:03,000\nHello.\n\n2\n00:00:04,000 --> 00:00:06,000\nHi.\n"
    (home / "words.srt").write_text(text)
    add("in/1990", transcript="words.srt")
    assert add("in/1990", formats=["vtt"], speakers=2).diarized
    assert (
        "speaker-1: Hello.\n\n2\n00:00:04,000 --> 00:00:06,000\nspeaker-2: Hi."
        in (home / "out/my tape.srt").read_text()
    )
    assert "<v speaker-2>Hi." in (home / "out/my tape.vtt").read_text()
    with pytest.raises(UsageError, match="one of the inputs"):
        add("in/1990", transcript="out/my tape.srt")
    with pytest.raises(UsageError, match="one recording"):
        add(transcript="words.srt")


def test_the_command_shows_a_timeline_and_skips_what_it_cannot_read(cli, home, add, segmentation):
    outcome = cli("diarize", "in", "absent.wav", "-o", "out", "--segmentation", segmentation, "--format", "srt,vtt")
    assert outcome.status == 3
    assert "Skipped absent.wav" in outcome.stderr
    assert "quiet: 0:01, no speech" in outcome.stdout
    assert "0 diarized, 3 unchanged" in outcome.stdout
    first, second = (line.split("|")[1] for line in outcome.stdout.splitlines()[1:3])
    assert (first[len(first) // 2], second[len(second) // 2]) == (" ", "#")
    assert cli("diarize", "in", "-o", "out", "--format", "docx").status == 2


def test_another_model_is_refused(home, campplus):
    with pytest.raises(samevoice.ModelError, match="holds voiceprints made by"):
        Archive("out", [campplus, campplus]).add("in")


def test_a_newer_damaged_or_absent_index_is_refused(cli, home):
    with closing(sqlite3.connect("out/index.sqlite")) as database:
        database.execute("PRAGMA user_version = 3")
    assert "newer samevoice" in cli("search", "in/quiet.wav", "out").stderr
    (home / "out/index.sqlite").write_text("damaged" * 100)
    assert "cannot be used" in cli("diarize", "in", "-o", "out").stderr
    assert "holds no index" in cli("search", "in/quiet.wav", "in").stderr
