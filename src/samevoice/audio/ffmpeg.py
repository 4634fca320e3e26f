"""Decoding with FFmpeg: every track that is heard, on the clock that a player shows."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from itertools import chain

import av
import numpy as np
from av.container import InputContainer

from samevoice.audio.clock import JITTER, ROUNDING, PlayerClock
from samevoice.audio.containers import CONTAINERS
from samevoice.audio.conversion import BLOCK_VALUES, Block, after, as_frames, check_rate, conformed
from samevoice.audio.parts import FilePart
from samevoice.audio.tracks import channel_count, heard_tracks, side_by_side
from samevoice.support.errors import AudioError
from samevoice.support.progress import log

_OPTIONS = {"format_whitelist": ",".join(CONTAINERS), "merge_pmt_versions": "1"}
_LONG_PROBE = {"probesize": str(1 << 28), "analyzeduration": str(3600 * 10**6)}  # bytes and microseconds
# Streams list no tracks in a header, and are cut and joined as bytes, so their timestamps jump as a matter of course.
_STREAMS = {"mpeg", "mpegts", "flv"}
_LONGEST_GAP_SECONDS = 3000
_LONGEST_STREAM_GAP_SECONDS = 600
_EXACTLY_SEEKABLE = {"aac", "caf", "flac", "matroska", "mov", "mp3", "ogg", "w64", "wav"}
_PREROLL_SECONDS = 1  # a decoder needs the packets before the first wanted one
_DEMUX_ERRORS_IN_A_ROW = 100
_HARMLESS_LOSS_SECONDS = 0.1  # a tag at the end of an MP3 comes as a packet that cannot be decoded

# Tags in old encodings are an error before PyAV 19, which no longer has this option.
_open = partial(av.open, metadata_errors="ignore") if int(av.__version__.split(".")[0]) < 19 else av.open


def open_container(file: FilePart) -> InputContainer:
    try:
        container = _open(file.reopened(), "r", container_options=_OPTIONS)
        if not container.streams.audio and _kind(container) in _STREAMS:  # the sound may start late
            container.close()
            container = _open(file.reopened(), "r", container_options=_OPTIONS | _LONG_PROBE)
    except (av.FFmpegError, OSError) as error:
        raise AudioError("not audio or video in a known format") from error
    return container


def decode_tracks(file: FilePart, start: float) -> Iterator[Block]:
    """Blocks from `start` seconds on, with the channels of all tracks side by side."""
    with ExitStack() as stack:
        container = stack.enter_context(open_container(file))
        tracks, others = heard_tracks(container)
        if others and not start:
            message = "%s: only sound track %s is used; the rest are other versions of it, or cannot be decoded."
            log.info(message, file.name, " and ".join(str(container.streams.audio.index(one) + 1) for one in tracks))
        if len(tracks) == 1:
            yield from _TrackReader(container, tracks[0].index, file.name).blocks(start)
            return
        # Each track has its own pass through the file, so that none is held in memory while another has a gap.
        readers = [_TrackReader(stack.enter_context(open_container(file)), one.index, file.name) for one in tracks]
        rate = max(track.codec_context.sample_rate for track in tracks) or 48_000
        check_rate(rate)
        widths = [channel_count(track) for track in tracks]
        apart = [conformed(reader.blocks(start), rate, width) for reader, width in zip(readers, widths, strict=True)]
        for frames in side_by_side(apart, widths):
            yield frames, rate


class _TrackReader:
    def __init__(self, container: InputContainer, index: int, name: str) -> None:
        self._container, self._track, self._name = container, container.streams[index], name
        self._kind, self._undecodable_seconds = _kind(container), 0.0
        self._origin = (container.start_time or 0) / av.time_base
        if self._kind == "flac":
            self._track.codec_context.options = {"err_detect": "crccheck+explode"}  # or damage is decoded as noise
        longest_gap = _LONGEST_STREAM_GAP_SECONDS if self._kind in _STREAMS else _LONGEST_GAP_SECONDS
        self._clock = PlayerClock(self._origin, longest_gap, ROUNDING if self._kind == "flac" else JITTER)

    def blocks(self, start: float) -> Iterator[Block]:
        frames = self._frames()
        if start > 2 * _PREROLL_SECONDS and self._kind in _EXACTLY_SEEKABLE:
            with suppress(av.FFmpegError, OverflowError):
                self._container.seek(round((self._origin + start - _PREROLL_SECONDS) * av.time_base))
            if (first := next(frames, None)) is None:
                return
            self._clock.position = min(start, (first.time or 0) - self._origin)
            frames = chain([first], frames)
        try:
            yield from after(_gathered(self._clock.place(frames)), start - self._clock.position)
        finally:
            self._report()

    def _packets(self) -> Iterator[av.Packet]:
        streams, errors = [self._track, *self._container.streams.video[:1]], 0
        while errors < _DEMUX_ERRORS_IN_A_ROW:
            try:
                for packet in self._container.demux(streams):
                    errors = 0
                    yield packet
                return
            except av.FFmpegError:
                errors += 1  # most demuxers find their way again after damage

    def _frames(self) -> Iterator[av.AudioFrame]:
        for packet in self._packets():
            if packet.stream is self._track:
                try:
                    yield from packet.decode()
                except av.FFmpegError:
                    self._undecodable_seconds += float((packet.duration or 0) * packet.time_base)
            elif packet.dts is not None:
                tick = float(packet.time_base)
                self._clock.see_picture(packet.dts * tick, (packet.duration or 0) * tick)

    def _report(self) -> None:
        if gaps := self._clock.gaps:
            message = "%s: %.2f s of sound is damaged or missing, first at %.1f s. Silence stands in for it."
            log.warning(message, self._name, sum(seconds for _, seconds in gaps), gaps[0][0])
        elif self._clock.position and self._undecodable_seconds > _HARMLESS_LOSS_SECONDS:
            log.warning("%s: %.2f s of sound is damaged, and is left out.", self._name, self._undecodable_seconds)
        for position, seconds in self._clock.closed_jumps[:1]:
            message = "%s: its timestamps jump by %.0f s at %.1f s. That is too long for a pause, so times run on."
            log.warning(message, self._name, seconds, position)


def _kind(container: InputContainer) -> str:
    return container.format.name.split(",")[0]


def _gathered(placed: Iterable[tuple[float, av.AudioFrame]]) -> Iterator[Block]:
    """A decoder's frames last some 20 ms, and converting each alone would cost more than decoding it."""
    fifo, form = av.AudioFifo(), None
    for silence, frame in placed:
        channels = frame.layout.nb_channels
        frame_form = frame.rate, frame.layout.name, frame.format.name  # joined recordings can change it midway
        if silence or frame_form != form or fifo.samples * channels >= BLOCK_VALUES:
            yield from _emptied(fifo)
            if frame_form != form:
                check_rate(frame.rate)
                fifo, form = av.AudioFifo(), frame_form
            for left in range(round(silence * frame.rate), 0, -BLOCK_VALUES):
                yield np.zeros((min(left, BLOCK_VALUES), channels), np.float32), frame.rate
        frame.pts = None
        fifo.write(frame)
    yield from _emptied(fifo)


def _emptied(fifo: av.AudioFifo) -> Iterator[Block]:
    if fifo.samples and (frame := fifo.read()):
        stored = frame.to_ndarray()
        yield as_frames(stored.T if frame.format.is_planar else stored.reshape(frame.samples, -1)), frame.rate
