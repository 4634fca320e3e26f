"""One track of a file that FFmpeg has opened, on the clock that a player shows."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import av
import numpy as np
from av.container import InputContainer

from samevoice.audio.clock import JITTER, ROUNDING, PlayerClock
from samevoice.audio.conversion import Block, after, as_frames, check_rate
from samevoice.support.progress import log

STREAM_KINDS = {"flv", "mpeg", "mpegts"}
"""These have no header that lists their tracks, and are cut and joined as bytes, so their timestamps often jump."""

_LONGEST_GAP_SECONDS = 50 * 60
_LONGEST_STREAM_GAP_SECONDS = 10 * 60
_EXACTLY_SEEKABLE = {"aac", "caf", "flac", "matroska", "mov", "mp3", "ogg", "w64", "wav"}
_PREROLL_SECONDS = 1  # a decoder needs the packets before the first wanted one
_DEMUX_ERRORS_IN_A_ROW = 100
_HARMLESS_LOSS_SECONDS = 0.1  # a tag at the end of an MP3 comes as a packet that cannot be decoded
_GATHERED_FRAMES = 1 << 16


def container_kind(container: InputContainer) -> str:
    return container.format.name.split(",")[0]


class TrackReader:
    """Reads a track once, and warns of what was wrong with it."""

    def __init__(self, container: InputContainer, index: int, name: str) -> None:
        self._container, self._track, self._name = container, container.streams[index], name
        self._kind = container_kind(container)
        self._origin = (container.start_time or 0) / av.time_base
        self._stated_seconds = (container.duration or 0) / av.time_base
        self._lost_seconds, self._lost_bytes = 0.0, 0
        longest_gap = _LONGEST_STREAM_GAP_SECONDS if self._kind in STREAM_KINDS else _LONGEST_GAP_SECONDS
        self._clock = PlayerClock(self._origin, longest_gap, JITTER)

    def blocks(self, start: float) -> Iterator[Block]:
        frames = self._flac_frames() if self._kind == "flac" else self._frames()
        if 2 * _PREROLL_SECONDS < start < self._stated_seconds and self._kind in _EXACTLY_SEEKABLE:
            with suppress(av.FFmpegError):
                self._container.seek(round((self._origin + start - _PREROLL_SECONDS) * av.time_base))
                frames = self._resumed(start)
        try:
            placed = self._clock.place(frames)
            blocks = self._with_flac_end(_gathered(placed)) if self._kind == "flac" else _gathered(placed)
            yield from after(blocks, start - self._clock.position)
        finally:
            self._warn()

    def _resumed(self, start: float) -> Iterator[av.AudioFrame]:
        """The frames after a seek, with the clock set to where it has landed."""
        frames = self._frames()
        first = list(islice(frames, 1))
        self._clock.position = min([start, *((frame.time or 0) - self._origin for frame in first)])
        self._lost_seconds = 0.0
        return chain(first, frames)

    def _flac_frames(self) -> Iterator[av.AudioFrame]:
        """FLAC numbers its samples and checks each frame, so the place and length of damage are known exactly."""
        assert self._track.codec_context
        self._track.codec_context.options = {"err_detect": "crccheck+explode"}
        frames = self._frames()
        first = list(islice(frames, 1))
        lost_start = self._origin if self._lost_bytes else 0.0  # or else it was cut out of a longer file
        self._origin -= lost_start
        self._clock = PlayerClock(self._origin, _LONGEST_GAP_SECONDS, ROUNDING)
        if lost_start:
            self._clock.gaps.append((0.0, lost_start))
        return chain(first, frames)

    def _with_flac_end(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """A damaged end has left bytes behind, about as many as it had, and keeps its length. A cut-off one has not."""
        last = None
        for last in blocks:
            yield last
        missing = self._stated_seconds - self._origin - self._clock.position
        if last is None or missing <= ROUNDING:
            return
        lost_share = self._lost_bytes / (self._container.size or 1)
        if missing < min(2 * lost_share * self._stated_seconds, _LONGEST_GAP_SECONDS):
            self._clock.gaps.append((self._clock.position, missing))
            yield from _silence(missing, last[1], last[0].shape[1])
        else:
            log.warning("%s is cut off, %.2f s before the end that it states.", self._name, missing)

    def _packets(self) -> "Iterator[av.Packet[Any]]":
        streams, errors = (self._track, *self._container.streams.video[:1]), 0
        while errors < _DEMUX_ERRORS_IN_A_ROW:
            try:
                for packet in self._container.demux(streams):
                    errors = 0
                    yield packet
                return
            except IndexError:
                return  # at the very end, PyAV trips over a stream that turned up after the file was opened
            except av.FFmpegError:
                errors += 1  # most demuxers find their way again after damage

    def _frames(self) -> Iterator[av.AudioFrame]:
        for packet in self._packets():
            if packet.stream is self._track:
                try:
                    yield from packet.decode()
                except av.FFmpegError:
                    self._lost_seconds += (packet.duration or 0) * float(packet.time_base)
                    self._lost_bytes += packet.size
            elif packet.dts is not None:
                tick = float(packet.time_base)
                self._clock.see_picture(packet.dts * tick, (packet.duration or 0) * tick)

    def _warn(self) -> None:
        if gaps := self._clock.gaps:
            message = "%s: %.2f s of sound is damaged or missing, first at %.1f s. Silence stands in for it."
            log.warning(message, self._name, sum(seconds for _, seconds in gaps), gaps[0][0])
        elif self._clock.position and self._lost_seconds > _HARMLESS_LOSS_SECONDS and self._kind != "flac":
            log.warning("%s: %.2f s of sound is damaged, and is left out.", self._name, self._lost_seconds)
        for position, seconds in self._clock.closed_jumps[:1]:
            message = "%s: its timestamps jump by %.0f s at %.1f s. That is too long for a pause, so times run on."
            log.warning(message, self._name, seconds, position)


def _gathered(placed: Iterable[tuple[float, av.AudioFrame]]) -> Iterator[Block]:
    """A decoder's frames last some 20 ms, and converting each alone would cost more than decoding it."""
    fifo = av.AudioFifo()
    for silence, frame in placed:
        if silence or fifo.samples >= _GATHERED_FRAMES:
            yield from _emptied(fifo)
            yield from _silence(silence, frame.rate, frame.layout.nb_channels)
        frame.pts = None
        try:
            fifo.write(frame)
        except ValueError:  # joined recordings can change rate or layout midway
            yield from _emptied(fifo)
            fifo = av.AudioFifo()
            fifo.write(frame)
    yield from _emptied(fifo)


def _emptied(fifo: av.AudioFifo) -> Iterator[Block]:
    if fifo.samples and (frame := fifo.read()):
        check_rate(frame.rate)
        if frame.format.name.startswith("s64"):  # the one type that PyAV makes no array of
            [frame] = av.AudioResampler("flt").resample(frame)
        stored = frame.to_ndarray()
        yield as_frames(stored.T if frame.format.is_planar else stored.reshape(frame.samples, -1)), frame.rate


def _silence(seconds: float, rate: int, channels: int) -> Iterator[Block]:
    check_rate(rate)
    for left in range(round(seconds * rate), 0, -_GATHERED_FRAMES):
        yield np.zeros((min(left, _GATHERED_FRAMES), channels), np.float32), rate
