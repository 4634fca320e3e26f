"""Embedding on a Ray cluster. The nodes are sent the weights and the audio, so they need no shared disk."""

import logging
import os
import socket
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

from samevoice.audio.samples import Audio, opened
from samevoice.embedding.worker import Clip, EmbedBatch, Request, Settings, Worker
from samevoice.support.errors import AudioError, SameVoiceError, require_extra
from samevoice.support.parallel import single_threaded_blas

_RETRIES = 3
_LARGEST_SENT_BYTES = 64 << 20
_loaded: dict[str, Worker] = {}  # in each of Ray's worker processes, which it reuses from task to task


def _embed_there(key: str, settings: list[Any], recordings: list[Audio], request: Request) -> list[Clip | str]:
    import ray

    if key not in _loaded:
        _loaded.clear()
        _loaded[key] = Worker(ray.get(settings[0]), jobs=1)
    with single_threaded_blas():
        return _loaded[key].embed_audio(recordings, request)


class RayWorkers:
    """One task for each batch. Ray runs a task again elsewhere when its worker or its node dies."""

    batch = 16

    def __init__(self, address: str, settings: Settings, request: Request) -> None:
        require_extra("ray", "ray")
        import ray

        self._ray: Any = ray
        self._connected_here = not self._ray.is_initialized()
        if self._connected_here:
            _check_reachable(address)
            try:
                self._ray.init(address, logging_level=logging.ERROR, log_to_driver=False, include_dashboard=False)
            except (ConnectionError, RuntimeError, ValueError) as error:
                raise SameVoiceError(f"Cannot join the Ray cluster at {address}: {error}") from error
        on_gpu = settings.device.startswith("cuda")
        places = int(self._ray.cluster_resources().get("GPU" if on_gpu else "CPU", 0))
        if not places:
            self.close()
            raise SameVoiceError(f"The Ray cluster at {address} has no {'GPU' if on_gpu else 'CPU'} to work on.")
        self.capacity = 2 * places
        task = self._ray.remote(num_gpus=int(on_gpu), max_calls=0, max_retries=_RETRIES)
        self._task, self._request = task(_embed_there), request
        self._settings = self._ray.put(settings)

    def embed_audio(self, locally: EmbedBatch, recordings: Sequence[Audio]) -> list[Clip | str]:
        """As `Worker.embed_audio`. Files that are not sent are streamed on this machine."""
        payloads = [_payload(audio) for audio in recordings]
        there = iter(self._send([payload for payload in payloads if payload is not None]))
        pairs = zip(recordings, payloads, strict=True)
        return [locally([audio])[0] if payload is None else next(there) for audio, payload in pairs]

    def _send(self, payloads: list[Audio]) -> list[Clip | str]:
        # Inside a list, Ray leaves the settings unfetched, so a worker that has them loaded does no copying.
        pending = self._task.remote(self._settings.hex(), [self._settings], payloads, self._request)
        try:
            outcomes: list[Clip | str] = self._ray.get(pending)
        except self._ray.exceptions.RayError as error:
            cause = str(error).strip().splitlines()[-1]
            raise SameVoiceError(f"The Ray cluster failed: {cause} Run again to go on from the cache.") from error
        return outcomes

    def close(self) -> None:
        if self._connected_here:
            self._ray.shutdown()


def _payload(audio: Audio) -> Audio | None:
    """What a node is sent; None for a file that is too large for that, or that cannot be read."""
    if isinstance(audio, tuple | bytes):
        return audio
    try:
        with opened(audio) as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(0)
            return file.read() if size <= _LARGEST_SENT_BYTES else None
    except AudioError:
        return None


def _check_reachable(address: str) -> None:
    """Ray itself keeps trying a dead address for many minutes."""
    if address == "auto":
        return
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        socket.create_connection((parts.hostname, parts.port or 6379), timeout=5).close()
    except (OSError, ValueError) as error:
        raise SameVoiceError(f"No Ray cluster answers at {address} ({error}). Start one with `ray start`.") from error
