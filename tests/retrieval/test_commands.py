import csv
import shutil
from pathlib import Path

import numpy as np
import pytest

import samevoice
from samevoice.embedding import Embeddings
from samevoice.retrieval import evaluate_clusters, evaluate_retrieval
from tests.speakers import speakers


def rows_of(path):
    with Path(path).open(newline="") as file:
        return list(csv.reader(file))


def test_recordings_to_scores(cli, voices, campplus, tmp_path):
    files = sorted(voices.glob("voice-[ab]-0[123].opus"))
    (tmp_path / "broken.wav").write_text("not audio")
    out = tmp_path / "neighbours.csv"
    outcome = cli("retrieve", *files, tmp_path / "broken.wav", "--model", campplus, "-k", 2, "-o", out)
    assert outcome.status == 3
    assert "broken.wav" in outcome.stderr
    assert [row[0] for row in rows_of(out)[1:-1]] == list(map(str, files))
    scores = cli("evaluate", "retrieval", out, "--labels", voices / "labels.csv", "--json").json
    assert (scores["queries"], scores["precision"]) == (6, 1)

    assert cli("embed", *files[1:], "--model", campplus, "-o", tmp_path / "rest.npy").status == 0
    arguments = "--queries", files[0], "--model", campplus, "-k", 2, "-o", out, "--long"
    assert cli("retrieve", tmp_path / "rest.npy", *arguments).status == 0
    assert {row[2] for row in rows_of(out)[1:]} == set(map(str, files[1:3]))


@pytest.mark.parametrize("ranking", ["auto", "cosine"])
def test_vectors_to_the_contest_format(cli, gallery, ranking):
    outcome = cli("retrieve", "vectors.npy", "-o", "n.csv", "-k", 5, "--ranking", ranking, "--json")
    header, *rows = rows_of("n.csv")
    assert header == ["filepath", "neighbours"]
    assert rows == [[str(row), ",".join(map(str, found))] for row, found in enumerate(outcome.json["neighbours"])]
    assert "P@5 1.0000, mAP@5 1.0000" in cli("evaluate", "retrieval", "n.csv", "--labels", "labels.csv").stdout


def test_an_unusable_row_stays_and_is_nobodys_neighbour(cli, gallery):
    gallery.vectors[1] = np.nan
    np.save("vectors.npy", gallery.vectors)
    command = "retrieve", "vectors.npy", "-o", "n.csv", "-k", 4
    assert cli(*command).status == 3
    rows = rows_of("n.csv")[1:]
    assert rows[1] == ["1", ""]
    assert not any("1" in row[1].split(",") for row in rows)
    assert evaluate_retrieval("n.csv", "labels.csv").precision == pytest.approx(47 / 48)

    assert cli(*command, "--fill").status == 3
    filled = rows_of("n.csv")[1:]
    assert len(set(filled[1][1].split(",")) - {"1"}) == 4
    assert filled[2:] == rows[2:]

    assert cli("cluster", "vectors.npy", "-o", "c.csv").status == 3
    assert rows_of("c.csv")[2] == ["1", ""]
    scores = cli("evaluate", "clusters", "c.csv", "--labels", "labels.csv", "--json").json
    assert (scores["precision"], scores["clusters"]) == (1, 9)


def test_no_path_becomes_a_formula_and_labels_still_find_it(cli, gallery):
    Embeddings(gallery.vectors, [f"={path}" for path in gallery.paths]).save("vectors.npy")
    Path("labels.csv").write_text(Path("labels.csv").read_text().replace("audio/", "=audio/"))
    cli("retrieve", "vectors.npy", "-o", "long.csv", "-k", 2, "--long", "--ranking", "cosine")
    header, *rows = rows_of("long.csv")
    assert (header, len(rows)) == (["filepath", "rank", "neighbour", "score"], 96)
    assert all(row[0].startswith("./=") and row[2].startswith("./=") for row in rows)
    cli("cluster", "vectors.npy", "-o", "c.csv")
    assert evaluate_clusters("c.csv", "labels.csv").f == 1


def test_an_ensemble_weighs_its_members_cosines(cli, gallery):
    other, _ = speakers([48], dimensions=20, noise=9)
    np.save("other.npy", 7 * other)
    options = "--weight", 3, "--weight", 1, "--ranking", "cosine", "-k", 1, "-o", "n.csv", "--json"
    found = cli("retrieve", "vectors.npy", "other.npy", *options).json
    cosines = 0.75 * gallery.vectors @ gallery.vectors.T + 0.25 * other @ other.T - np.eye(48)
    np.testing.assert_allclose(np.ravel(found["scores"]), cosines.max(axis=1), atol=1e-5)


