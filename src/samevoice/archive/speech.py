"""What one speaker says in one recording: the turns, a vector for each, and one for them all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from samevoice.archive import spans
from samevoice.archive.spans import Spans
from samevoice.diarization import Diarization
from samevoice.scoring import Clips, Quality
from samevoice.support.arrays import Floats, Ints, unit

_SHORTEST_PIECE_MS = 50  # what rounded times leave of a turn that was meant to be taken whole
_LEVELS_PER_DEVIATION = 3  # 16 levels then span 2.5 standard deviations each way, the best for normal values (Max 1960)


@dataclass(frozen=True, eq=False)
class Speech:
    turns: Spans
    turn_vectors: Floats
    """Zero for a turn that is not heard alone. It has no columns if they are unknown, as for a clip."""
    vector: Floats
    """Empty or zero if nothing is heard alone."""
    quality: Quality
    whole: bool = False

    @classmethod
    def of_clip(cls, clip: Clips, span: Spans, *, whole: bool = False) -> "Speech":
        return cls(span, np.empty((1, 0), np.float32), clip.vectors[0], clip.quality[0], whole)

    @classmethod
    def of_speakers(cls, result: Diarization, start: float = 0) -> Iterator["Speech"]:
        """Each speaker's, in a recording that begins `start` seconds into its file."""
        turns = spans.of_seconds([(start + turn.start, start + turn.end) for turn in result.turns])
        vectors = result.turn_clips.vectors if result.turn_clips else np.empty((len(turns), 0), np.float32)
        for speaker in result.speakers:
            own = [row for row, turn in enumerate(result.turns) if turn.speaker == speaker.label]
            yield cls(turns[own], vectors[own], speaker.vector, speaker.quality)

    @property
    def clip(self) -> Clips:
        return Clips(self.vector[None], Quality.stack([self.quality]))

    @property
    def heard_turns(self) -> Ints:
        return np.flatnonzero(self.turn_vectors.any(axis=1))

    @property
    def turn_clips(self) -> Clips:
        """Each turn is taken to be as clear as the whole."""
        shares = spans.lengths(self.turns) / max(spans.total(self.turns), 1)
        return Clips(self.turn_vectors, Quality.of(shares[:, None] * np.asarray(self.quality)))

    def without(self, removed: Spans) -> "Speech":
        return self.within(spans.outside(removed)) if spans.shared(self.turns, removed) else self

    def within(self, kept: Spans) -> "Speech":
        """A vector stands for a piece of what it was made from only if that is the greater part."""
        turns, rows = spans.pieces(self.turns, kept)
        turns, rows = (each[spans.lengths(turns) >= _SHORTEST_PIECE_MS] for each in (turns, rows))
        lengths, share = spans.lengths(turns), spans.total(turns) / max(spans.total(self.turns), 1)
        is_most = 2 * np.bincount(rows, lengths, len(self.turns)) > spans.lengths(self.turns)
        vectors = self.turn_vectors[rows] * is_most[rows, None]
        vector = unit(lengths @ vectors) if vectors.any() else self.vector * np.float32(share > 0.5)
        return Speech(turns, vectors, vector, Quality.of(share * np.asarray(self.quality)), self.whole)


def pooled(speeches: Sequence[Speech]) -> Clips:
    """One clip for them all, in which each counts by its seconds of speech."""
    heard = [each for each in speeches if each.vector.any()]
    if len(heard) < 2:
        return (heard or speeches)[0].clip
    quality = Quality.stack(each.quality for each in heard)
    vector = unit(quality.speech_seconds @ np.stack([each.vector for each in heard]))
    return Clips(vector[None], Quality.stack([quality.total()]))


def pack(vectors: Floats) -> bytes:
    """Four bits a value, since turns are many and far noisier than that. A zero vector becomes zero bytes."""
    if vectors.shape[1] % 2:
        vectors = np.pad(vectors, [(0, 0), (0, 1)])
    levels = np.floor(vectors * _LEVELS_PER_DEVIATION * vectors.shape[1] ** 0.5 + 8).clip(0, 15).astype(np.uint8)
    levels *= vectors.any(axis=1, keepdims=True)
    return bytes(levels[:, ::2] << 4 | levels[:, 1::2])


def unpack(blob: bytes, turns: int, dimensions: int) -> Floats:
    codes = np.frombuffer(blob, np.uint8).reshape(turns, len(blob) // max(turns, 1))
    levels = np.stack([codes >> 4, codes & 15], axis=-1).reshape(turns, 2 * codes.shape[1])[:, :dimensions]
    return unit((levels - np.float32(7.5)) * codes.any(axis=1, keepdims=True))
