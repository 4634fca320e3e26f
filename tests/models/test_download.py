import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from samevoice.models.download import fetch
from samevoice.support.errors import ModelError

CONTENT = np.random.default_rng(0).bytes(300_000)


def test_default_model_is_fetched_once_at_its_revision(hub, cli, campplus, voices, tmp_path):
    hub.publish("campplus", campplus.read_bytes())
    for _ in range(2):
        assert cli("embed", voices / "voice-a-01.opus", "-o", tmp_path / "v.npy", "--precision", "exact").status == 0
    [(url, _)] = hub.requests
    assert url.path == "/api/v1/models/iic/speech_campplus_sv_zh_en_16k-common_advanced/repo"
    assert url.query == "Revision=v1.0.0&FilePath=campplus_cn_en_common.pt"
    assert {row["name"]: row["ready"] for row in cli("models", "list", "--json").json}["campplus"]


def test_token_goes_to_hugging_face_alone_and_is_not_needed(hub, monkeypatch):
    monkeypatch.delenv("HF_TOKEN", raising=False)
    for name in ("resnet34", "segmentation", "campplus"):
        hub.publish(name, CONTENT)
        fetch(name)
        monkeypatch.setenv("HF_TOKEN", "secret")
    assert [headers["Authorization"] for _, headers in hub.requests] == [None, "Bearer secret", None]
    assert "/resolve/837717ddb9ff5507820346191109dc79c958d614/" in hub.requests[0][0].path


@pytest.mark.parametrize("faults", [["cut"], ["cut", "no ranges"], ["damage"], ["cut", "damage"], ["cut", 416]])
def test_download_recovers(hub, faults):
    hub.publish("campplus", CONTENT)
    hub.faults += faults
    assert fetch("campplus").read_bytes() == CONTENT


def test_next_run_resumes_an_interrupted_download(hub):
    hub.publish("campplus", CONTENT)
    hub.faults += ["cut"] * 3
    with pytest.raises(ModelError, match="breaking off"):
        fetch("campplus")
    assert fetch("campplus").read_bytes() == CONTENT
    assert hub.requests[-1][1]["Range"] == "bytes=262500-"


@pytest.mark.parametrize("name", ["campplus", "resnet34-wespeaker"], ids=["with a checksum", "without one"])
def test_damaged_copy_is_fetched_again(hub, name):
    hub.publish(name, CONTENT)
    fetch(name).write_bytes(CONTENT[::-1])
    assert fetch(name).read_bytes() == CONTENT


@pytest.mark.parametrize(("faults", "cause"), [(["damage"] * 3, "checksum"), ([403], "403"), (["page"], "web page")])
def test_wrong_content_is_never_used(hub, faults, cause):
    hub.publish("campplus", CONTENT)
    hub.faults += faults
    with pytest.raises(ModelError, match=cause):
        fetch("campplus")


def test_runs_that_start_together_share_one_download(hub):
    hub.publish("campplus", CONTENT)
    with ThreadPoolExecutor(4) as pool:
        assert {path.read_bytes() for path in pool.map(fetch, ["campplus"] * 4)} == {CONTENT}
    assert len(hub.requests) == 1


def test_unreachable_hub_says_what_to_do_and_swaps_nothing_in(hub, cli, monkeypatch, voices, tmp_path):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MODELSCOPE_ENDPOINT", f"http://127.0.0.1:{unanswered.getsockname()[1]}")
        outcome = cli("embed", voices, "-o", tmp_path / "v.npy")
    assert outcome.status == 1
    assert all(words in outcome.stderr for words in ("out of reach", "--model FILE", "--model builtin"))
    assert not (tmp_path / "v.npy").exists()
