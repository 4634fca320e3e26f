"""Which of a file's sound tracks are heard, and how they are put side by side."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from av import AudioStream
from av.container import InputContainer
from av.stream import Disposition

from samevoice.support.arrays import Floats
from samevoice.support.errors import AudioError

_SURROUND_CHANNELS = 6
_PROGRAMME_CODECS = {"ac3", "eac3", "dca", "mlp", "truehd"}  # these carry finished mixes, never one microphone
_EXTRAS = Disposition.dub | Disposition.comment | Disposition.hearing_impaired | Disposition.visual_impaired


def heard_tracks(container: InputContainer) -> tuple[list[AudioStream], list[AudioStream]]:
    """The tracks that play together, such as one for each person; and the others, which are versions of them."""
    if not container.streams.audio:
        raise AudioError("the file has no sound track")
    readable = [track for track in container.streams.audio if track.codec_context]
    if not readable:
        raise AudioError("its sound is encrypted, or in a codec that cannot be decoded")
    main = max(readable, key=lambda track: (not track.disposition & _EXTRAS, track.disposition & Disposition.default))
    heard = [track for track in readable if track is main or not _is_version(track, main)]
    return heard, [track for track in container.streams.audio if track not in heard]


def channel_count(track: AudioStream) -> int:
    """A track that starts late in a broadcast stream has not yet told its layout, and is taken as mono."""
    return track.codec_context.layout.nb_channels or 1


def side_by_side(tracks: Sequence[Iterable[Floats]], widths: Sequence[int]) -> Iterator[Floats]:
    """Blocks that hold every track's channels. A track that has ended is silent."""
    running = {index: filter(len, track) for index, track in enumerate(tracks)}
    columns = np.cumsum([0, *widths])
    held: dict[int, Floats] = {}
    while True:
        for index, blocks in running.items():
            if index not in held and (block := next(blocks, None)) is not None:
                held[index] = block
        if not held:
            return
        length = min(map(len, held.values()))
        joined = np.zeros((length, columns[-1]), np.float32, order="F")
        for index, block in held.items():
            joined[:, columns[index] : columns[index + 1]] = block[:length]
        held = {index: block[length:] for index, block in held.items() if len(block) > length}
        yield joined


def _is_version(track: AudioStream, main: AudioStream) -> bool:
    """A downmix, another encoding, a dub or a commentary would echo the main track or talk over it."""
    codecs = {each.codec_context.name for each in (track, main)}
    languages = {track.language, main.language} - {None, "und"}
    return (
        bool(track.disposition & _EXTRAS)
        or len(languages) > 1
        or max(channel_count(track), channel_count(main)) >= _SURROUND_CHANNELS
        or (len(codecs) > 1 and bool(codecs & _PROGRAMME_CODECS))
    )
