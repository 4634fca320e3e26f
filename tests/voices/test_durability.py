"""No acknowledged enrolment is lost, whoever else writes and however a writer ends."""

import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

from samevoice.voices import Library

WRITER = """
import sys
import numpy as np
from samevoice.voices import Library

path, writer, enrolments, clips = sys.argv[1], *map(int, sys.argv[2:])
library = Library(path, "builtin", precision="exact", jobs=1)
rng, dimensions = np.random.default_rng(writer), library.embedder.dimensions
print("ready", flush=True)
sys.stdin.readline()
for number in range(enrolments):
    name = f"{writer}-{number}"
    library.enroll_vectors(name, rng.standard_normal((clips, dimensions)), np.tile([5, 4, 3.8], (clips, 1)))
    print(name, flush=True)
"""


def start(stack, path, *numbers):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    writer = subprocess.Popen([sys.executable, "-c", WRITER, path, *map(str, numbers)], text=True, **pipes)
    stack.enter_context(writer)
    stack.callback(writer.kill)
    return writer


def clip_counts(path):
    counts = {speaker.name: speaker.clips for speaker in Library(path).speakers()}
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    return counts


def test_eight_processes_make_and_fill_one_library(tmp_path):
    with ExitStack() as stack:
        writers = [start(stack, tmp_path / "voices.sqlite", number, 10, 2) for number in range(8)]
        assert [writer.stdout.readline() for writer in writers] == ["ready\n"] * 8
        for writer in writers:
            writer.stdin.close()
        acknowledged = [name for writer in writers for name in writer.stdout.read().split()]
    assert len(acknowledged) == 80
    assert clip_counts(tmp_path / "voices.sqlite") == dict.fromkeys(acknowledged, 2)


def test_a_kill_in_mid_write_loses_only_that_enrolment(tmp_path):
    path = tmp_path / "voices.sqlite"
    with ExitStack() as stack:
        writer = start(stack, path, 0, 20, 6000)
        writer.stdin.close()
        _, first = writer.stdout.readline(), writer.stdout.readline()
        committed = path.stat().st_size
        while path.stat().st_size == committed and writer.poll() is None:
            pass  # the file grows when uncommitted pages spill into it
        writer.kill()
        acknowledged = (first + writer.stdout.read()).split()
    counts = clip_counts(path)
    assert 0 < len(acknowledged) < 20
    assert set(acknowledged) <= set(counts)
    assert set(counts.values()) == {6000}


def test_threads_share_one_library(builtin, clips_of, tmp_path):
    library = Library(tmp_path / "voices.sqlite", builtin)

    def enrol_and_ask(person):
        library.enroll_vectors(str(person), *clips_of(person))
        return library.identify_vectors(*clips_of(person, take=1))[0].name

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(enrol_and_ask, range(24))) == list(map(str, range(24)))
