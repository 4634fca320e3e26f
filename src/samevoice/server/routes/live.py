"""Who speaks now: samples in and turns out, over a WebSocket."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
from fastapi import APIRouter, HTTPException, WebSocket, WebSocketDisconnect, status

from samevoice.diarization import Stream, Turn
from samevoice.server.errors import explained
from samevoice.server.limits import check_duration
from samevoice.server.service import Served, Service
from samevoice.server.tasks import Result
from samevoice.support.arrays import SAMPLE_RATE

router = APIRouter()

_SUBPROTOCOL = "samevoice"
_SAMPLE_BYTES = 2


@router.websocket("/live")
async def live(
    socket: WebSocket, service: Served, rate: int = SAMPLE_RATE, identify: bool = True, max_speakers: int | None = None
) -> None:
    """Each binary message of mono 16-bit samples is answered with the turns that it settled. The text `end` ends."""

    def start() -> Stream:
        library = service.naming_library() if identify else None
        return Stream(service.embedder, library, segmentation=service.detector, max_speakers=max_speakers)

    await socket.accept(_SUBPROTOCOL if _SUBPROTOCOL in socket.scope.get("subprotocols", ()) else None)
    with suppress(WebSocketDisconnect):
        try:
            await _follow(socket, await _on_a_worker(service, start), rate, service)
        except Exception as error:
            if not (refusal := explained(error)):
                raise
            await socket.send_json({"detail": refusal.detail})
            await socket.close(status.WS_1008_POLICY_VIOLATION)
        else:
            await socket.close()


async def _follow(socket: WebSocket, stream: Stream, rate: int, service: Service) -> None:
    async def send(turns: list[Turn]) -> None:
        await socket.send_json({"turns": [turn._asdict() for turn in turns], "settled": stream.settled_seconds})

    while (content := await _next_samples(socket, service.limits.patience_seconds)) is not None:
        await send(await _on_a_worker(service, partial(stream.feed, np.frombuffer(content, "<i2"), rate)))
        check_duration(stream.seconds, service.limits.recording_minutes)
    await send(await _on_a_worker(service, stream.close))


async def _next_samples(socket: WebSocket, patience_seconds: float) -> bytes | None:
    """None at the end."""
    try:
        message = await asyncio.wait_for(socket.receive(), patience_seconds)
    except TimeoutError:
        raise HTTPException(408, "The stream stalled.") from None
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
    if message.get("text") == "end":
        return None
    content: bytes | None = message.get("bytes")
    if content is None or len(content) % _SAMPLE_BYTES:
        raise HTTPException(422, "Send whole 16-bit samples in binary messages, and then the text `end`.")
    return content


async def _on_a_worker(service: Service, work: Callable[[], Result]) -> Result:
    return await asyncio.wrap_future(service.clip_workers.submit(work))
