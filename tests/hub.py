"""A model hub on loopback that answers in Hugging Face's and ModelScope's URL forms."""

import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import msgspec

from samevoice.models.catalog import CATALOG


class Hub(ThreadingHTTPServer):
    """`faults` holds what goes wrong with each coming request: "cut", "stall", "damage", "page" or a status."""

    def __init__(self, monkeypatch):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.requests, self.faults = {}, [], []
        self.retry_after, self.closing = None, threading.Event()
        self._monkeypatch = monkeypatch

    def publish(self, name, content):
        """Serve this content as a catalog model, whose checksum, if it has one, becomes the content's."""
        entry = CATALOG[name]
        checksum = entry.sha256 and hashlib.sha256(content).hexdigest()
        self._monkeypatch.setitem(CATALOG, name, msgspec.structs.replace(entry, sha256=checksum))
        self.files[entry.url.removeprefix(self.url)] = content


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((urlsplit(self.path), self.headers))
        fault = self.server.faults.pop(0) if self.server.faults else None
        content = self.server.files.get(self.path)
        if content is None or isinstance(fault, int):
            content = b""
        self.send_response(fault if isinstance(fault, int) else 200 if self.path in self.server.files else 404)
        self.send_header("Content-Type", "text/html" if fault == "page" else "application/octet-stream")
        self.send_header("Content-Length", str(len(content)))
        if self.server.retry_after:
            self.send_header("Retry-After", self.server.retry_after)
        self.end_headers()
        body = bytes(len(content)) if fault == "damage" else content
        self.wfile.write(body[: len(body) // 2] if fault in ("cut", "stall") else body)
        if fault == "stall":
            self.server.closing.wait()

    def log_message(self, *arguments):
        pass


@contextmanager
def mock_hub(monkeypatch, cache):
    """Point both hubs at a fresh local one, and our cache and theirs at an empty folder."""
    with Hub(monkeypatch) as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("MODELSCOPE_ENDPOINT", hub.url)
        monkeypatch.setenv("SAMEVOICE_CACHE", str(cache))
        monkeypatch.setenv("HF_HUB_CACHE", str(cache / "huggingface"))
        monkeypatch.setenv("MODELSCOPE_CACHE", str(cache / "modelscope"))
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield hub
        finally:
            hub.closing.set()
            hub.shutdown()