def test_queries_are_looked_up_in_the_collection_alone(cli, gallery):
    asked = np.flatnonzero(gallery.who == 0)[:3]
    for name, rows in {"queries.npy": asked, "rest.npy": np.setdiff1d(range(48), asked)}.items():
        Embeddings(gallery.vectors[rows], [gallery.paths[row] for row in rows]).save(name)
    assert cli("retrieve", "rest.npy", "--queries", "queries.npy", "-k", 3, "-o", "n.csv").status == 0
    scores = cli("evaluate", "retrieval", "n.csv", "--labels", "labels.csv", "--collection", "rest.npy", "--json").json
    assert (scores["queries"], scores["precision"], scores["mean_average_precision"]) == (3, 1, 1)


def test_the_python_api_takes_arrays(gallery):
    names = gallery.who.astype(str).tolist()
    assert evaluate_retrieval(samevoice.retrieve(5 * gallery.vectors, k=5), names).precision == 1
    assert samevoice.cluster(gallery.vectors).count == 8


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["-k", 48], 2, "use -k 47"),
        (["--ranking", "best"], 2, "choose auto, cosine, classic"),
        (["-o", "vectors.npy"], 2, "one of the inputs"),
        (["--ranking", "labels.csv", "-o", "labels.csv"], 2, "one of the inputs"),
        (["clip.wav"], 2, "not both"),
        (["small.npy"], 1, "48, 3 rows"),
        (["small.npy", "--combine", "batches"], 1, "different models"),
        (["copy.npy"], 2, "--combine ensemble or --combine batches"),
        (["copy.npy", "--weight", 1], 2, "one positive weight for each"),
        (["--queries", "small.npy"], 1, "different models"),
        (["--queries", "missing.npy"], 1, "missing.npy"),
    ],
)
def test_mistakes_get_one_message_and_no_output(cli, gallery, arguments, status, message):
    np.save("small.npy", np.eye(3))
    shutil.copy("vectors.npy", "copy.npy")
    outcome = cli("retrieve", "vectors.npy", "-o", "n.csv", *arguments)
    assert outcome.status == status
    assert message in outcome.stderr
    assert not Path("n.csv").exists()


def test_too_few_usable_clips_are_explained(cli, gallery):
    np.save("vectors.npy", [[1.0, 0], [0, 0]])
    outcome = cli("retrieve", "vectors.npy", "-o", "n.csv", "-k", 1)
    assert outcome.status == 1
    assert "Skipped 1: its vector is zero" in outcome.stderr


def test_the_example_voices_are_told_apart(voices, campplus):
    assert evaluate_clusters(samevoice.cluster(voices, campplus), voices / "labels.csv").f == 1


def test_batches_are_told_by_their_companions_or_else_by_the_user(cli, gallery):
    halves = {"a.npy": slice(24), "b.npy": slice(24, 48)}
    for name, rows in halves.items():
        np.save(name, gallery.vectors[rows])
    assert cli("cluster", *halves, "-o", "c.csv").status == 2
    assert cli("cluster", *halves, "--combine", "ensemble", "-o", "c.csv", "--json").json["rows"] == 24
    assert cli("cluster", *halves, "--combine", "batches", "-o", "c.csv").status == 0
    assert evaluate_clusters("c.csv", "labels.csv").f == 1

    gallery.vectors[30] = np.nan
    for name, rows in halves.items():
        Embeddings(gallery.vectors[rows], gallery.paths[rows], {}, "one", "identity").save(name)
    found = cli("cluster", *halves, "-o", "c.csv", "--json").json
    assert (found["paths"], list(found["skipped"])) == (gallery.paths, [gallery.paths[30]])


def test_an_ensemble_is_told_by_its_companions(cli, gallery):
    for name in "ab":
        Embeddings(gallery.vectors, gallery.paths, {}, name, name).save(f"{name}.npy")
    assert cli("cluster", "a.npy", "b.npy", "-o", "c.csv", "--json").json["paths"] == gallery.paths
    assert cli("cluster", "a.npy", "a.npy", "-o", "c.csv").status == 2


def test_a_count_of_speakers_and_a_confidence(cli, gallery):
    gallery.vectors[1] = np.nan
    np.save("vectors.npy", gallery.vectors)
    assert cli("cluster", "vectors.npy", "--speakers", 5, "--long", "-o", "c.csv", "--json").json["clusters"] == 5
    header, *rows = rows_of("c.csv")
    assert (header, rows.pop(1)) == (["filepath", "cluster", "confidence"], ["1", "", ""])
    assert all(0 <= float(row[2]) <= 1 for row in rows)
    assert "from 1 to 47" in cli("cluster", "vectors.npy", "--speakers", 48, "-o", "c.csv").stderr


def test_a_misspelt_keyword_is_refused(gallery):
    with pytest.raises(TypeError, match="speaker"):
        samevoice.cluster(gallery.vectors, speaker=3)
