"""Listing, correcting and forgetting an archive's people."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from samevoice import Library
from samevoice.archive import Archive, NameTakenError, UnknownNameError
from samevoice.support.errors import UsageError


def test_people_are_listed_with_their_recordings_and_samples(cli, studio):
    people = studio.archive.people()
    assert [(each.id, each.recordings, each.seconds) for each in people] == [
        ("speaker-2", 2, 12),
        ("speaker-1", 2, 9),
        ("speaker-3", 1, 3),
        ("speaker-4", 1, 3),
    ]
    assert [(each.stem, each.start, each.end) for each in people[0].samples] == [("a", 4, 7), ("b", 0, 3)]
    assert [(each.stem, each.sample.start) for each in studio.archive.recordings("speaker-1")] == [("a", 0), ("c", 4)]
    assert studio.archive.recording("b").speakers == {"speaker-2": 6, "speaker-3": 3}
    assert studio.archive.totals() == (4, 3, 36)
    assert cli("people", "name", "out", "speaker-3", "Cat Łoś").status == 0
    assert [each.label for each in studio.archive.people(find="łOŚ")] == ["Cat Łoś"]
    assert "Cat Łoś (speaker-3)" in cli("people", "list", "out").stdout.splitlines()[2]


def test_each_command_corrects_the_files_and_can_be_undone(cli, studio):
    steps = [
        (("name", "speaker-1", "Ann Lee"), "Ann_Lee 2 Ann_Lee 2 | 2 3 2 | 4 Ann_Lee"),
        (("merge", "Ann Lee", "speaker-3"), "Ann_Lee 2 Ann_Lee 2 | 2 Ann_Lee 2 | 4 Ann_Lee"),
        (("split", "speaker-2", "in/b.wav"), "Ann_Lee 2 Ann_Lee 2 | 5 Ann_Lee 5 | 4 Ann_Lee"),
        (("assign", "a.wav", "0:04", "5.5", "Eve"), "Ann_Lee Eve 2 Ann_Lee 2 | 5 Ann_Lee 5 | 4 Ann_Lee"),
        (("name", "speaker-4", "Ann_Lee"), "Ann_Lee Eve 2 Ann_Lee 2 | 5 Ann_Lee 5 | Ann_Lee~2 Ann_Lee"),
    ]

    def shown():
        return " | ".join(map(studio.labels, "abc")), Path("out/speakers.csv").read_text()

    states = []
    for (command, *arguments), expected in steps:
        states.append(shown())
        assert cli("people", command, "out", *arguments).status == 0
        assert shown()[0] == expected
    for state in reversed(states):
        assert cli("people", "undo", "out").stdout.startswith("Undone: ")
        assert shown() == state
    assert "no correction to undo" in cli("people", "undo", "out").stderr


def test_mistaken_corrections_are_refused_and_change_nothing(studio):
    archive = studio.archive
    archive.name("speaker-1", "Ann")
    with pytest.raises(NameTakenError) as taken:
        archive.name("speaker-2", "Ann")
    assert taken.value.person == "speaker-1"
    for error, mistake in [
        (UsageError, lambda: archive.name("speaker-2", "speaker-3")),
        (UsageError, lambda: archive.merge("Ann", "speaker-1")),
        (UsageError, lambda: archive.split("Ann", ["b"])),
        (UsageError, lambda: archive.split("Ann", ["a", "c"])),
        (UsageError, lambda: archive.assign("a", 5, 4, "Ann")),
        (UsageError, lambda: archive.assign("a", 50, 60, "Ann")),
        (UnknownNameError, lambda: archive.assign("a", 0, 3, "speaker-9")),
        (UnknownNameError, lambda: archive.assign("z", 0, 3, "Ann")),
        (UnknownNameError, lambda: archive.forget("Bob")),
    ]:
        with pytest.raises(error):
            mistake()
    assert [each.text for each in archive.history()] == ["Named speaker-1 Ann."]


def test_corrections_outlast_other_methods_and_reach_later_files(studio):
    archive = studio.archive
    archive.merge("speaker-4", "speaker-3")
    archive.name("speaker-2", "Bob")
    studio.record(d="eve fay eve")
    studio.add("in/d.wav", speakers=1)
    archive.assign("d", 4, 7, "Fay")
    studio.record(e="fay bob", f="dan dan")
    assert len(studio.add(method="other").diarized) == 6
    assert [studio.labels(stem) for stem in "cef"] == ["3 1", "Fay Bob", "3 3"]
    assert [turn.speaker for turn in archive.result("d").turns if turn.end - turn.start > 1] == [
        "speaker-5",
        "Fay",
        "speaker-5",
    ]
    studio.add("in/a.wav", method="other", speakers=1)
    assert studio.labels("a") == "1 Bob 1 Bob"


def test_a_count_for_one_file_is_remembered(studio):
    studio.add("in/b.wav", speakers=3)
    assert studio.labels("b") == "2 3 5"
    assert studio.add().diarized == []
    assert studio.add(max_speakers=2).diarized == ["in/a.wav", "in/c.wav"]
    assert studio.labels("b") == "2 3 5"
    studio.add("in/b.wav", min_speakers=1)
    assert studio.labels("b") == "2 3 2"


def test_corrections_stay_with_a_retagged_file_but_not_with_other_audio(studio):
    studio.archive.assign("c", 0, 3, "Eve")
    studio.record(c="dan ann #tagged")
    assert (studio.add().diarized, studio.labels("c")) == (["in/c.wav"], "Eve 1")
    studio.record(c="cat bob")
    studio.add()
    assert studio.labels("c") == "3 2"
    assert studio.archive.history() == []


def test_a_person_s_name_outranks_the_library_s(studio, builtin):
    library = Library("voices.sqlite", builtin)
    for name in ("ann", "bob"):
        library.enroll_vectors(name.title(), studio.query(name), [5, 4, 3.8])
    studio.archive.name("speaker-1", "Anna")
    studio.archive.split("speaker-2", ["b"])
    studio.add(library=library)
    assert [studio.labels(stem) for stem in "ab"] == ["Anna Bob Anna Bob", "5 3 5"]
    assert [each.guessed for each in map(studio.archive.person, ("Anna", "Bob"))] == [False, True]
    library.forget("Bob")
    studio.add(library=library)
    assert studio.labels("a") == "Anna 2 Anna 2"


def test_two_labels_enrolled_under_one_name_stay_one_person(studio):
    for label in ("speaker-3", "speaker-4"):
        studio.archive.enroll(label, "Cat", "voices.sqlite")
    studio.add(library="voices.sqlite", redo=True)
    assert [studio.labels(stem) for stem in "bc"] == ["2 Cat 2", "Cat 1"]


def test_suggestions_find_both_kinds_of_mistake_and_are_asked_once(cli, studio):
    studio.add("in/b.wav", speakers=3)
    studio.archive.merge("speaker-4", "speaker-3")

    def first(kind):
        return next(each for each in studio.archive.suggest() if each.kind == kind)

    same, two = first("same"), first("two")
    assert (same.person.id, same.other.id, two.person.id) == ("speaker-2", "speaker-5", "speaker-3")
    assert same.score > 0 > two.score
    assert two.stems in (["b"], ["c"])
    assert "One person? speaker-2 and speaker-5" in cli("people", "suggest", "out").stdout
    assert cli("people", "distinguish", "out", "speaker-2", "speaker-5").status == 0
    studio.archive.distinguish("speaker-3")
    assert first("same").score < 0 < first("two").score


def test_nothing_of_a_forgotten_person_remains_or_returns(cli, studio):
    archive, said = studio.archive, ["Hello", "Secret", "Well", "Confidential"]
    Path("words").mkdir()
    words = [{"start": 4 * place, "end": 4 * place + 3, "word": f" {word}"} for place, word in enumerate(said)]
    Path("words/a.json").write_text(
        json.dumps({"segments": [{"start": 0, "end": 15, "text": " ".join(said), "words": words}]})
    )
    options = {"transcripts": "words", "formats": ["json", "srt", "txt", "eaf"]}
    studio.add(**options)
    vectors = [each.vector for stem in "ab" for each in archive.result(stem).speakers if each.label == "speaker-2"]
    archive.name("speaker-3", "Robert")
    archive.name("speaker-3", "Cat")
    archive.name("speaker-2", "Robert")
    archive.name("speaker-2", "Bob Ray")
    archive.assign("c", 0, 3, "Bob Ray")
    traces = [b"Robert", b"Bob", b"Secret", b"Confidential", *(vector[8:12].tobytes() for vector in vectors)]
    assert all(trace in studio.contents() for trace in traces)
    Path("out/b.txt").write_text("My notes.")

    outcome = cli("people", "forget", "out", "Bob Ray")
    assert "Not reached, as it was edited or is not ours: out/b.txt" in outcome.stdout
    shutil.copy("in/a.wav", "in/copy.wav")
    for later in (lambda: None, archive.undo, lambda: studio.add(method="other", **options)):
        later()
        assert not [trace for trace in traces if trace in studio.contents()]
        assert [studio.labels(stem) for stem in "ac"] == ["1 1", "1"]
        assert archive.search(studio.query("bob")) == []
    assert studio.labels("copy") == "1 1"
    assert [cue.text for cue in archive.result("a").cues] == ["Hello", "Well"]


def test_with_deferred_files_a_correction_changes_the_index_alone(studio, builtin):
    archive = Archive("out", builtin, defer_files=True)
    archive.merge("speaker-2", "speaker-1")
    (only,) = archive.result("a").speakers
    assert (only.seconds, np.linalg.norm(only.vector), studio.labels("a")) == (12, pytest.approx(1), "1 2 1 2")
    archive.write_files()
    assert studio.labels("a") == "1 1 1 1"
