"""A real server on loopback, in this process, and what its tests send it."""

import io
import os
import socket
import threading
import time
from contextlib import contextmanager

import httpx
import numpy as np
import soundfile

from samevoice.audio.samples import read_audio
from samevoice.diarization.detectors import Loudness
from samevoice.server import Access, create_app, listen
from samevoice.server.listening import uvicorn_server
from samevoice.support.cancellation import check_cancelled
from tests.conftest import ROOT

PATIENCE_MS = int(os.environ.get("PATIENCE_MS", 120_000))
MARKUP = "<img src=x onerror=alert(1)> & ../a?b#c"


class Client(httpx.Client):
    def __init__(self, port, service):
        self.url, self.port, self.service = f"http://127.0.0.1:{port}", port, service
        super().__init__(base_url=self.url, timeout=None, trust_env=False, verify=False)

    def upload(self, route, *audio, **fields):
        """Audio is a path, bytes, or a name and bytes."""
        return self.send(self.upload_request(route, *audio, **fields))

    def upload_request(self, route, *audio, **fields):
        files = [("audio", (each.name, each.read_bytes()) if hasattr(each, "name") else each) for each in audio]
        return self.build_request("POST", f"/v1/{route}", files=files, data=fields)

    def names(self):
        return [speaker["name"] for speaker in self.get("/v1/voices").json()]

    def people(self):
        """The number of recordings, by label."""
        return {person["label"]: person["recordings"] for person in self.get("/v1/archive/people").json()}

    def correct(self, kind, **fields):
        return self.post(f"/v1/archive/{kind}", json=fields)

    def settled(self, path):
        """The status of a job or of the collection, once it has ended."""
        until(lambda: self.get(path).json()["state"] not in ("waiting", "running"))
        return self.get(path).json()

    @contextmanager
    def workers_busy(self):
        released = threading.Event()
        for _ in range(self.service.embedder.jobs):
            self.service.clip_workers.submit(released.wait)
        try:
            yield
        finally:
            released.set()

    def begin(self, request, share=1.0):
        """A connection on which this share of the request's body has been sent."""
        connection, body = socket.create_connection(("127.0.0.1", self.port)), request.read()
        head = [b"POST %s HTTP/1.1" % request.url.raw_path, *(b": ".join(pair) for pair in request.headers.raw)]
        connection.sendall(b"\r\n".join([*head, b"", body[: int(share * len(body))]]))
        return connection


@contextmanager
def serving(model, folder, port=0, **options):
    app = create_app(model, **{"library": folder / "voices.sqlite", "segmentation": "none"} | options)
    server = uvicorn_server(app)
    with listen(Access(), port) as listener, Client(listener.getsockname()[1], app.state.service) as client:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()

        def stop():
            server.should_exit = True
            thread.join()

        client.stop = stop
        try:
            yield client
        finally:
            stop()


class HeldDetector(Loudness):
    """Makes a diarization last until it is released or cancelled."""

    def __init__(self):
        self.released, self.working = threading.Event(), False

    def __call__(self, samples):
        self.working = True
        try:
            while not self.released.wait(0.01):
                check_cancelled()
        finally:
            self.working = False
        return super().__call__(samples)


def until(condition):
    for _ in range(PATIENCE_MS // 20):
        if condition():
            return
        time.sleep(0.02)
    raise AssertionError("It never happened.")


def clip(name):
    """clip("a-01") is an example's path."""
    return ROOT / "examples" / "voices" / f"voice-{name}.opus"


def encoded(samples, format="WAV"):
    soundfile.write(file := io.BytesIO(), samples, 16000, format=format)
    return file.getvalue()


def conversation(clips="a-01 b-01 a-02 b-02"):
    """The examples one after another, in turns of about four seconds."""
    pause = np.zeros(8000, np.float32)
    names = clips.split()
    return encoded(np.concatenate([part for name in names for part in (read_audio(clip(name)), pause)]))
