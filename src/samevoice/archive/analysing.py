"""Diarizing many recordings, here or on a Ray cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

from samevoice.archive.changes import Arrival
from samevoice.archive.records import Method, RecordingRow
from samevoice.audio.samples import Audio, stated_seconds
from samevoice.diarization import Detector, Diarization
from samevoice.diarization.counts import SpeakerCount
from samevoice.diarization.recording import analyse
from samevoice.embedding import Embedder
from samevoice.scoring.projection import Projection
from samevoice.speakers.scorers import conversation_projection
from samevoice.support.errors import AudioError
from samevoice.support.parallel import ordered_map
from samevoice.support.progress import Advance, progress

_FILES_AT_ONCE = 4
_LARGEST_SENT_BYTES = 1 << 30


def analysed(
    pending: Sequence[tuple[Arrival, RecordingRow]], embedder: Embedder, detector: Detector
) -> Iterator[Diarization | str]:
    """Each recording's result or the cause of its failure, in input order, so that labels do not depend on timing."""
    lengths = {row.origin: stated_seconds(row.origin.audio) or 0 for _, row in pending}
    with progress("Diarizing", sum(lengths.values()) or None) as advance, ExitStack() as stack:
        remotely, threads = None, min(embedder.jobs, _FILES_AT_ONCE)
        projection = conversation_projection(embedder)
        if embedder.ray and pending:
            remotely, threads = stack.enter_context(_on_cluster(embedder, detector, projection))

        def attempt(job: tuple[Arrival, RecordingRow]) -> Diarization | str:
            arrival, row = job
            try:
                if remotely and (result := remotely(row.origin.audio, arrival.name, row.method)):
                    advance(lengths[row.origin])
                    return result
                return _analyse(embedder, detector, projection, advance, (row.origin.audio, arrival.name, row.method))
            except AudioError as error:
                return str(error)

        yield from ordered_map(attempt, pending, threads, ahead=8)


def _analyse(
    embedder: Embedder,
    detector: Detector,
    projection: Projection | None,
    advance: Advance,
    job: tuple[Audio, str, Method],
) -> Diarization:
    audio, name, method = job
    count = SpeakerCount(method.least, method.most)
    return analyse(audio, name, embedder, detector, projection, count, advance, method.channels)


@contextmanager
def _on_cluster(
    embedder: Embedder, detector: Detector, projection: Projection | None
) -> Iterator[tuple[Callable[[Audio, str, Method], Diarization | None], int]]:
    """A function that diarizes on a node, or returns None for a file that cannot be sent; and how many may run."""
    from samevoice.embedding.remote import joined, portable

    settings = embedder.settings
    with joined(embedder.ray or "", settings.device) as cluster:
        run = cluster.function(
            lambda: partial(_analyse, Embedder(settings, jobs=1), detector, projection, lambda seconds: None)
        )

        def remotely(audio: Audio, name: str, method: Method) -> Diarization | None:
            sent = portable(audio, _LARGEST_SENT_BYTES)
            return None if sent is None else run((sent, name, method))

        yield remotely, cluster.capacity
