import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pytest

import samevoice
from samevoice.embedding.cache import cache_path
from samevoice.embedding.worker import Worker


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SAMEVOICE_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def model():
    return samevoice.load("builtin", precision="exact")


@pytest.fixture
def clips(voices):
    return sorted(voices.glob("*.opus"))[::12]


@pytest.fixture
def computed(monkeypatch):
    """The recordings that reach a worker."""
    seen, embed_audio = [], Worker.embed_audio
    monkeypatch.setattr(
        Worker,
        "embed_audio",
        lambda self, audio, *rest, **named: seen.extend(audio) or embed_audio(self, audio, *rest, **named),
    )
    return seen


def cached_rows():
    try:
        with closing(sqlite3.connect(f"file:{cache_path()}?mode=ro", uri=True)) as database:
            return database.execute("SELECT count(*) FROM clips").fetchone()[0]
    except sqlite3.OperationalError:
        return 0


def test_cache_goes_by_content(model, clips, computed, tmp_path):
    first = model.embed(clips[:2]).vectors
    copy = shutil.copy(clips[0], tmp_path / "renamed.opus")
    np.testing.assert_array_equal(model.embed(copy).vectors[0], first[0])
    shutil.copy(clips[1], copy)
    np.testing.assert_array_equal(model.embed(copy).vectors[0], first[1])
    assert len(computed) == 2


def test_other_settings_are_not_served_from_the_cache(model, clips, computed, monkeypatch):
    model.embed(clips[0])
    model.embed(clips[0], crops=2)
    model.embed(clips[0], whole=True)
    monkeypatch.setattr(model._worker.engines[0], "recipe", "another precision")
    model.embed(clips[0])
    samevoice.load(["builtin", "builtin"], precision="exact").embed(clips[0])
    assert len(computed) == 5


def test_trials_reuse_the_vectors_of_embed(cli, clips, computed, tmp_path):
    (tmp_path / "trials.txt").write_text(f"0 {clips[0]} {clips[1]}\n0 {clips[2]} {clips[3]}\n")
    options = ["--model", "builtin", "--precision", "exact", "-o"]
    assert cli("embed", *clips, *options, tmp_path / "v.npy").status == 0
    assert cli("verify", "--trials", tmp_path / "trials.txt", *options, tmp_path / "scores.txt").status == 0
    assert len(computed) == len(clips)


def test_damaged_entry_is_computed_again(model, clips):
    expected = model.embed(clips).vectors
    with closing(sqlite3.connect(cache_path())) as database, database:
        database.execute("UPDATE clips SET clip = (SELECT clip FROM clips WHERE rowid = 2) WHERE rowid = 1")
        database.execute("UPDATE clips SET clip = substr(clip, 1, 7) WHERE rowid = 3")
    np.testing.assert_array_equal(model.embed(clips).vectors, expected)


def test_damaged_cache_files_are_replaced(clips, tmp_path):
    expected = samevoice.embed(clips, "builtin").vectors
    for path in filter(lambda path: path.is_file(), (tmp_path / "cache").rglob("*")):
        path.write_bytes(path.read_bytes()[::-1])
    for _ in range(2):
        np.testing.assert_array_equal(samevoice.embed(clips, "builtin").vectors, expected)
    assert cached_rows() == len(clips)


def test_cache_that_cannot_be_written_costs_only_a_warning(clips, tmp_path, caplog):
    (tmp_path / "cache").write_text("a file is in the way, even for root")
    assert not samevoice.load("builtin", precision="exact").embed(clips).problems
    assert caplog.text.count("without the vector cache") == 1


def test_cache_is_private_limited_and_can_be_cleared(model, cli, voices, monkeypatch):
    monkeypatch.setenv("SAMEVOICE_CACHE_GB", "0.00003")
    model.embed(voices)
    assert 0 < cached_rows() < 48
    assert cache_path().parent.stat().st_mode & 0o077 == 0
    assert cli("cache", "clear").status == 0
    assert cli("cache", "show", "--json").json["bytes"] == 0


def start_embedding(folder, output):
    command = ["-m", "samevoice", "embed", folder, "--model", "builtin", "--precision", "exact", "-o", output]
    return subprocess.Popen([sys.executable, *command, "--jobs", "1"], stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_stopped_run_keeps_the_old_output_and_resumes(model, voices, tmp_path, computed, stop):
    (tmp_path / "v.npy").write_text("older")
    with start_embedding(voices, tmp_path / "v.npy") as run:
        while cached_rows() < 3 and run.poll() is None:
            time.sleep(0.005)
        run.send_signal(stop)
        assert "Traceback" not in run.communicate()[1]
    assert run.returncode != 0
    assert (tmp_path / "v.npy").read_text() == "older"
    done = cached_rows()
    assert not model.embed(voices).problems
    assert len(computed) == 48 - done < 48


def test_two_runs_share_one_cache(voices, tmp_path):
    runs = [start_embedding(voices, tmp_path / f"{number}.npy") for number in range(2)]
    assert [(run.communicate()[1], run.returncode) for run in runs] == [("", 0), ("", 0)]
    np.testing.assert_array_equal(np.load(tmp_path / "0.npy"), np.load(tmp_path / "1.npy"))
    assert cached_rows() == 48
