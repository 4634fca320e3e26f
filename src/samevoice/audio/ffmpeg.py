"""Decoding with FFmpeg: every track that is heard, on the clock that a player shows."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

import av
from av.container import InputContainer

from samevoice.audio.containers import CONTAINERS
from samevoice.audio.conversion import Block, check_rate, conformed
from samevoice.audio.parts import FilePart
from samevoice.audio.track_reader import STREAM_KINDS, TrackReader, container_kind
from samevoice.audio.tracks import channel_count, heard_tracks, side_by_side
from samevoice.support.errors import AudioError
from samevoice.support.progress import log

_OPTIONS = {"format_whitelist": ",".join(CONTAINERS)}
_FOLLOW_RENUMBERED_TRACKS = {"merge_pmt_versions": "1"}  # joined broadcasts number their tracks anew
_LONG_PROBE = {"probesize": str(1 << 28), "analyzeduration": str(3600 * 10**6)}  # bytes and microseconds

# Tags in old encodings are an error before PyAV 19, which no longer has this option.
_open = partial(av.open, metadata_errors="ignore") if int(av.__version__.split(".")[0]) < 19 else av.open


def open_container(file: FilePart) -> InputContainer:
    try:
        container = _open(file.reopened(), "r", container_options=_OPTIONS)
        kind = container_kind(container)
        further = _FOLLOW_RENUMBERED_TRACKS if kind == "mpegts" else {}
        if kind in STREAM_KINDS and not container.streams.audio:  # the sound may start late
            further = further | _LONG_PROBE
        if further:
            container.close()
            container = _open(file.reopened(), "r", container_options=_OPTIONS | further)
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
            yield from TrackReader(container, tracks[0].index, file.name).blocks(start)
            return
        # Each track has its own pass through the file, so that none is held in memory while another has a gap.
        readers = [TrackReader(stack.enter_context(open_container(file)), one.index, file.name) for one in tracks]
        rate = max(track.codec_context.sample_rate for track in tracks) or 48_000
        check_rate(rate)
        widths = [channel_count(track) for track in tracks]
        apart = [conformed(reader.blocks(start), rate, width) for reader, width in zip(readers, widths, strict=True)]
        for frames in side_by_side(apart, widths):
            yield frames, rate
