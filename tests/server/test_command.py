import re
import signal
import subprocess
import sys

import pytest

from samevoice.server import Access, listen
from tests.server.serving import Client, clip, until


def test_the_command_serves_until_ctrl_c(tmp_path):
    options = [
        "--model",
        "builtin",
        "--precision",
        "exact",
        "--port",
        "0",
        "--max-queue",
        "5",
        "--segmentation",
        "none",
    ]
    command = [sys.executable, "-m", "samevoice", "serve", *options, "--library", tmp_path / "voices.sqlite"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            with Client(int(re.search(r"http://127.0.0.1:(\d+)", process.stderr.readline())[1]), None) as server:
                assert server.get("/v1/info").json()["limits"]["queue"] == 5
                assert server.upload("voices", clip("a-01"), name="Voice A").is_success
            process.send_signal(signal.SIGINT)
            until(lambda: process.poll() is not None)
            assert "Traceback" not in process.stderr.read()
        finally:
            process.kill()


def test_a_port_in_use_gets_one_message(cli):
    with listen(Access(), 0) as taken:
        outcome = cli("serve", "--model", "builtin", "--port", taken.getsockname()[1])
    assert (outcome.status, "Try another --port" in outcome.stderr) == (1, True)


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [(["--allow-host", "voices.example"], 2, "needs a token"), (["--collection", "absent.csv"], 1, "does not exist")],
)
def test_mistakes_stop_it_before_it_serves(cli, options, status, words):
    outcome = cli("serve", "--model", "builtin", "--precision", "exact", "--port", "0", *options)
    assert (outcome.status, words in outcome.stderr) == (status, True)
