"""Work on a Ray cluster. The nodes are sent the weights and the audio, so they need no shared disk."""

import logging
import os
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar
from urllib.parse import urlsplit

from samevoice.audio.samples import Audio, Segment, Source, opened
from samevoice.embedding.worker import EmbedBatch, Outcome, Request, Settings, Worker
from samevoice.support.errors import AudioError, SameVoiceError, require_extra
from samevoice.support.parallel import single_threaded_blas

Item = TypeVar("Item")
Result = TypeVar("Result")

CLIPS_PER_TASK = 16  # so that sending a task costs little beside doing it
_RETRIES = 3
_LARGEST_SENT_BYTES = 64 << 20  # a task's files are held in memory here and there
_prepared: dict[str, Callable[[Any], Any]] = {}  # in each of Ray's worker processes, which it reuses


class RayCluster:
    """A cluster that `joined` has joined. Ray runs a task again elsewhere when its worker or its node dies."""

    def __init__(self, ray: Any, address: str, device: str) -> None:
        self._ray = ray
        on_gpu = device.startswith("cuda")
        resource = "GPU" if on_gpu else "CPU"
        self.capacity = 2 * int(ray.cluster_resources().get(resource, 0))
        """How many calls at once keep the nodes busy."""
        if not self.capacity:
            raise SameVoiceError(f"The Ray cluster at {address} has no {resource} to work on.")
        self._task = ray.remote(num_gpus=int(on_gpu), max_calls=0, max_retries=_RETRIES)(_run_on_node)

    def function(self, prepare: Callable[[], Callable[[Item], Result]]) -> Callable[[Item], Result]:
        """`prepare()`, but each call runs on a node and waits for it: give it to `ordered_map` with `capacity` threads.

        `prepare` is sent once, with the weights that it holds, and is called once in each process there.
        """
        return partial(self._call, self._ray.put(prepare))

    def _call(self, prepare: Any, item: object) -> Any:
        try:
            # Inside a list, Ray leaves an object unfetched, so a process that is already prepared does no copying.
            return self._ray.get(self._task.remote(prepare.hex(), [prepare], item))
        except self._ray.exceptions.RayError as error:
            if isinstance(ours := getattr(error, "cause", None), SameVoiceError):
                raise ours from error
            cause = str(error).strip().splitlines()[-1]
            raise SameVoiceError(f"The Ray cluster failed: {cause} Run again to go on from there.") from error


@contextmanager
def joined(address: str, device: str) -> Iterator[RayCluster]:
    """The cluster at the address, or the one that this program has joined already."""
    require_extra("ray", "ray")
    import ray

    if joined_here := not ray.is_initialized():
        _check_reachable(address)
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, include_dashboard=False)
        except (ConnectionError, RuntimeError, ValueError) as error:
            raise SameVoiceError(f"Cannot join the Ray cluster at {address}: {error}") from error
    try:
        yield RayCluster(ray, address, device)
    finally:
        if joined_here:
            ray.shutdown()


def portable(audio: Audio, largest_bytes: int = _LARGEST_SENT_BYTES) -> Audio | None:
    """The audio in a form that a node can be sent; None for a file that is too large, or that cannot be read."""
    if isinstance(audio, Segment):
        source = _portable_source(audio.source, largest_bytes)
        return None if source is None else replace(audio, source=source)
    return _portable_source(audio, largest_bytes)


def _portable_source(audio: Source, largest_bytes: int) -> Source | None:
    if isinstance(audio, tuple | bytes):
        return audio
    try:
        with opened(audio) as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(0)
            return file.read() if size <= largest_bytes else None
    except AudioError:
        return None


def embedding_on(cluster: RayCluster, settings: Settings, request: Request, locally: EmbedBatch) -> EmbedBatch:
    """Like `locally`, which is left with the files that are not sent."""
    remotely = cluster.function(lambda: partial(Worker(settings, jobs=1).embed_audio, request=request))

    def embed_batch(recordings: Sequence[Audio]) -> list[Outcome]:
        sent = list(map(portable, recordings))
        answers = iter(remotely([audio for audio in sent if audio is not None]))
        pairs = zip(recordings, sent, strict=True)
        return [locally([audio])[0] if payload is None else next(answers) for audio, payload in pairs]

    return embed_batch


def _run_on_node(key: str, prepare: list[Any], item: object) -> object:
    import ray

    if key not in _prepared:
        _prepared.clear()
        _prepared[key] = ray.get(prepare[0])()
    with single_threaded_blas():
        return _prepared[key](item)


def _check_reachable(address: str) -> None:
    """Ray itself keeps trying a dead address for many minutes."""
    if address == "auto":
        return
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        socket.create_connection((parts.hostname, parts.port or 6379), timeout=5).close()
    except (OSError, ValueError) as error:
        raise SameVoiceError(f"No Ray cluster answers at {address} ({error}). Start one with `ray start`.") from error
