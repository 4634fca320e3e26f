"""A model hub on loopback that answers in Hugging Face's and ModelScope's URL forms."""

import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import msgspec

from samevoice.models.catalog import CATALOG


class Hub(ThreadingHTTPServer):
    """`faults` holds what goes wrong with each coming request: "cut", "damage", "page", "no ranges" or a status."""

    def __init__(self, monkeypatch):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.requests, self.faults = {}, [], []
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
            self.send_error(fault or 404)
            return
        start = 0 if fault == "no ranges" else int(self.headers.get("Range", "bytes=0-")[6:-1])
        if start >= len(content):
            self.send_error(416)
            return
        body = bytes(len(content) - start) if fault == "damage" else content[start:]
        self.send_response(206 if start else 200)
        self.send_header("Content-Type", "text/html" if fault == "page" else "application/octet-stream")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    def log_message(self, *arguments):
        pass


@contextmanager
def mock_hub(monkeypatch, cache):
    """Point both hubs at a fresh local one, and the cache at an empty folder."""
    with Hub(monkeypatch) as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("MODELSCOPE_ENDPOINT", hub.url)
        monkeypatch.setenv("SAMEVOICE_CACHE", str(cache))
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()
