"""`diarize -`: sound from a pipe in, and a JSON line out for each turn as soon as it is settled."""

import io
import sys
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import soundfile

from samevoice.audio.conversion import Block, check_rate
from samevoice.diarization import Stream, Turn
from samevoice.support.errors import AudioError, UsageError
from samevoice.support.terminal import printable_json
from samevoice.support.versions import to_json

_BLOCK_SECONDS = 0.1
_SAMPLE_BYTES = {"PCM_U8": 1, "ULAW": 1, "ALAW": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8}
_OTHER_SIGNATURES = (b"ID3", b"OggS", b"fLaC", b"\x1aE\xdf\xa3", b"FORM", b"RF64", b".snd", b"caff")
_LONGEST_HEADER_BYTES = 1 << 20
_PLACEHOLDER_BYTES = 0x7FFF0000  # a program that writes to a pipe states a length of zero, or of at least this
_ADVICE = "Send WAV or raw 16-bit samples, as from: ffmpeg -i SOURCE -f wav -"


def diarize_stdin(stream: Stream, rate: int) -> None:
    """`rate` is that of raw samples; WAV states its own."""
    if sys.stdin.isatty():
        raise UsageError(f"Nothing is piped in. {_ADVICE}")
    try:
        for samples, own_rate in piped_blocks(sys.stdin.buffer, rate):
            _print(stream.feed(samples, own_rate))
    except KeyboardInterrupt:  # the usual way to end a recording from a microphone
        _print(stream.close())
        raise
    if not stream.seconds:
        raise AudioError("Standard input holds no audio.")
    _print(stream.close())


def piped_blocks(pipe: BinaryIO, rate: int) -> Iterator[Block]:
    """The sound as it arrives. The decoders for files would wait for seconds of it, or seek."""
    held, channels, subtype, left = pipe.read(12), 1, "PCM_16", sys.maxsize
    if held.startswith(_OTHER_SIGNATURES) or held[4:8] == b"ftyp":
        raise AudioError(f"Standard input is in a format that cannot be followed live. {_ADVICE}")
    if held.startswith(b"RIFF"):
        header = _wav_header(held, pipe)
        rate, channels, subtype = _wav_format(header)
        held, stated = b"", int.from_bytes(header[-4:], "little")
        left = stated if 0 < stated < _PLACEHOLDER_BYTES else left
    check_rate(rate)
    size = round(_BLOCK_SECONDS * rate) * channels * _SAMPLE_BYTES[subtype]
    while block := held + pipe.read(min(size - len(held), left)):
        held, left = b"", left - len(block)
        layout = {"samplerate": rate, "channels": channels, "subtype": subtype, "endian": "LITTLE"}
        yield soundfile.read(io.BytesIO(block), dtype="float32", always_2d=True, format="RAW", **layout)


def _wav_header(header: bytes, pipe: BinaryIO) -> bytes:
    """All up to the first sample, or to where the header breaks off."""
    while len(chunk := pipe.read(8)) == 8 and not chunk.startswith(b"data"):
        size = int.from_bytes(chunk[4:], "little")
        if len(header) + size > _LONGEST_HEADER_BYTES:
            break
        header += chunk + pipe.read(size + size % 2)
    return header + chunk


def _wav_format(header: bytes) -> tuple[int, int, str]:
    try:
        stated = soundfile.info(io.BytesIO(header))
    except soundfile.SoundFileError as error:
        raise AudioError(f"Standard input has a broken WAV header. {_ADVICE}") from error
    if stated.subtype not in _SAMPLE_BYTES:
        raise AudioError(f"Standard input is compressed ({stated.subtype_info}). {_ADVICE}")
    return stated.samplerate, stated.channels, stated.subtype


def _print(turns: Iterable[Turn]) -> None:
    for turn in turns:
        print(printable_json(to_json(turn._asdict()).decode()).rstrip(), flush=True)
