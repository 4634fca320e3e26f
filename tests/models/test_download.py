import hashlib
import os
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from samevoice.models import transfer
from samevoice.models.catalog import CATALOG
from samevoice.models.download import fetch, is_at_hand
from samevoice.support.errors import ModelError

CONTENT = np.random.default_rng(0).bytes(300_000)


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The pauses between attempts, which are noted and not taken."""
    monkeypatch.setattr(time, "sleep", (noted := []).append)
    return noted


def put(path, content=CONTENT):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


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


@pytest.mark.parametrize("name", ["campplus", "resnet34-wespeaker"], ids=["with a checksum", "without one"])
@pytest.mark.parametrize("faults", [[503], [429, 502, 500], ["cut"], ["stall"]], ids=str)
def test_download_is_tried_again(hub, monkeypatch, name, faults):
    monkeypatch.setattr(transfer, "STALL_SECONDS", 0.3)
    hub.publish(name, CONTENT)
    hub.faults += faults
    assert fetch(name).read_bytes() == CONTENT


@pytest.mark.parametrize(("asked", "expected"), [(None, [0.5, 1]), ("7", [7, 7]), ("86400", [60, 60])])
def test_busy_hub_is_given_the_time_that_it_asks_for(hub, waits, asked, expected):
    hub.publish("campplus", CONTENT)
    hub.faults, hub.retry_after = [429, 429], asked
    fetch("campplus")
    assert waits == expected


@pytest.mark.parametrize("name", ["campplus", "resnet34-wespeaker"], ids=["with a checksum", "without one"])
def test_damaged_copy_is_fetched_again(hub, name):
    hub.publish(name, CONTENT)
    fetch(name).write_bytes(CONTENT[::-1])
    assert fetch(name).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("faults", "cause"),
    [(["damage"] * 6, "checksum"), (["cut"] * 6, "breaks off"), ([503] * 6, "503"), ([403], "403"), (["page"], "page")],
)
def test_failure_gives_its_cause_and_the_url_and_leaves_nothing(hub, faults, cause):
    hub.publish("campplus", CONTENT)
    hub.faults += faults
    with pytest.raises(ModelError, match=cause) as raised:
        fetch("campplus")
    assert CATALOG["campplus"].url in str(raised.value)
    assert len(hub.requests) == len(faults)
    assert {path.suffix for path in CATALOG["campplus"].path.parent.iterdir()} <= {".lock"}


@pytest.mark.parametrize(
    ("variable", "value"),
    [("HF_TOKEN", "se\ncret"), ("HF_TOKEN", "secret…"), ("HF_ENDPOINT", "http://ann:secret@{host}")],
)
def test_errors_show_no_secret(hub, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value.format(host=hub.url.removeprefix("http://")))
    with pytest.raises(ModelError) as raised:
        fetch("segmentation")
    assert "cret" not in str(raised.value).replace(str(CATALOG["segmentation"].path), "")


def test_socks_proxy_carries_the_download(hub, monkeypatch):
    def relay(listener):
        with listener.accept()[0] as client, socket.create_connection(hub.server_address) as server:
            for answer in (b"\x05\x00", b"\x05\x00\x00\x01" + bytes(6)):  # RFC 1928: no password; connected
                client.recv(1024)
                client.sendall(answer)
            server.sendall(client.recv(4096))
            while chunk := server.recv(1 << 16):
                relayed.append(chunk)
                client.sendall(chunk)

    hub.publish("campplus", CONTENT)
    relayed = []
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay, args=(listener,), daemon=True).start()
        for variable in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(variable)
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{listener.getsockname()[1]}")
        assert fetch("campplus").read_bytes() == CONTENT
    assert b"".join(relayed).endswith(CONTENT)


@pytest.mark.parametrize(
    "folder",
    [
        "models/iic--speech_campplus_sv_zh_en_16k-common_advanced/snapshots/master",
        "hub/models/iic/speech_campplus_sv_zh_en_16k-common_advanced",
    ],
    ids=["today's", "older"],
)
@pytest.mark.parametrize(("content", "requests"), [(CONTENT, 0), (CONTENT[::-1], 1)], ids=["intact", "damaged"])
def test_modelscopes_cache_is_used_and_left_alone(hub, folder, content, requests):
    hub.publish("campplus", CONTENT)
    theirs = put(Path(os.environ["MODELSCOPE_CACHE"], folder, "campplus_cn_en_common.pt"), content)
    assert is_at_hand("campplus")
    assert (fetch("campplus").read_bytes(), len(hub.requests), theirs.read_bytes()) == (CONTENT, requests, content)


@pytest.mark.parametrize(("content", "requests"), [(CONTENT, 0), (CONTENT[::-1], 1)], ids=["intact", "damaged"])
def test_hugging_faces_cache_is_used(hub, content, requests):
    hub.publish("resnet34-wespeaker", CONTENT)
    repository = Path(os.environ["HF_HUB_CACHE"], "models--Wespeaker--wespeaker-voxceleb-resnet34-LM")
    put(repository / "refs" / "main", b"f" * 40)
    put(repository / "snapshots" / ("0" * 40) / "avg_model", b"an older revision")
    (snapshot := repository / "snapshots" / ("f" * 40)).mkdir()
    (snapshot / "avg_model").symlink_to(put(repository / "blobs" / hashlib.sha256(CONTENT).hexdigest(), content))
    assert (fetch("resnet34-wespeaker").read_bytes(), len(hub.requests)) == (CONTENT, requests)


@pytest.mark.parametrize("name", ["segmentation", "resnet34-wespeaker"], ids=["with a checksum", "without one"])
def test_offline_a_file_that_was_put_in_the_cache_is_found(hub, monkeypatch, name):
    hub.publish(name, CONTENT)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(ModelError, match="HF_HUB_OFFLINE"):
        fetch(name)
    entry = CATALOG[name]
    path = put(Path(os.environ["SAMEVOICE_CACHE"], "models", entry.repository, entry.revision, entry.file))
    assert (fetch(name), hub.requests) == (path, [])


def test_runs_that_start_together_share_one_download(hub):
    hub.publish("campplus", CONTENT)
    with ThreadPoolExecutor(4) as pool:
        assert {path.read_bytes() for path in pool.map(fetch, ["campplus"] * 4)} == {CONTENT}
    assert len(hub.requests) == 1


def test_unreachable_hub_says_what_to_do_and_swaps_nothing_in(hub, cli, waits, monkeypatch, voices, tmp_path):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MODELSCOPE_ENDPOINT", f"http://127.0.0.1:{unanswered.getsockname()[1]}")
        outcome = cli("embed", voices, "-o", tmp_path / "v.npy")
    assert (outcome.status, waits) == (1, [])
    assert all(words in outcome.stderr for words in ("out of reach", "--model FILE", "--model builtin"))
    assert not (tmp_path / "v.npy").exists()
