"""Embed requests that are waiting when a worker comes free go in together. None ever waits for company."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue

from samevoice.embedding import Embedder, Embeddings
from samevoice.formats.inputs import Recording
from samevoice.server.tasks import Task
from samevoice.support.arrays import SAMPLE_RATE

_LEAST_BATCH = 8  # even an engine that takes one clip at a time saves the cost of starting each call
_LONG_SAMPLES = 60 * SAMPLE_RATE


@dataclass(eq=False)
class _Order:
    task: Task
    read: Callable[[], list[Recording]]
    future: Future[Embeddings] = field(default_factory=Future)


_Batch = dict[_Order, list[Recording]]


class _SharedTask(Task):
    def __init__(self, members: Sequence[Task]) -> None:
        super().__init__()
        self._members = members

    @property
    def wanted(self) -> bool:
        return any(member.wanted for member in self._members)


class Batcher:
    def __init__(self, embedder: Embedder, workers: Executor) -> None:
        self._embedder, self._workers = embedder, workers
        self._waiting = SimpleQueue[_Order]()

    def submit(self, task: Task, read: Callable[[], list[Recording]]) -> Future[Embeddings]:
        """The embeddings of what `read` decodes, on a worker."""
        order = _Order(task, read)
        self._waiting.put(order)
        self._workers.submit(self._embed_waiting)
        return order.future

    def _embed_waiting(self) -> None:
        for batch in filter(None, self._take()):
            self._embed(batch)

    def _embed(self, batch: _Batch) -> None:
        clips = [clip for own in batch.values() for clip in own]
        try:
            heard = _SharedTask([order.task for order in batch]).run(lambda: self._embedder.embed(clips, cache=False))
        except Exception as error:
            for order in batch:
                order.future.set_exception(error)
            return
        start = 0
        for order, own in batch.items():
            order.future.set_result(_part(heard, range(start, start := start + len(own))))

    def _take(self) -> list[_Batch]:
        """The short requests that are waiting. A long one follows alone, so that they do not wait for it."""
        batch: _Batch = {}
        while sum(map(len, batch.values())) < max(self._embedder.batch, _LEAST_BATCH):
            try:
                order = self._waiting.get_nowait()
            except Empty:
                break
            if not order.future.set_running_or_notify_cancel():
                continue
            try:
                clips = order.task.run(order.read)
            except Exception as error:
                order.future.set_exception(error)
                continue
            if sum(len(clip.audio[0]) for clip in clips if isinstance(clip.audio, tuple)) > _LONG_SAMPLES:
                return [batch, {order: clips}]
            batch[order] = clips
        return [batch]


def _part(whole: Embeddings, rows: range) -> Embeddings:
    problems = {row - rows.start: cause for row, cause in whole.problems.items() if row in rows}
    return Embeddings(whole.vectors[rows.start : rows.stop], whole.paths[rows.start : rows.stop], problems)
