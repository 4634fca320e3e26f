"""Enrolling, naming and forgetting."""

import csv
import json
import shutil
import sqlite3
import stat
from contextlib import closing

import numpy as np
import pytest

import samevoice
from samevoice.embedding.cache import cache_path
from samevoice.scoring import Clips, Quality, Rule
from samevoice.speakers import Gallery
from samevoice.speakers.index import PeopleIndex
from samevoice.speakers.scorers import scorer_for
from samevoice.support.arrays import unit
from samevoice.voices import Library, UnknownNameError


@pytest.fixture
def library(builtin, clips_of, tmp_path):
    library = Library(tmp_path / "voices.sqlite", builtin)
    for person, name in enumerate(["Ada", "Bo"]):
        library.enroll_vectors(name, *clips_of(person))
    return library


def named(library, clips, **rule):
    return {match.name for match in library.identify_vectors(*clips, **rule)}


def test_real_voices_are_named_and_a_stranger_is_not(cli, campplus, real_clips, tmp_path):
    first, second, stranger = real_clips
    file = ["--library", tmp_path / "voices.sqlite", "--precision", "exact"]
    assert cli("enroll", "=First", *first[:3], "--model", campplus, *file).stderr == ""
    mixed = cli("enroll", "Second", *second[:3], first[3], *file, "--json")  # the model is remembered
    assert [str(first[3]) in warning for warning in mixed.json["warnings"]] == [True]
    assert "does not sound like" in mixed.stderr

    outcome = cli("identify", first[4], second[4], stranger[0], "gone.wav", *file, "-o", tmp_path / "names.csv")
    rows = list(csv.DictReader((tmp_path / "names.csv").read_text().splitlines()))
    assert outcome.status == 3
    assert [row["name"] for row in rows] == ["'=First", "Second", "", ""]
    assert [bool(row["score"]) for row in rows] == [True, True, True, False]
    assert cli("identify", first[4], *file, "-o", file[1]).status == 2


def test_enrolling_twice_adds_nothing_and_caches_nothing(library, voices, tmp_path, monkeypatch):
    monkeypatch.setenv("SAMEVOICE_CACHE", str(tmp_path / "cache"))
    clips = [voices / "voice-a-01.opus", (np.zeros(16_000), 16_000)]
    first, again = library.enroll("Zoë", clips), library.enroll(" Zoe\u0308 ", clips)
    assert (first.added, again.added, again.clips) == (1, 0, 1)
    assert "no speech" in first.skipped["1"]
    assert library.identify(clips[0].read_bytes())[0].name == "Zoë"
    assert not cache_path().exists()
    with pytest.raises(samevoice.AudioError, match="Nothing was enrolled"):
        library.enroll("Nobody", clips[1])


def test_an_open_library_sees_what_others_change(library, builtin, clips_of):
    other = Library(library.path, builtin)
    assert named(library, clips_of(0, take=1)) == {"Ada"}
    assert named(library, clips_of(2, take=1)) == {None}
    other.enroll_vectors("Cy", *clips_of(2))
    other.enroll_vectors("Ada", *clips_of(0, take=2))
    assert named(library, clips_of(2, take=1)) == {"Cy"}
    updated, fresh = (each.identify_vectors(*clips_of(0, take=1))[0] for each in (library, other))
    assert updated.score == pytest.approx(fresh.score, abs=1e-3)
    other.rename("Ada", "Ada L")
    assert named(library, clips_of(0, take=1)) == {"Ada L"}
    for name in ("Ada L", "Bo", "Cy"):
        other.forget(name)
    assert named(library, clips_of(0, take=1)) == {None}


