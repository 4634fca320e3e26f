"""Diarizing recordings into an archive."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial

from samevoice.archive.changes import Arrival
from samevoice.archive.forgetting import clear_recording, forget_the_absent
from samevoice.archive.records import Method, RecordingRow
from samevoice.archive.redoing import is_same_audio, replace_speakers
from samevoice.archive.speech import Speech
from samevoice.archive.stems import Stems
from samevoice.archive.tables import ArchiveTables
from samevoice.audio.samples import Audio, stated_seconds
from samevoice.diarization import Detector, Diarization
from samevoice.diarization.counts import SpeakerCount
from samevoice.diarization.recording import analyse
from samevoice.embedding import Embedder
from samevoice.formats.outputs import OUTPUT_FORMATS
from samevoice.support.errors import AudioError
from samevoice.support.parallel import ordered_map
from samevoice.support.progress import Advance, log, progress

_FILES_AT_ONCE = 4
_LARGEST_SENT_BYTES = 1 << 30


@dataclass(frozen=True)
class Wishes:
    """What a run was asked for. What is None stays as each recording had it."""

    detector: str
    count: SpeakerCount | None
    channels: str | None
    is_for_one: bool

    def row(self, arrival: Arrival, old: RecordingRow | None, formats: Sequence[str]) -> RecordingRow:
        """The recording as it is to be. A new one has no id or stem yet."""
        old = old or RecordingRow(0, "", arrival.origin, Method())
        count, has_own_count = SpeakerCount(old.method.least, old.method.most), old.has_own_count
        if self.count and (self.is_for_one or not has_own_count):
            count, has_own_count = self.count, self.is_for_one and self.count != SpeakerCount()
        elif self.count and self.count != count:
            log.info("%s keeps the number of speakers that was given for it alone.", arrival.name)
        wanted = {"rttm", *formats, *old.formats.split()}
        return replace(
            old,
            origin=arrival.origin,
            method=Method(self.detector, self.channels or old.method.channels, *count),
            has_own_count=has_own_count,
            formats=" ".join(name for name in OUTPUT_FORMATS if name in wanted),
        )


def analysed(
    pending: Sequence[tuple[Arrival, RecordingRow]], embedder: Embedder, detector: Detector
) -> Iterator[Diarization | str]:
    """Each recording's result or the cause of its failure, in input order, so that labels do not depend on timing."""
    lengths = {row.origin: stated_seconds(row.origin.audio) or 0 for _, row in pending}
    with progress("Diarizing", sum(lengths.values()) or None) as advance, ExitStack() as stack:
        remotely, threads = None, min(embedder.jobs, _FILES_AT_ONCE)
        if embedder.ray and pending:
            remotely, threads = stack.enter_context(_on_cluster(embedder, detector))

        def attempt(job: tuple[Arrival, RecordingRow]) -> Diarization | str:
            arrival, row = job
            try:
                if remotely and (result := remotely(row.origin.audio, arrival.name, row.method)):
                    advance(lengths[row.origin])
                    return result
                return _analyse(embedder, detector, advance, (row.origin.audio, arrival.name, row.method))
            except AudioError as error:
                return str(error)

        yield from ordered_map(attempt, pending, threads, ahead=8)


def put(tables: ArchiveTables, arrival: Arrival, row: RecordingRow, speakers: Sequence[Speech]) -> RecordingRow:
    """Store a recording, in place of its former self if it has an id."""
    former: set[int] = set()
    if not row.id:
        row = replace(
            row, id=next(tables.new_recording_ids()), stem=free_stems(tables).take(row.origin.path, arrival.id)
        )
    elif not is_same_audio(tables, tables.recordings("id = ?", row.id)[0], row, speakers):
        former = clear_recording(tables, row.id)
    tables.save_recordings([row])
    inherit_erasures(tables, [row])
    replace_speakers(tables, row, speakers)
    forget_the_absent(tables, former)
    return row


def inherit_erasures(tables: ArchiveTables, rows: Sequence[RecordingRow]) -> None:
    """A copy of a recording must not bring back somebody who was forgotten in it."""
    tables.execute_many(
        "UPDATE recordings AS copy SET erased = (SELECT max(erased) FROM recordings WHERE sha256 = copy.sha256 "
        "AND part = copy.part) WHERE id = ? AND erased IS NULL",
        ([row.id] for row in rows),
    )


def free_stems(tables: ArchiveTables) -> Stems:
    return Stems(lambda key: bool(tables.value("SELECT count(*) FROM recordings WHERE stem_key = ?", key)))


def _analyse(embedder: Embedder, detector: Detector, advance: Advance, job: tuple[Audio, str, Method]) -> Diarization:
    audio, name, method = job
    return analyse(audio, name, embedder, detector, SpeakerCount(method.least, method.most), advance)


@contextmanager
def _on_cluster(
    embedder: Embedder, detector: Detector
) -> Iterator[tuple[Callable[[Audio, str, Method], Diarization | None], int]]:
    """A function that diarizes on a node, or returns None for a file that cannot be sent; and how many may run."""
    from samevoice.embedding.remote import joined, portable

    settings = embedder.settings
    with joined(embedder.ray or "", settings.device) as cluster:
        run = cluster.function(lambda: partial(_analyse, Embedder(settings, jobs=1), detector, lambda seconds: None))

        def remotely(audio: Audio, name: str, method: Method) -> Diarization | None:
            sent = portable(audio, _LARGEST_SENT_BYTES)
            return None if sent is None else run((sent, name, method))

        yield remotely, cluster.capacity
