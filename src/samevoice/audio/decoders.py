"""An open file's sound as it is stored: blocks of [frames, channels] with their rate."""

from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
import soundfile

from samevoice.support.arrays import Floats
from samevoice.support.errors import AudioError

if TYPE_CHECKING:
    import av

Block = tuple[Floats, int]

BLOCK_VALUES = 1 << 19
_GATHERED_FRAMES = 1 << 18
_SNDFILE_SIGNATURES = (b"RIFF", b"RIFX", b"RF64", b"fLaC", b"OggS", b"FORM", b"NIST")
# No playlist format is here: a playlist would make FFmpeg open other files and URLs.
_CONTAINERS = "aac,ac3,aiff,amr,ape,asf,au,avi,caf,eac3,flac,flv,matroska,mov,mp3,mpeg,mpegts,mxf,ogg,w64,wav,wv"


def decode(file: BinaryIO) -> Iterator[Block]:
    """libsndfile is the faster; FFmpeg reads the other formats, and goes on where damage stops libsndfile."""
    signature = file.read(4)
    if not signature:
        raise AudioError("the file is empty")
    delivered_seconds = 0.0
    if signature in _SNDFILE_SIGNATURES:
        file.seek(0)
        try:
            with soundfile.SoundFile(file) as sound:
                while len(frames := sound.read(BLOCK_VALUES // sound.channels, "float32", always_2d=True)):
                    delivered_seconds += len(frames) / sound.samplerate
                    yield frames, sound.samplerate
            if delivered_seconds:
                return
        except soundfile.SoundFileError:
            pass
    file.seek(0)
    for frames, rate in _decode_with_ffmpeg(file):
        repeated = max(0, round(delivered_seconds * rate))
        delivered_seconds -= len(frames) / rate
        if repeated < len(frames):
            yield frames[repeated:], rate


def header_seconds(file: BinaryIO) -> float | None:
    """The duration that the file states, which may be wrong."""
    with _open_container(file) as container:
        return container.duration / 1e6 if container.duration else None


def _open_container(file: BinaryIO) -> "av.container.InputContainer":
    import av

    try:
        return av.open(file, "r", options={"format_whitelist": _CONTAINERS}, metadata_errors="ignore")
    except (av.FFmpegError, OSError) as error:
        raise AudioError("not audio or video in a known format") from error


def _decode_with_ffmpeg(file: BinaryIO) -> Iterator[Block]:
    import av

    with _open_container(file) as container:
        if not container.streams.audio:
            raise AudioError("the file has no sound track")
        # Joined recordings can change rate or layout midway.
        runs = groupby(_sound_frames(container), lambda frame: (frame.rate, frame.layout.name, frame.format.name))
        for (rate, _, _), frames in runs:
            # A decoder's frames last some 20 ms, and converting each alone would cost as much as decoding it.
            gathered = av.AudioFifo()
            for frame in frames:
                frame.pts = None
                gathered.write(frame)
                if gathered.samples >= _GATHERED_FRAMES:
                    yield _as_floats(gathered.read()), rate
            if gathered.samples:
                yield _as_floats(gathered.read()), rate


def _as_floats(frame: "av.AudioFrame | None") -> Floats:
    import av

    [converted] = av.AudioResampler("flt").resample(frame)
    return np.asarray(converted.to_ndarray(), np.float32).reshape(converted.samples, -1)


def _sound_frames(container: "av.container.InputContainer") -> "Iterator[av.AudioFrame]":
    import av

    stream = container.streams.best("audio") or container.streams.audio[0]
    try:
        for packet in container.demux(stream):
            try:
                decoded = packet.decode()
            except av.FFmpegError:
                continue  # one damaged packet costs only its own few milliseconds
            yield from (frame for frame in decoded if isinstance(frame, av.AudioFrame))
    except av.FFmpegError:
        return  # a cut-off tail: the audio before it stands
