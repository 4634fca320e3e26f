"""An archive's folder and its recordings: whose files are whose, and what may move or vanish."""

import io
import shutil
from pathlib import Path

import pytest

from samevoice.archive import Archive
from samevoice.archive.stems import Stems

SRT = "1\n00:00:00,000 --> 00:00:03,000\n{}\n"


def test_stems_differ_in_rttm_and_where_case_is_ignored():
    stems = Stems({"a_b"}.__contains__)
    names = ["A b.wav", "a_B.mp3", "é" * 200 + ".wav", "c.wav", "c.labels.wav"]
    assert [stems.take(f"x/{name}") for name in names] == ["x-A b", "a_B-2", "é" * 110, "c", "x-c.labels"]
    assert stems.take("x/y.wav", "../id") == ".._id"


def test_the_user_s_own_files_are_left_and_named(empty_studio, caplog):
    studio = empty_studio
    studio.record(a="ann bob", b="bob")
    own = {Path("in", name): f"my {name}" for name in ("a.rttm", "a.json", "speakers.csv")} | {
        Path("in/a.srt"): SRT.format("Hi.")
    }
    for file, text in own.items():
        file.write_text(text)
    studio.archive = Archive("in", studio.model)
    for _ in range(2):
        assert set(studio.add(formats=["srt", "json", "vtt"], transcripts="in").left) == set(own)
    assert "Left in/a.rttm as it is" in caplog.text
    assert "<v speaker-1>Hi." in Path("in/a.vtt").read_text()
    assert studio.archive.result("b").transcript is None
    Path("in/a.wav").unlink()
    studio.archive.prune()
    assert {file: file.read_text() for file in own} == own
    assert not Path("in/a.vtt").exists()


def test_an_edited_file_is_kept_until_it_is_moved_away(studio):
    Path("out/a.rttm").write_text(edited := Path("out/a.rttm").read_text().replace("speaker-1", "Ann"))
    studio.archive.name("speaker-2", "Bob")
    assert studio.add(formats=["vtt"]).left == [Path("out/a.rttm")]
    assert (Path("out/a.rttm").read_text(), studio.labels("b")) == (edited, "Bob 3 Bob")
    Path("out/a.rttm").unlink()
    assert (studio.add().left, studio.labels("a")) == ([], "1 Bob 1 Bob")


@pytest.mark.parametrize("leaves_a_mount_point", [False, True])
def test_an_unplugged_disk_is_not_pruned(leaves_a_mount_point, studio, caplog):
    studio.archive.name("speaker-4", "Dan")
    Path("in").rename("elsewhere")
    if leaves_a_mount_point:
        Path("in").mkdir()
    assert (studio.archive.prune(), studio.labels("c")) == ([], "Dan 1")
    assert "may be unplugged" in caplog.text
    assert len(studio.archive.prune(under=["in"])) == 3
    assert b"Dan" not in studio.contents()


def test_a_deleted_file_stays_until_it_is_pruned_and_its_label_is_not_used_again(cli, studio):
    Path("in/c.wav").unlink()
    assert "The file is gone" in cli("search", "speaker-4", "out").stderr
    assert [hit.missing for hit in studio.archive.search("speaker-4")] == [True]
    assert studio.archive.prune() == [str(Path("in/c.wav").absolute())]
    assert not list(Path("out").glob("c.*"))
    studio.record(d="eve")
    studio.add()
    assert studio.labels("d") == "5"


@pytest.mark.parametrize("keeps_the_original", [False, True])
def test_an_archive_and_its_recordings_move_together(keeps_the_original, studio):
    for folder in ("in", "out"):
        (shutil.copytree if keeps_the_original else shutil.move)(folder, Path("disk", folder))
    studio.archive = Archive("disk/out", studio.model)
    assert [hit.file for hit in studio.archive.search("speaker-3")] == [str(Path("disk/in/b.wav").absolute())]
    assert studio.add("disk/in").diarized == []
    assert Path("disk/out/speakers.csv").read_text().count("disk/in") == 6


def test_renamed_recordings_are_recognised_even_if_they_take_each_other_s_names(studio):
    studio.archive.assign("a", 0, 3, "Eve")
    Path("in/b.wav").rename("in/new.wav")
    Path("in/a.wav").rename("in/b.wav")
    update = studio.add()
    assert (update.diarized, update.stems) == ([], {"in/b.wav": "a", "in/c.wav": "c", "in/new.wav": "b"})
    assert studio.labels("a") == "Eve 2 1 2"


def test_transcripts_are_paired_by_stem_and_then_by_folder(empty_studio, caplog):
    for name in ("in/1990/tape.wav", "in/1991/tape.wav", "in/talk.wav", "in/mute.wav", "in/bad.wav"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(f"ann #{name}")
    for name in ("1990/tape.srt", "1991/Tape.wav.srt", "tape.srt", "talk.en.srt", "other.srt"):
        Path("words", name).parent.mkdir(parents=True, exist_ok=True)
        Path("words", name).write_text(SRT.format(name))
    Path("words/bad.json").write_text("{}")
    update = empty_studio.add(transcripts="words")
    texts = {path.stem: path.read_text().split()[-1] for path in Path("out").glob("*.srt")}
    assert texts == {"tape": "1990/tape.srt", "1991-tape": "1991/Tape.wav.srt", "talk": "talk.en.srt"}
    assert list(update.skipped) == ["words/bad.json"]
    assert "no transcript for in/mute.wav" in caplog.text


def test_an_upload_is_kept_under_a_safe_name_and_discarded_only_if_unused(studio):
    archive = studio.archive
    first, same, other = (archive.keep(io.BytesIO(text), "..\\../up.wav") for text in (b"ann", b"ann", b"bob"))
    assert [first, same, other] == [Path("out/recordings", name) for name in ("up.wav", "up.wav", "up-2.wav")]
    studio.add(first)
    for path in (first, other, Path("in/a.wav")):
        archive.discard(path)
    assert (list(first.parent.iterdir()), studio.labels("up")) == ([first], "1")


def test_control_characters_stay_out_of_search_s_columns(cli, empty_studio):
    empty_studio.record(**{"a\tb\n\x1b[2J": "ann"})
    empty_studio.add()
    (line,) = cli("search", "speaker-1", "out").stdout.splitlines()
    assert line.split("\t")[0].endswith(r"a\tb\n\x1b[2J.wav")


def test_an_unwritable_folder_is_noticed_before_any_work(cli, empty_studio):
    Path("file").touch()
    for command in ("diarize", "index"):
        outcome = cli(command, "absent.wav", "-o", "file/out", "--model", "absent")
        assert (outcome.status, outcome.stderr) == (1, "Error: file/out: Not a directory.\n")


def test_a_recording_that_another_has_overwritten_is_gone(studio):
    Path("in/a.wav").replace("in/b.wav")
    assert studio.add().stems == {"in/b.wav": "a", "in/c.wav": "c"}
    assert [each.missing for each in studio.archive.recordings()] == [False, True, False]