def test_more_people_ask_for_more_evidence(builtin, clips_of):
    scorer = scorer_for(builtin)  # one for all sizes, since a library also learns from its people
    vectors, measures = map(np.concatenate, zip(*map(clips_of, range(200)), strict=True))
    clips = Clips(vectors, Quality.of(measures))

    def threshold(people):
        gallery = Gallery.of(scorer, clips[: 2 * people], np.arange(2 * people) // 2)
        ((best,),) = gallery.likeliest(scorer.voiceprints(clips[:1]), Rule())
        assert best.person == 0
        return best.verdict.threshold

    assert threshold(2) < threshold(20) < threshold(200)


def test_list_rename_merge_and_export(cli, library, clips_of, tmp_path):
    file = ["--library", library.path]
    assert "library merge" in cli("library", "rename", "Ada", "Bo", *file).stderr
    assert "Nobody called Cy" in cli("library", "merge", "Ada", "Cy", *file).stderr
    assert cli("library", "export", "Ada", "-o", tmp_path / "ada.json", *file).status == 0
    assert cli("library", "merge", "Ada", "Bo", *file).status == 0
    assert cli("library", "list", "--json", *file).json == [{"name": "Bo", "clips": 4, "speech_seconds": 16}]
    exported = json.loads((tmp_path / "ada.json").read_text())["clips"]
    assert np.array([clip["vector"] for clip in exported]) == pytest.approx(clips_of(0)[0], abs=1e-6)
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {0o600}


def test_nothing_of_a_forgotten_person_remains(cli, library, clips_of, tmp_path):
    for take in range(30):
        library.enroll_vectors("Former name", *clips_of(7, take), source="secret-interview.wav")
        library.enroll_vectors(f"person {take}", *clips_of(10 + take))
    library.rename("Former name", "Secret name")
    library.export(export := tmp_path.parent / "secret.json", "Secret name")
    vectors = np.array([clip["vector"] for clip in json.loads(export.read_text())["clips"]], "<f4")
    traces = [b"Secret name", b"secret-interview", *(vector[8:12].tobytes() for vector in vectors)]
    assert all(trace in library.path.read_bytes() for trace in traces)

    assert cli("library", "forget", "Secret name", "--library", library.path).status == 0
    assert list(tmp_path.iterdir()) == [library.path]
    assert not any(trace in library.path.read_bytes() for trace in [*traces, b"Former name"])
    assert named(library, clips_of(0, take=1)) == {"Ada"}
    with pytest.raises(UnknownNameError):
        library.forget("Secret name")


def test_vectors_of_different_models_are_never_compared(library, uncalibrated, voices):
    for act in (lambda other: other.enroll("Cy", voices), lambda other: other.identify(voices)):
        with pytest.raises(samevoice.ModelError, match="made by builtin"):
            act(Library(library.path, uncalibrated))


def test_a_model_without_calibration_names_only_by_a_given_threshold(uncalibrated, clips_of, tmp_path, caplog):
    folder = shutil.copytree(uncalibrated, tmp_path / "model")
    Library(path := tmp_path / "voices.sqlite", folder).enroll_vectors("Ada", *clips_of(0))
    moved = folder.rename(tmp_path / "moved")
    with pytest.raises(samevoice.ModelError, match="if it has moved"):
        named(Library(path), clips_of(0))
    assert named(library := Library(path, moved), clips_of(0, take=1)) == {None}
    assert "samevoice calibrate" in caplog.text
    assert named(library, clips_of(0, take=1), threshold=0.8) == {"Ada"}


def test_other_files_are_refused_and_left_alone(cli, library, voices, tmp_path):
    (tmp_path / "notes.txt").write_text("not a database, but long enough to be looked at")
    for name, statement in (("other.db", "CREATE TABLE t (x)"), ("voices.sqlite", "PRAGMA user_version = 99")):
        with closing(sqlite3.connect(tmp_path / name)) as database:
            database.execute(statement)
    for name, message in (("notes.txt", "not a database"), ("other.db", "another program"), ("voices.sqlite", "newer")):
        before = (tmp_path / name).read_bytes()
        outcome = cli("enroll", "Cy", voices / "voice-a-01.opus", "--library", tmp_path / name, "--model", "builtin")
        assert (outcome.status, message in outcome.stderr, (tmp_path / name).read_bytes()) == (1, True, before)
    assert "no voice library" in cli("identify", voices, "--library", tmp_path / "absent").stderr
    assert not (tmp_path / "absent").exists()


@pytest.mark.parametrize(
    "act", [lambda it: it.forget("Ada M"), lambda it: it.rename("Ada M", "X"), lambda it: it.merge("Ada M", "Bo")]
)
def test_a_name_that_goes_survives_in_no_source(act, library, clips_of):
    library.enroll_vectors("Ada M", *clips_of(3), source="talk03#Ada M")
    library.enroll_vectors("Cy", *clips_of(4), source=["talk04#Ada M", "tapes/Ada M/guest.wav"])
    act(library)
    assert library.clips("Cy").sources == ["talk04", "tapes/[erased]/guest.wav"]
    assert b"Ada M" not in library.path.read_bytes()


def test_speakers_of_one_recording_never_share_a_name(library, clips_of):
    (near, measures), (stranger, _) = clips_of(0, take=1), clips_of(5)
    vectors = np.stack([unit(near[0] + 0.5 * stranger[0]), near[1], stranger[1], 0 * near[0]])
    speakers = Clips(vectors, Quality.of(measures.repeat(2, 0)))
    assert library.names_for(speakers) == [None, "Ada", None, None]
    assert library.names_for(speakers, [[1], [2], [2], [2]]) == ["Ada", "Ada", None, None]


def test_clips_move_between_names_and_the_likeliest_are_listed(library, clips_of):
    first, second = library.clips("Ada").keys
    library.move_clips("Ada", [first], "Cy")
    (match, _) = library.identify_vectors(*clips_of(0, take=1), top=5)
    assert [name for name, _ in match.likeliest] in (["Ada", "Cy", "Bo"], ["Cy", "Ada", "Bo"])
    library.move_clips("Ada", [second], None)
    assert [(speaker.name, speaker.clips) for speaker in library.speakers()] == [("Bo", 2), ("Cy", 1)]
    with pytest.raises(UnknownNameError):
        library.move_clips("Bo", [first], "Di")


def test_the_index_finds_what_a_full_comparison_does():
    directions = unit(np.random.default_rng(0).standard_normal((20_000, 192)))
    queries = unit(directions[:70] + directions[100:170] * 0.7)
    nearest = PeopleIndex.of(np.arange(20_000) + 5, directions).nearest(queries, 16) - 5
    exact = np.argsort(-queries @ directions.T)[:, :10]
    assert (nearest[:, :2] == exact[:, :2]).all()
    assert np.mean([np.isin(row, found) for row, found in zip(exact, nearest, strict=True)]) > 0.99
