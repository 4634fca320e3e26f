"""Indexing clips and vectors, and searching by voice or name."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

import samevoice
from samevoice.archive import Archive, UnknownNameError
from samevoice.support.errors import InputError


def vectors_of(studio, people, takes):
    return np.concatenate([studio.query(f"person {who}", take) for who in people for take in takes])


def test_a_voice_is_found_and_a_stranger_is_nobody(cli, studio):
    hits = studio.archive.search(studio.query("bob"))
    assert sorted((hit.stem, hit.start) for hit in hits) == [("a", 4), ("a", 12), ("b", 0), ("b", 8)]
    assert studio.archive.search(studio.query("bob"), limit=2) == hits[:2]
    assert studio.archive.search(studio.query("bob"), threshold=hits[2].score) == hits[:3]
    everything = [score for _, _, _, score, _ in studio.archive.search(studio.query("bob"), threshold=-np.inf)]
    assert (len(everything), everything) == (9, sorted(everything, reverse=True))
    np.save("stranger.npy", studio.query("eve"))
    outcome = cli("search", "stranger.npy", "out")
    assert (outcome.status, outcome.stdout, "No hit" in outcome.stderr) == (0, "", True)


def test_a_name_is_searched_for_and_a_doubtful_turn_comes_last(empty_studio, builtin):
    studio = empty_studio
    studio.record(a="ann bob ann ann", b="cat")
    studio.add(speakers=1)
    studio.archive.name("speaker-1", "Ann")
    for query in ("Ann", "speaker-1", studio.query("ann")):
        assert [hit.start for hit in studio.archive.search(query)][3:] == [4]
    samevoice.Library("voices.sqlite", builtin).enroll_vectors("Cat", studio.query("cat"), [5, 4, 3.8])
    assert [hit.stem for hit in studio.archive.search("Cat", library="voices.sqlite")] == ["b"]
    with pytest.raises(UnknownNameError, match="nobody enrolled is called Dan"):
        studio.archive.search("Dan", library="voices.sqlite")


def test_vectors_are_indexed_in_several_runs(cli, empty_studio):
    studio, archive = empty_studio, empty_studio.archive
    np.save("first.npy", vectors_of(studio, range(40), range(4)))
    np.save("second.npy", vectors_of(studio, [3, 77], [8, 9]))  # too few to link all anew
    np.save("third.npy", vectors_of(studio, range(3, 50), [5]))
    for name, added, people in (("first", 160, 40), ("second", 4, 41), ("second", 0, 41), ("third", 47, 51)):
        assert cli("index", f"{name}.npy", "-o", "out", "--model", "builtin", "--json").json["indexed"] == added
        assert archive.totals().people == people
        if added == 160:
            archive.name("speaker-6", "Five")
    hits = archive.search(studio.query("person 3"))
    expected = [*(f"first-{row}" for row in range(12, 16)), "second-0", "second-1", "third-0"]
    assert (sorted(hit.stem for hit in hits), {hit.speaker for hit in hits}) == (expected, {"speaker-4"})
    assert len(archive.search(studio.query("person 0"), threshold=-np.inf)) == 211
    assert len(archive.search("Five")) == 5
    archive.forget("Five")
    assert (archive.index("first.npy").diarized, archive.search(studio.query("person 5"))) == ([], [])
    with pytest.raises(InputError, match="have 7 values"):
        archive.index(np.ones((2, 7)))


def test_clips_and_segments_are_indexed_found_and_cut_out(cli, builtin, voices, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for clip in voices.glob("*-0[123].opus"):
        shutil.copy(clip, "in")
    Path("in/broken.wav").write_text("not sound")
    Path("parts.csv").write_text("filepath,start,end\nin/voice-a-01.opus,1,3\n")
    update = Archive("out", builtin).index(["in", "parts.csv"])
    assert (len(update.diarized), list(update.skipped)) == (13, ["in/broken.wav"])
    assert not list(Path("out").glob("*.rttm"))
    samevoice.embed("in", builtin, cache=False).save("vectors.npy")
    assert Archive("other").index("vectors.npy").stems["in/voice-b-02.opus"] == "voice-b-02"

    Path("cut").mkdir()
    lines = cli("search", voices / "voice-a-09.opus", "out", "--clips", "cut", "--threshold", "-1000", "-k", 4).stdout
    hits = [line.split("\t") for line in lines.splitlines()]
    assert all(Path(file).name.startswith("voice-a") for file, *_ in hits)
    assert ["1.00", "3.00"] in [hit[1:3] for hit in hits]
    seconds = [soundfile.info(file).duration for file in sorted(Path("cut").iterdir())]
    assert seconds == pytest.approx([float(end) - float(start) for _, start, end, *_ in hits], abs=0.02)
    (mine := min(Path("cut").iterdir())).write_text("mine")
    cli("search", voices / "voice-a-09.opus", "out", "--clips", "cut", "--threshold", "-1000", "-k", 4)
    assert (mine.read_text(), len(list(Path("cut").iterdir()))) == ("mine", 5)
