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

_SNDFILE_SIGNATURES = (b"RIFF", b"RIFX", b"RF64", b"fLaC", b"FORM", b"NIST")
_OGG_CLIP_SECONDS = 60
_OGG_CLIP_RATE = 24_000  # libsndfile decodes Opus at the rate that it was recorded at; above this, FFmpeg is faster
_SPHERE_HEADER_BYTES = 1024


def decode(file: BinaryIO, start: float = 0) -> Iterator[Block]:
    """Blocks from `start` seconds on. From 0, there is at least one, or else an AudioError."""
    whole = _as_part(file)
    if not (signature := whole.read(4)):
        raise AudioError("the file is empty")
    if signature == b"OggS":
        links = ogg_links(whole)
        blocks = _decode_ogg(whole, start) if len(links) == 1 else after(_decode_chain(links), start)
    else:
        blocks = _decode_plain(whole, start) if signature in _SNDFILE_SIGNATURES else _decode_with_ffmpeg(whole, start)
    if first := next(blocks, None):
        yield first
        yield from blocks
    elif start:
        return
    elif signature == b"NIST" and b"shorten" in whole.bytes_at(0, _SPHERE_HEADER_BYTES):
        raise AudioError("this kind of Shorten-compressed SPHERE cannot be read: convert it with `sph2pipe -f wav`")
    elif signature in (*_SNDFILE_SIGNATURES, b"OggS"):
        raise AudioError("empty: it holds no audio")
    else:
        raise AudioError("not audio or video in a known format, or none of its sound is left")


def header_seconds(file: BinaryIO) -> float | None:
    """The duration that the file states, which may be wrong."""
    from samevoice.audio.ffmpeg import open_container

    whole, microseconds = _as_part(file), 0
    for part in ogg_links(whole) if whole.read(4) == b"OggS" else [whole]:
        with open_container(part) as container:
            microseconds += container.duration or 0
    return microseconds / 1e6 or None


def _as_part(file: BinaryIO) -> FilePart:
    name = getattr(file, "name", None)
    return FilePart(file, printable(name) if isinstance(name, str) else "A recording")


def _decode_with_ffmpeg(file: FilePart, start: float) -> Iterator[Block]:
    from samevoice.audio.ffmpeg import decode_tracks  # importing FFmpeg takes longer than reading a clip

    return decode_tracks(file, start)


def _open_sound(file: FilePart) -> soundfile.SoundFile:
    return soundfile.SoundFile(FilePart(file.reopened(), name=""))  # soundfile would go by the name's suffix


def _decode_plain(file: FilePart, start: float) -> Iterator[Block]:
    """FFmpeg takes over where libsndfile stops: at damage, a placeholder size or a codec that it lacks."""
    reached = start
    with suppress(soundfile.SoundFileError), _open_sound(file) as sound:
        rate, stored_type = sound.samplerate, "int16" if sound.subtype == "PCM_16" else "float32"
        position = sound.seek(round(start * rate)) if start else 0
        while len(frames := sound.read(BLOCK_VALUES // sound.channels, stored_type, always_2d=True)):
            position += len(frames)
            reached = position / rate
            yield as_frames(frames), rate
        if reached > start:
            return
    yield from _decode_with_ffmpeg(file, reached)


def _decode_ogg(link: FilePart, start: float) -> Iterator[Block]:
    """libsndfile closes gaps without a word, so it gets only clips, whose length can be checked before use."""
    with suppress(soundfile.SoundFileError), _open_sound(link) as sound:
        rate = sound.samplerate
        if rate <= _OGG_CLIP_RATE and 0 < sound.frames <= _OGG_CLIP_SECONDS * rate and has_one_ogg_stream(link):
            frames = sound.read(sound.frames, "float32", always_2d=True)
            if len(frames) == sound.frames:
                return after([(frames, rate)], start)
    return _decode_with_ffmpeg(link, start)


def _decode_chain(links: list[FilePart]) -> Iterator[Block]:
    for link in links:
        try:
            yield from _decode_ogg(link, 0)
        except AudioError as error:
            log.warning("%s is left out: %s.", link.name, error)
