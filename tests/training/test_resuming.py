import json
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

from samevoice.models.resolve import resolve
from samevoice.support.errors import InputError, UsageError
from samevoice.support.progress import displayed
from samevoice.training import adapt, distill, read_recipe, train, trainer
from samevoice.training.workspace import occupied

KILLED_AT_STEP_7 = """
import os, signal, sys
from samevoice.training import train, trainer
trainer.SAVE_SECONDS, trainer._SAVING_SHARE, step = 0, 1e9, trainer.Trainer._step
def step_or_die(self, *arguments):
    step(self, *arguments)
    if self.state.step == 7:
        os.kill(os.getpid(), signal.SIGKILL)
trainer.Trainer._step = step_or_die
train(sys.argv[1], sys.argv[2], recipe=sys.argv[3], steps=12, jobs=1)
"""


@contextmanager
def interrupted(monkeypatch, after_steps):
    """Ctrl-C during a run that saves after every step."""
    steps = iter(range(1, after_steps + 1))

    @contextmanager
    def display(title, total):
        def advance(amount):
            if title == "Training" and next(steps, None) is None:
                raise KeyboardInterrupt

        yield advance

    with monkeypatch.context() as patch, displayed(display), pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(trainer, "SAVE_SECONDS", 0)
        patch.setattr(trainer, "_SAVING_SHARE", 1e9)
        yield


def identity(folder):
    return resolve(folder)[0].identity


def test_a_killed_run_resumes_to_the_same_weights(tiny, voices, tmp_path, caplog):
    data = voices / "labels.csv"
    assert subprocess.run([sys.executable, "-c", KILLED_AT_STEP_7, data, tmp_path / "killed", tiny]).returncode == -9
    with pytest.raises(UsageError, match="other data or settings"):
        train(data, tmp_path / "killed", recipe=tiny, steps=13, jobs=1)
    with caplog.at_level("INFO", "samevoice"):
        resumed, unbroken = (
            train(data, tmp_path / name, recipe=tiny, steps=12, jobs=1) for name in ("killed", "whole")
        )
    assert "Resuming after step 7" in caplog.text
    assert resumed.history == unbroken.history
    assert identity(tmp_path / "killed") == identity(tmp_path / "whole")


@pytest.mark.parametrize("kind", ["distill", "adapt"])
def test_distilling_and_adapting_resume_to_the_same_weights(kind, trained, tiny, voices, tmp_path, monkeypatch):
    recipe = tmp_path / "recipe.toml"
    if kind == "distill":
        recipe.write_text("repeats = 2\nheld_out = 0\n" + tiny.read_text().replace("batch = 8", "batch = 2"))
    else:
        recipe.write_text('extends = "adapt"\nbatch = 2\nadaptation.rounds = 2')

    def run(name):
        if kind == "distill":
            distill(voices / "labels.csv", tmp_path / name, teacher=trained.output, recipe=recipe, steps=6, jobs=1)
        else:
            adapt(
                sorted(voices.glob("*-0[1-6].opus")),
                tmp_path / name,
                model="builtin",
                recipe=read_recipe(recipe),
                steps=6,
                jobs=1,
            )
        return identity(tmp_path / name)

    with interrupted(monkeypatch, after_steps=4):
        run("broken")
    assert run("broken") == run("whole")


def test_a_damaged_checkpoint_and_a_second_run_are_refused(tiny, voices, tmp_path):
    with occupied(tmp_path), pytest.raises(UsageError, match="Another run"):
        train(voices / "labels.csv", tmp_path, recipe=tiny, steps=1)
    (tmp_path / ".unfinished").mkdir()
    (tmp_path / ".unfinished" / "checkpoint.pt").write_bytes(b"PK\3\4 cut short")
    with pytest.raises(InputError, match="damaged"):
        train(voices / "labels.csv", tmp_path, recipe=tiny, steps=1)


def test_two_processes_share_a_run(tiny, voices, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", socket.if_nameindex()[0][1])
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    command = ["-m", "samevoice", "train", voices / "labels.csv", "-o", tmp_path, "--recipe", tiny, "--json"]
    report = json.loads(subprocess.check_output([*torchrun, f"--master-port={port}", *command]))
    assert (report["steps"], report["crops"]) == (6, 4 * 24)
    resolve(tmp_path)[0].check_against_torch()
