"""The socket, and uvicorn on it."""

import os
import socket

import uvicorn
from fastapi import FastAPI

from samevoice.server.access import Access
from samevoice.server.limits import MEGABYTES_IN_MEMORY
from samevoice.support.errors import SameVoiceError
from samevoice.support.progress import log


def listen(access: Access, port: int) -> socket.socket:
    """Take the port, or any free one for 0, before a model is loaded."""
    family = socket.AF_INET6 if ":" in access.host else socket.AF_INET
    try:
        listener = socket.create_server((access.host, port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise SameVoiceError(
            f"Cannot listen on {access.host}:{port}: {cause}. Try another --port or --host."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a small answer waits 40 ms for an ACK
    return listener


def uvicorn_server(app: FastAPI) -> uvicorn.Server:
    """Without an access log, which would hold people's names."""
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        ws="websockets-sansio",
        ws_max_size=MEGABYTES_IN_MEMORY * 10**6,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=1,
    )
    return uvicorn.Server(config)


def serve(app: FastAPI, listener: socket.socket) -> None:
    """Until Ctrl-C or SIGTERM."""
    host, port = listener.getsockname()[:2]
    url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    log.info("The page is at %s and the API's docs at %s/docs. Ctrl-C stops the server.", url, url)
    uvicorn_server(app).run([listener])
