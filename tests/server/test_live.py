"""The WebSocket gives what `Stream` gives, under the server's rules."""

import json

import numpy as np
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import samevoice
from samevoice.audio.samples import read_audio
from samevoice.diarization import Stream
from samevoice.server import Access, Limits
from tests.server.serving import clip, conversation, until


def live(server, query="", **options):
    return connect(f"ws://127.0.0.1:{server.port}/v1/live{query}", proxy=None, open_timeout=None, **options)


def refusal(server, **options):
    try:
        with live(server, **options):
            return None
    except InvalidStatus as error:
        return error.response.status_code


def test_turns_come_as_from_a_stream_with_the_enrolled_names(server, model):
    server.upload("voices", clip("b-05"), clip("b-06"), name="Voice B")
    samples = (read_audio(conversation()) * 32767).astype("<i2")
    chunks, turns = np.array_split(samples, 30), []
    with live(server) as socket:
        for message in [*(chunk.tobytes() for chunk in chunks), "end"]:
            socket.send(message)
            turns += [samevoice.Turn(**turn) for turn in json.loads(socket.recv())["turns"]]
        assert (list(socket), socket.close_code) == ([], 1000)
    stream = Stream(model, server.service.library, segmentation="none")
    assert turns == [turn for chunk in chunks for turn in stream.feed(chunk, 16000)] + stream.close()
    assert "Voice B" in {turn.speaker for turn in turns}


def test_the_token_the_origin_and_the_queue_are_checked(start):
    server = start(access=Access(token="se/cret"), limits=Limits(queue=1))
    bearer = {"additional_headers": {"Authorization": "Bearer se/cret"}}
    assert refusal(server) == refusal(server, subprotocols=["samevoice", "token.00"]) == 401
    assert refusal(server, origin="http://other.example", **bearer) == 403
    with live(server, subprotocols=["samevoice", f"token.{b'se/cret'.hex()}"]) as socket:
        assert (socket.subprotocol, refusal(server, **bearer)) == ("samevoice", 429)
    until(lambda: refusal(server, **bearer) is None)


@pytest.mark.parametrize(
    ("limits", "query", "messages", "words"),
    [
        ({}, "", [b"odd"], "whole 16-bit samples"),
        ({}, "", ["hello"], "whole 16-bit samples"),
        ({}, "?rate=3", [bytes(100)], "rate"),
        ({"recording_minutes": 0.01}, "", [bytes(32_000)], "limit of 0.01 minutes"),
        ({"patience_seconds": 0.1}, "", [], "stalled"),
    ],
)
def test_a_stream_that_cannot_go_on_is_told_why(start, limits, query, messages, words):
    with live(start(limits=Limits(**limits)), query) as socket:
        for message in messages:
            socket.send(message)
        while "detail" not in (answer := json.loads(socket.recv())):
            pass
    assert words in answer["detail"]
