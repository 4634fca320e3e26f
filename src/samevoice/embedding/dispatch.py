"""A collection's way to the workers: through the cache, in batches, with each file decoded once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from math import ceil

from samevoice.audio.samples import Audio, Segment
from samevoice.audio.segments import read_segments
from samevoice.embedding.cache import VectorCache, source_identity
from samevoice.embedding.worker import Clip, EmbedBatch, Outcome
from samevoice.support.arrays import SAMPLE_RATE
from samevoice.support.errors import AudioError
from samevoice.support.parallel import BATCHES_AHEAD, batches, ordered_map
from samevoice.support.progress import Advance

_LONGEST_HELD_SECONDS = 30  # a longer segment is sought and streamed, as a file is

_Rows = dict[int, Audio]


@dataclass(frozen=True)
class Dispatcher:
    """Gives `embed_batch` up to `batch` recordings at a time, on each of `threads` threads."""

    embed_batch: EmbedBatch
    batch: int
    threads: int
    cache: VectorCache | None
    advance: Advance

    def outcomes(self, recordings: Sequence[Audio]) -> Iterator[tuple[int, Outcome]]:
        """Each row's outcome, in no particular order."""
        files: list[int] = []
        segments_by_source: dict[str | int, list[int]] = {}
        for row, audio in enumerate(recordings):
            if isinstance(audio, Segment):
                segments_by_source.setdefault(source_identity(audio), []).append(row)
            else:
                files.append(row)

        def settle(rows: Sequence[int]) -> dict[int, Outcome]:
            share_of_threads = ceil(self.threads * len(rows) / len(recordings))
            return self._settle({row: recordings[row] for row in rows}, share_of_threads)

        groups = [*segments_by_source.values(), *batches(files, self.batch, self.threads)]
        for settled in ordered_map(settle, groups, self.threads, BATCHES_AHEAD):
            yield from settled.items()

    def _settle(self, group: _Rows, threads: int) -> dict[int, Outcome]:
        """A group is a batch of files, or all the segments of one."""
        settled: dict[int, Outcome] = {}
        keys: dict[int, bytes] = {}
        if self.cache:
            for row, key in zip(group, self.cache.keys(group.values()), strict=True):
                if isinstance(key, AudioError):
                    settled[row] = str(key)
                elif clip := self.cache.get(key):
                    settled[row] = clip
                else:
                    keys[row] = key
            self.advance(len(settled))
        missing = {row: audio for row, audio in group.items() if row not in settled}
        segments = {row: audio for row, audio in missing.items() if isinstance(audio, Segment)}
        for row, outcome in self._embed_segments(segments, threads) if segments else self._embed(missing):
            settled[row] = outcome
            if self.cache and isinstance(outcome, Clip):
                self.cache.put(keys[row], outcome)
            self.advance(1)
        return settled

    def _embed(self, batch: _Rows) -> list[tuple[int, Outcome]]:
        return list(zip(batch, self.embed_batch(list(batch.values())), strict=True)) if batch else []

    def _embed_segments(self, segments: dict[int, Segment], threads: int) -> Iterator[tuple[int, Outcome]]:
        held = [row for row, each in segments.items() if each.end and each.end - each.start <= _LONGEST_HELD_SECONDS]
        failures: list[tuple[int, Outcome]] = []

        def decoded() -> Iterator[tuple[int, Audio]]:
            for index, samples in read_segments([segments[row] for row in held]):
                if isinstance(samples, AudioError):
                    failures.append((held[index], str(samples)))
                else:
                    yield held[index], (samples, SAMPLE_RATE)

        stream = decoded()
        for outcomes in ordered_map(self._embed, iter(lambda: dict(islice(stream, self.batch)), {}), threads):
            yield from outcomes
        yield from failures
        for row in segments.keys() - held:
            yield from self._embed({row: segments[row]})
