"""How much the server takes on. What is past a limit is refused before its body is read, where that can be known."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from samevoice.server.errors import refusal

MOST_FILES = 100
MEGABYTES_IN_MEMORY = 1


@dataclass(frozen=True)
class Limits:
    megabytes: float = 1000
    """Of one request."""
    clip_minutes: float = 30
    """Of the decoded audio in one request, other than a recording to diarize."""
    recording_minutes: float = 240
    """Of a decoded recording to diarize, or of a live stream."""
    queue: int = 64
    """Uploads, live streams and jobs that are arriving, waiting or running."""
    patience_seconds: float = 300
    """What stalls this long is dropped, and so is an unfinished job that nobody asks about or wants kept."""


class Admission:
    """Middleware that holds requests to the limits of size and queue length."""

    def __init__(self, app: ASGIApp, limits: Limits, unfinished_jobs: Callable[[], int]) -> None:
        self._app, self._limits, self._unfinished_jobs = app, limits, unfinished_jobs
        self._uploads: set[Send] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        headers, is_upload = Headers(scope=scope), scope["type"] == "websocket" or scope["method"] == "POST"
        megabytes = self._limits.megabytes
        if not headers.get("content-type", "").lower().startswith("multipart/form-data"):
            megabytes = min(megabytes, MEGABYTES_IN_MEMORY)  # only a form's files are spooled to disk
        try:
            _check_size(int(headers.get("content-length", 0)), megabytes)
            if is_upload and len(self._uploads) + self._unfinished_jobs() >= self._limits.queue:
                detail = f"The server is busy: its queue of {self._limits.queue} is full. Try again shortly."
                raise HTTPException(429, detail, {"Retry-After": "1"})
        except HTTPException as error:
            return await refusal(error)(scope, receive, send)

        is_answered = scope["type"] == "websocket"  # which holds its place, and keeps its own limits

        async def answer(message: Message) -> None:
            nonlocal is_answered
            if not is_answered:
                is_answered = True
                self._uploads.discard(answer)  # first, so that the client's next request finds its place free
            await send(message)

        if is_upload:
            self._uploads.add(answer)
        try:
            await self._app(scope, receive if is_answered else self._bounded(receive, megabytes), answer)
        except asyncio.CancelledError:  # the server is stopping, and uvicorn would answer 500 and log a traceback
            if not is_answered:
                await refusal(HTTPException(503, "The server stopped.", {"Connection": "close"}))(scope, receive, send)
        finally:
            self._uploads.discard(answer)

    def _bounded(self, receive: Receive, megabytes: float) -> Receive:
        size, complete = 0, False

        async def receive_bounded() -> Message:
            nonlocal size, complete
            try:
                async with asyncio.timeout(None if complete else self._limits.patience_seconds):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, "The upload stalled.", {"Connection": "close"}) from None
            size, complete = size + len(message.get("body", b"")), not message.get("more_body")
            _check_size(size, megabytes)
            return message

        return receive_bounded


def check_duration(seconds: float, minutes: float) -> None:
    if seconds > minutes * 60:
        raise HTTPException(413, f"The audio is longer than this server's limit of {minutes:g} minutes.")


def _check_size(size: int, megabytes: float) -> None:
    if size > megabytes * 1e6:
        raise HTTPException(413, f"The request is larger than this server's limit of {megabytes:g} MB for its type.")
