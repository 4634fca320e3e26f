"""An open file's sound as it is stored, by the decoder that suits it: libsndfile for plain files, or else FFmpeg."""

from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

import soundfile

from samevoice.audio.conversion import BLOCK_VALUES, Block, after, as_frames
from samevoice.audio.parts import FilePart, has_one_ogg_stream, ogg_links
from samevoice.support.errors import AudioError
from samevoice.support.progress import log
from samevoice.support.terminal import printable

_PCM_SIGNATURES = (b"RIFF", b"RIFX", b"RF64", b"FORM", b"NIST")
_FLAC, _OGG = b"fLaC", b"OggS"
_CLIP_VALUES = 1 << 20  # a minute at 16 kHz
_OPUS_CLIP_RATE = 24_000  # libsndfile decodes Opus at the rate that it was recorded at; above this, FFmpeg is faster
_SPHERE_HEADER_BYTES = 1024


def decode(file: BinaryIO, start: float = 0) -> Iterator[Block]:
    """Blocks from `start` seconds on. From 0, there is at least one, or else an AudioError."""
    whole = _as_part(file)
    if not (signature := whole.read(4)):
        raise AudioError("the file is empty")
    if signature == b"NIST" and b"law,embedded-shorten" in whole.read(_SPHERE_HEADER_BYTES):
        raise AudioError("mu-law SPHERE with Shorten compression cannot be read: convert it with `sph2pipe -p -f wav`")
    if signature in _PCM_SIGNATURES:
        blocks = _decode_pcm(whole, start)
    elif signature == _OGG and len(links := ogg_links(whole)) > 1:
        blocks = after(_decode_chain(links), start)
    elif signature in (_FLAC, _OGG):
        blocks = _decode_compressed(whole, start)
    else:
        blocks = _decode_with_ffmpeg(whole, start)
    if first := next(blocks, None):
        yield first
        yield from blocks
    elif start:
        return
    elif signature in (*_PCM_SIGNATURES, _FLAC, _OGG):
        raise AudioError("empty: it holds no audio")
    else:
        raise AudioError("not audio or video in a known format, or none of its sound is left")


def header_seconds(file: BinaryIO) -> float | None:
    """The duration that the file states, which may be wrong."""
    from samevoice.audio.ffmpeg import open_container

    whole, microseconds = _as_part(file), 0
    for part in ogg_links(whole) if whole.read(4) == _OGG else [whole]:
        with open_container(part) as container:
            microseconds += container.duration or 0
    return microseconds / 1e6 or None


def _as_part(file: BinaryIO) -> FilePart:
    name = getattr(file, "name", None)
    return FilePart(file, printable(name) if isinstance(name, str) else "A recording")


def _decode_with_ffmpeg(file: FilePart, start: float) -> Iterator[Block]:
    from samevoice.audio.ffmpeg import decode_tracks  # importing FFmpeg takes longer than reading a clip

    return decode_tracks(file, start)


def _unnamed(file: FilePart) -> FilePart:
    """soundfile would go by a name's suffix."""
    unnamed = file.reopened()
    unnamed.name = ""
    return unnamed


def _decode_pcm(file: FilePart, start: float) -> Iterator[Block]:
    """FFmpeg takes over where libsndfile stops: at a placeholder size, or a codec that it lacks."""
    reached = start
    with suppress(soundfile.SoundFileError), soundfile.SoundFile(_unnamed(file)) as sound:
        rate, stored_type = sound.samplerate, "int16" if sound.subtype == "PCM_16" else "float32"
        position = sound.seek(round(start * rate)) if start else 0
        while len(frames := sound.read(BLOCK_VALUES // sound.channels, stored_type, always_2d=True)):
            position += len(frames)
            reached = position / rate
            yield as_frames(frames), rate
        if reached > start:
            return
    yield from _decode_with_ffmpeg(file, reached)


def _decode_compressed(file: FilePart, start: float) -> Iterator[Block]:
    """libsndfile closes gaps without a word, so it gets only clips, whose length can be checked before use."""
    with suppress(soundfile.SoundFileError), soundfile.SoundFile(unnamed := _unnamed(file)) as sound:
        is_slow = sound.subtype == "OPUS" and sound.samplerate > _OPUS_CLIP_RATE
        is_alone = sound.format != "OGG" or has_one_ogg_stream(file)
        if 0 < sound.frames * sound.channels <= _CLIP_VALUES and is_alone and not is_slow:
            frames = sound.read(sound.frames, "float32", always_2d=True)
            if len(frames) == sound.frames and unnamed.furthest_read == file.size:
                return after([(frames, sound.samplerate)], start)
    return _decode_with_ffmpeg(file, start)


def _decode_chain(links: list[FilePart]) -> Iterator[Block]:
    for link in links:
        try:
            yield from _decode_compressed(link, 0)
        except AudioError as error:
            log.warning("%s is left out: %s.", link.name, error)
