"""Many stretches of one recording, from one decoding."""

from collections.abc import Iterator, Sequence
from io import BytesIO
from itertools import chain

import numpy as np
import soundfile

from samevoice.audio.conversion import Converter
from samevoice.audio.samples import Audio, Segment, as_segment, cut, stored_blocks
from samevoice.support.arrays import SAMPLE_RATE, Floats
from samevoice.support.errors import AudioError

Cut = tuple[int, Floats | AudioError]


def read_segments(segments: Sequence[Segment]) -> Iterator[Cut]:
    """Each segment's index with its samples or its error, as soon as the decoding has passed its end.

    The segments share one source. They may overlap and come in any order; only the unfinished ones are in memory.
    """
    wanted: dict[int | None, dict[int, Segment]] = {}
    for index, segment in enumerate(segments):
        try:
            segment.check()
            wanted.setdefault(segment.channel, {})[index] = segment
        except AudioError as error:
            yield index, error
    if not wanted:
        return
    origin = min(segment.origin for group in wanted.values() for segment in group.values())
    cutters = [_Cutter(group, channel, origin) for channel, group in wanted.items()]
    try:
        for frames, rate in stored_blocks(segments[0].source, origin):
            for cutter in cutters:
                yield from cutter.feed(frames, rate)
            if not (cutters := [cutter for cutter in cutters if cutter.unfinished]):
                return
    except AudioError as error:
        for cutter in cutters:
            yield from cutter.fail(error)
    for cutter in cutters:
        yield from cutter.finish()


def as_wav(audio: Audio) -> bytes:
    """A recording or a segment as a mono 16-bit WAV file at its own rate, for people to listen to."""
    segment, file = as_segment(audio), BytesIO()
    blocks = stored_blocks(segment.source, segment.origin)
    if (first := next(blocks, None)) is None:
        raise segment.empty_error()
    rate = first[1]
    with soundfile.SoundFile(file, "w", rate, 1, "PCM_16", format="WAV") as sound:
        for samples in cut(Converter(rate, segment.channel).convert(chain([first], blocks)), segment, rate):
            sound.write(samples)
    return file.getvalue()


class _Cutter:
    """Cuts the segments of one channel."""

    def __init__(self, segments: dict[int, Segment], channel: int | None, origin: int) -> None:
        self.unfinished = segments
        self._converter, self._position = Converter(channel=channel), origin * SAMPLE_RATE
        self._coming = sorted(segments, key=lambda index: segments[index].start, reverse=True)
        self._begun: dict[int, list[Floats]] = {}

    def feed(self, frames: Floats, rate: int) -> Iterator[Cut]:
        try:
            yield from self._take(self._converter.feed(frames, rate))
        except AudioError as error:
            yield from self.fail(error)

    def fail(self, error: AudioError) -> Iterator[Cut]:
        failed, self.unfinished, self._coming, self._begun = self.unfinished, {}, [], {}
        return ((index, error) for index in failed)

    def finish(self) -> Iterator[Cut]:
        yield from self._take(self._converter.flush())
        yield from map(self._close, list(self.unfinished))

    def _take(self, samples: Floats) -> Iterator[Cut]:
        begin, self._position = self._position, self._position + len(samples)
        while self._coming and self.unfinished[self._coming[-1]].span().start < self._position:
            self._begun[self._coming.pop()] = []
        for index, pieces in list(self._begun.items()):
            span = self.unfinished[index].span()
            pieces.append(samples[max(0, span.start - begin) : span.stop - begin])
            if span.stop <= self._position:
                yield self._close(index)

    def _close(self, index: int) -> Cut:
        segment, pieces = self.unfinished.pop(index), self._begun.pop(index, None)
        return index, np.concatenate(pieces) if pieces else segment.empty_error()
