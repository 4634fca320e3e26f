"""Limits, sharing the workers, and leaving nothing behind."""

import os
import re
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from samevoice.audio.samples import read_audio, stated_seconds
from samevoice.embedding.worker import Worker
from samevoice.server import Limits
from tests.server.serving import HeldDetector, clip, encoded, until

NOISE = np.random.default_rng(0).uniform(-0.5, 0.5, 45 * 16000)  # enough bytes to be kept in a file


@pytest.fixture
def temporary_files(tmp_path, monkeypatch):
    """Lists the open temporary files, which have no names in their folder."""
    if not Path("/proc/self/fd").is_dir():
        pytest.skip("needs /proc to see files without names")
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))

    def listed():
        found = os.listdir(folder)  # noqa: PTH208
        for descriptor in Path("/proc/self/fd").iterdir():
            with suppress(FileNotFoundError):
                found += [descriptor] * (descriptor.readlink().parent == folder)
        return found

    return listed


def test_too_large_is_refused_before_the_body_is_sent(start):
    server = start(limits=Limits(megabytes=0.1))
    request = server.upload_request("embed", bytes(200_000))
    with server.begin(request, share=0) as connection:
        assert connection.recv(99).startswith(b"HTTP/1.1 413")
    unannounced = server.post(
        "/v1/embed", content=iter([request.read()]), headers={"Content-Type": request.headers["content-type"]}
    )
    assert unannounced.status_code == 413
    assert "limit of 0.1 MB" in unannounced.json()["detail"]


def test_a_body_that_would_be_held_in_memory_has_a_small_limit(server):
    assert server.patch("/v1/voices?name=A", json={"name": "B" * 2_000_000}).status_code == 413


def test_too_long_is_refused_whatever_the_header_says(start):
    server = start(limits=Limits(clip_minutes=0.5, recording_minutes=0.5))
    honest = encoded(NOISE, "FLAC")
    hiding = honest[:22] + bytes(4) + honest[26:]  # STREAMINFO's number of samples
    assert (stated_seconds(honest), stated_seconds(hiding)) == (45, None)
    for route in ("embed", "identify", "diarize"):
        for audio in (honest, hiding):
            answer = server.upload(route, audio)
            assert (answer.status_code, "limit of 0.5 minutes" in answer.text) == (413, True)
    assert server.upload("diarize", honest, background=True).status_code == 413
    assert server.upload("embed", *[clip("a-01")] * 8).status_code == 413


def test_a_full_queue_is_refused_at_once_and_then_frees(start):
    server = start(limits=Limits(queue=2), segmentation=HeldDetector())
    first, _ = (server.upload("diarize", clip("a-01"), background=True).headers["location"] for _ in range(2))
    with server.begin(server.upload_request("embed", clip("a-01")), share=0) as connection:
        assert connection.recv(99).startswith(b"HTTP/1.1 429")
    assert server.get("/health").json() == {"status": "ok"}
    server.delete(first)
    assert server.upload("embed", clip("a-01")).status_code == 200


def test_32_clients_get_their_own_vectors_or_429(start, model):
    server = start(limits=Limits(queue=8))
    clips = [clip(f"{voice}-{take:02}") for voice in "abcd" for take in range(1, 9)]
    with ThreadPoolExecutor(32) as pool:
        with server.workers_busy():
            futures = [pool.submit(server.upload, "embed", each) for each in clips]
            until(lambda: sum(future.done() for future in futures) == 24)
        answers = [future.result() for future in futures]
    assert sorted(answer.status_code for answer in answers) == [200] * 8 + [429] * 24
    for path, answer in zip(clips, answers, strict=True):
        if answer.is_success:
            np.testing.assert_allclose(answer.json()["vectors"], model.embed(path).vectors, atol=1e-5)


def test_a_job_reports_its_step_and_can_be_cancelled(start, temporary_files):
    server = start(segmentation=(detector := HeldDetector()))
    running, waiting = (server.upload("diarize", encoded(NOISE), background=True).headers["location"] for _ in range(2))
    until(lambda: detector.working)
    assert [server.get(running).json()[key] for key in ("state", "step", "progress")] == ["running", "Diarizing", 0]
    assert server.get(waiting).json()["state"] == "waiting"
    assert server.upload("embed", clip("a-01")).is_success
    assert temporary_files()
    for job in (waiting, running):
        server.delete(job)
        assert server.get(job).status_code == 404
    until(lambda: not detector.working and not temporary_files())


def test_a_job_that_nobody_asks_about_is_given_up(start, temporary_files):
    server = start(segmentation=HeldDetector(), limits=Limits(patience_seconds=1))
    job = server.upload("diarize", clip("a-01"), background=True).headers["location"]
    until(lambda: not server.service.jobs.unfinished() and not temporary_files())
    assert server.get(job).json()["state"] == "cancelled"


def test_a_kept_job_goes_on_unasked_and_holds_its_audio_until_it_is_deleted(start, temporary_files):
    server = start(segmentation=(detector := HeldDetector()), limits=Limits(patience_seconds=1))
    kept = server.upload("diarize", ("talk.wav", encoded(NOISE)), keep=True).headers["location"]
    until(lambda: detector.working)
    time.sleep(1.1)
    detector.released.set()
    assert server.settled(kept)["state"] == "done"
    assert [(job["file"], job["state"]) for job in server.get("/v1/jobs").json()] == [("talk.wav", "done")]
    stretch = read_audio(server.get(f"{kept}/audio?start=40&end=41").content)
    np.testing.assert_allclose(stretch, NOISE[40 * 16000 : 41 * 16000], atol=1e-4)
    server.delete(kept)
    until(lambda: not temporary_files())


def test_an_upload_that_the_server_stops_under_is_told_so(start, caplog):
    server = start()
    with server.begin(server.upload_request("embed", encoded(NOISE)), share=0.5) as connection:
        server.get("/health")
        server.stop()
        assert re.fullmatch(rb"HTTP/1.1 503.*The server stopped.*", connection.makefile("rb").read(), re.DOTALL)
    assert not any(record.exc_info for record in caplog.records)


def test_a_stalled_upload_is_dropped(start):
    server = start(limits=Limits(patience_seconds=0.1))
    with server.begin(server.upload_request("embed", clip("a-01")), share=0.5) as connection:
        assert connection.recv(99).startswith(b"HTTP/1.1 408")


@pytest.mark.parametrize("share", [0.9, 1])
def test_a_client_that_leaves_a_diarization_leaves_nothing(start, temporary_files, share):
    server = start(segmentation=(detector := HeldDetector()), limits=Limits(queue=1))
    with server.begin(server.upload_request("diarize", encoded(NOISE)), share):
        until(lambda: temporary_files() and detector.working == (share == 1))
    until(lambda: not detector.working and not temporary_files())
    until(lambda: server.upload("embed", clip("a-01")).is_success)


@pytest.mark.parametrize("route", ["embed", "voices"])
def test_a_client_that_leaves_stops_its_embedding(start, temporary_files, monkeypatch, route):
    server = start(limits=Limits(queue=1))
    calls, embed_samples = [], Worker.embed_samples
    monkeypatch.setattr(Worker, "embed_samples", lambda *given: calls.append(len(given[1])) or embed_samples(*given))
    samples = np.tile(read_audio(clip("a-01")), 300)
    with server.begin(server.upload_request(route, encoded(samples), **{"name": "A"} if route == "voices" else {})):
        until(lambda: calls)
    until(lambda: server.upload("embed", b"").status_code != 429 and not temporary_files())
    assert sum(calls) < len(samples) / 16000 / 6 / 2
    assert server.names() == []
