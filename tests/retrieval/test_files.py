from pathlib import Path

import numpy as np
import pytest

import samevoice
from samevoice.ranking import RECIPES
from samevoice.retrieval import evaluate_retrieval, retrieve, tune
from samevoice.retrieval.labels import speaker_names
from samevoice.retrieval.recipe_file import as_recipe, write_recipe
from samevoice.support.errors import InputError
from tests.speakers import speakers


@pytest.mark.parametrize(
    ("labels", "paths"),
    [
        ("filepath,speaker_id\nb/2.wav,B\na/é.wav,A\n", ["a/é.wav", "b/2.wav"]),
        ("\ufeffSpeaker ID;FilePath\r\nB;.\\b\\2.wav\r\n\r\nA;a/e\u0301.wav\r\n", ["./a/é.wav", "b/2.wav"]),
        ("filepath,speaker_id\n2.wav,B\n1.wav,A\n", ["data/1.wav", "data/2.wav"]),
        ("filepath,speaker_id\nb/1.wav,B\na/1.wav,A\n", ["/elsewhere/a/1.wav", "/elsewhere/b/1.wav"]),
        ("filepath,speaker_id\nz.wav,A\ny.wav,B\n", ["0", "1"]),
        ("filepath,speaker_id\n1,B\n0,A\n", ["0", "1"]),
        ("filepath,speaker_id\n0,A\n1,B\n", ["z.wav", "y.wav"]),
        ("speaker_id\nA\nB\n", ["z.wav", "y.wav"]),
    ],
)
def test_labels_join_by_path_or_else_by_position(tmp_path, monkeypatch, labels, paths):
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    Path("data/labels.csv").write_bytes(labels.encode())
    assert speaker_names("data/labels.csv", paths) == ["A", "B"]


@pytest.mark.parametrize(
    ("lists", "labels", "message"),
    [
        ('a,"1,1"\nb,0', "a,A\nb,A", "may not repeat"),
        ("a,0\nb,0", "a,A\nb,A", "its own row"),
        ("a,2\nb,0", "a,A\nb,A", "from 0 to 1"),
        ("a,-1\nb,0", "a,A\nb,A", "from 0 to 1"),
        ("a,\nb,", "a,A\nb,A", "must list"),
        ("a,1\nb,0", "c,A\nd,A", "None of the rows has a label"),
        ("a,1\nb,0", "a,A\nb,A\n./a,B", "two speakers"),
        ("0,1\n1,0", "a,A\nb,A\nc,A", "counts must be equal"),
    ],
)
def test_a_result_that_cannot_be_scored_is_refused(tmp_path, lists, labels, message):
    (tmp_path / "n.csv").write_text(f"filepath,neighbours\n{lists}\n")
    (tmp_path / "labels.csv").write_text(f"filepath,speaker_id\n{labels}\n")
    with pytest.raises(InputError, match=message):
        evaluate_retrieval(tmp_path / "n.csv", tmp_path / "labels.csv")


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_survives_its_file(tmp_path, name):
    write_recipe(RECIPES[name], tmp_path / "r.toml")
    assert as_recipe(tmp_path / "r.toml") == RECIPES[name]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format_version = 2\nnew = 1", "newer samevoice"),
        ("", "has no"),
        ("[[steps", "not a ranking"),
        ('[[steps]]\nstep = "sharpen"', "sharpen"),
        ('[[steps]]\nstep = "whiten"\npowr = 1', "powr"),
        ('[[steps]]\nstep = "whiten"\npower = nan', "power"),
        ('[[steps]]\nstep = "expand"\nneighbours = 1000000', "<= 1000"),
        ('[[steps]]\nstep = "vote"', "needs an adapt step"),
    ],
)
def test_a_bad_recipe_is_named(tmp_path, text, message):
    (tmp_path / "r.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        as_recipe(tmp_path / "r.toml")


def test_tune_writes_the_ranking_that_it_reports_on(cli, tmp_path):
    vectors, who = speakers([6] * 10, dimensions=32, noise=1.4, channel=0.5)
    files = tmp_path / "v.npy", tmp_path / "labels.csv", tmp_path / "r.toml"
    np.save(files[0], vectors)
    files[1].write_text("speaker_id\n" + "".join(f"s{speaker}\n" for speaker in who))
    report = cli("tune", files[0], "--labels", files[1], "-o", files[2], "-k", 5, "--json").json
    assert (report["tuning_speakers"], report["held_out_speakers"]) == (5, 5)
    tuned = report["precision"]["tuned"]
    assert tuned["tuning"] > report["precision"]["auto"]["tuning"]

    found = retrieve(files[0], k=5, ranking=files[2]).neighbours
    hits = (who[found] == who[:, None]).mean(axis=1)
    assert (hits[who % 2 == 0].mean(), hits[who % 2 == 1].mean()) == pytest.approx((tuned["tuning"], tuned["held_out"]))


def test_tune_needs_speakers_to_hold_out_and_says_so_before_any_model_runs():
    with pytest.raises(InputError, match="at least 4"):
        tune(["a.wav", "b.wav", "c.wav"], "no-such-model", labels=["A", "A", "B"], k=1)


def test_saved_vectors_rank_exactly_as_their_audio_does(voices, tmp_path):
    (heard := samevoice.embed(voices, "builtin")).save(tmp_path / "vectors.npy")
    np.testing.assert_array_equal(samevoice.Embeddings.read(tmp_path / "vectors.npy").vectors, heard.vectors)
    direct, saved = (samevoice.retrieve(source, "builtin") for source in (voices, tmp_path / "vectors.npy"))
    np.testing.assert_array_equal(direct.scores, saved.scores)
