"""Giving each word and cue of a transcript a speaker."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from msgspec.structs import replace

from samevoice.formats.transcripts.cues import Cue
from samevoice.formats.transcripts.words import as_written
from samevoice.metrics.diarization import Turn


def attributed(cues: Sequence[Cue], turns: Sequence[Turn], seconds: float | None = None) -> list[Cue]:
    """Each word, and each cue without words, goes to whoever speaks most during it, or else nearest to it.

    A cue without an end runs to `seconds`, the recording's length, or else to the end of the last turn.
    """
    last = max((turn.end for turn in turns), default=0) if seconds is None else seconds
    closed = [_ending_at(last, cue) if cue.open_ended else cue for cue in cues]
    if not turns:
        return closed
    lookup = _TurnLookup(turns)
    return [part for cue in closed for part in _parts(cue, lookup)]


def _ending_at(seconds: float, cue: Cue) -> Cue:
    words = list(cue.words)
    if words and words[-1].end == words[-1].start:  # it had no end either
        words[-1] = replace(words[-1], end=max(words[-1].end, seconds))
    return replace(cue, end=max(cue.end, seconds), words=tuple(words), open_ended=False)


class _TurnLookup:
    def __init__(self, turns: Sequence[Turn]) -> None:
        self._turns = sorted(turns)
        self._starts = np.array([turn.start for turn in self._turns])
        self._latest_ends = np.maximum.accumulate([turn.end for turn in self._turns])

    def speaker(self, start: float, end: float, usual: str | None = None) -> str:
        """Where two speak at once, `usual` is preferred."""
        ended = max(0, int(self._latest_ends.searchsorted(start)) - 1)
        first = int(self._latest_ends.searchsorted(self._latest_ends[ended]))
        nearby = self._turns[first : self._starts.searchsorted(end, "right") + 1]
        overlaps = [(min(end, turn.end) - max(start, turn.start), turn.speaker) for turn in nearby]
        during: dict[str, float] = {}
        for seconds, speaker in overlaps:
            if seconds >= 0:
                during[speaker] = during.get(speaker, 0) + seconds
        return max(during, key=lambda name: (round(during[name], 3), name == usual)) if during else max(overlaps)[1]


def _parts(cue: Cue, lookup: _TurnLookup) -> Iterator[Cue]:
    """The cue, split where its words change speaker. The parts' texts add up to its own."""
    main = lookup.speaker(cue.start, cue.end)
    words = [replace(word, speaker=lookup.speaker(word.start, word.end, main)) for word in cue.words]
    if len({word.speaker for word in words}) < 2:
        yield replace(cue, speaker=words[0].speaker if words else main, words=tuple(words))
        return
    pieces = as_written(cue.text, words)
    # A word that the text lacks, or a lone punctuation mark, makes no part of its own.
    speaker = next((word.speaker for word, piece in zip(words, pieces, strict=True) if piece.strip()), main)
    for place, piece in enumerate(pieces):
        speaker = words[place].speaker if piece.strip() else speaker
        words[place] = replace(words[place], speaker=speaker)
    for speaker, run in groupby(zip(words, pieces, strict=True), lambda pair: pair[0].speaker):
        own, texts = zip(*run, strict=True)
        yield Cue(own[0].start, max(word.end for word in own), "".join(texts).strip(), speaker, own)
