"""The results of Whisper, WhisperX, faster-whisper, whisper.cpp, OpenAI's service and the transformers pipeline."""

import json
import math
import re
from bisect import bisect_right
from typing import Any

import msgspec

from samevoice.formats.transcripts.cues import Cue, Word
from samevoice.formats.transcripts.words import is_word_by_word, sentences, spaced, whole_characters, words_of_tokens
from samevoice.support.errors import InputError
from samevoice.support.storage import PathLike

_MAX_SECONDS = 1e7
_TOKEN_SLACK_SECONDS = 1.0  # further outside their segment, tokens are on another clock
_SPECIAL_TOKEN = re.compile(r"\[_\w+\]|<\|[^|]*\|>")  # as in [_BEG_], [_TT_150] and <|endoftext|>


class _Offsets(msgspec.Struct):
    """In milliseconds."""

    start: float = msgspec.field(name="from")
    end: float = msgspec.field(name="to")


class _Item(msgspec.Struct):
    """A segment, a word or a token. Once it is made, its times are in `start` and `end`, if it has any."""

    start: float | None = None
    end: float | None = None
    timestamp: tuple[float | None, float | None] | None = None
    offsets: _Offsets | None = None
    text: str = ""
    word: str = ""
    words: "list[_Item] | None" = None
    tokens: "list[_Item | int | str] | None" = None

    def __post_init__(self) -> None:
        offsets = self.offsets and (self.offsets.start / 1000, self.offsets.end / 1000)
        times = offsets or self.timestamp or (self.start, self.end)
        self.start, self.end = (None if time is None or math.isnan(time) else time for time in times)
        if not all(0 <= (time or 0) <= _MAX_SECONDS for time in (self.start, self.end)):
            raise ValueError(f"a start or end must be from 0 to {_MAX_SECONDS:.0f} seconds")
        self.text = self.text or self.word


class _Document(msgspec.Struct):
    text: str | None = None
    segments: list[_Item] | None = None
    transcription: list[_Item] | None = None
    chunks: list[_Item] | None = None
    words: list[_Item] | None = None


def parse_json(text: str, path: PathLike) -> Any:
    """Python's own parser, since it takes what transcribers write: NaN, bare tabs, and halves of characters."""
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a transcript as Whisper writes it: {error}.") from error


def whisper_cues(result: object, origin: PathLike) -> list[Cue]:
    """The cues of a whole result, or of a list of its segments."""
    try:
        plain = msgspec.to_builtins(result, enc_hook=lambda odd: odd.tolist() if hasattr(odd, "tolist") else vars(odd))
        document = msgspec.convert({"segments": plain} if isinstance(plain, list) else plain, _Document, strict=False)
    except (ValueError, TypeError, msgspec.ValidationError, RecursionError) as error:
        raise InputError(f"{origin} is not a transcript as Whisper writes it: {error}.") from error
    lists = (document.segments, document.transcription, document.chunks, document.words)
    segments: list[_Item] = next(filter(None, lists), [])
    has_times = any(segment.end or (segment.start is not None and segment.end is None) for segment in segments)
    if all(items is None for items in lists) or (segments and not has_times):
        raise InputError(f"{origin} has no segments with times, as Whisper's JSON has.")
    only_words = segments is document.words
    if document.words and not only_words and not any(segment.words for segment in segments):
        _share_out(document.words, segments)
    cues = _cues(segments)
    if only_words or is_word_by_word(cues):
        return sentences(cues, whole_characters(document.text or "") if only_words else "")
    return [msgspec.structs.replace(cue, text=whole_characters(cue.text).strip()) for cue in cues]


def _cues(segments: list[_Item]) -> list[Cue]:
    """A segment without an end runs to the next one's start, or to the end of the recording."""
    cues: list[Cue] = []
    for segment, following in zip(segments, [*segments[1:], None], strict=False):
        start = segment.start if segment.start is not None else cues[-1].end if cues else 0
        end = segment.end if segment.end is not None or following is None else following.start
        words = _words(segment) or _timed_tokens(segment)
        text = segment.text or spaced(word.word for word in words)
        open_ended = end is None and following is None
        cues.append(Cue(start, max(start, end or 0), text, words=tuple(words), open_ended=open_ended))
    return cues


def _words(segment: _Item) -> list[Word]:
    """WhisperX gives no times for numerals: such a word stays with the one before it, or else the one after it."""
    items, words = segment.words or [], []
    end = next((item.start for item in items if item.start is not None), None)
    if end is None:
        return []
    for item in items:
        start = end if item.start is None else item.start
        end = max(start, item.end or 0)
        words.append(Word(start, end, whole_characters(item.text)))
    return words


def _timed_tokens(segment: _Item) -> list[Word]:
    """The words of whisper.cpp's full output, unless their times are blank or do not fit the segment's."""
    items = [item for item in segment.tokens or () if isinstance(item, _Item)]
    said = [item for item in items if not _SPECIAL_TOKEN.fullmatch(item.text)]
    tokens = [Word(each.start, each.end, each.text) for each in said if each.start is not None and each.end is not None]
    if not tokens or len(tokens) < len(said) or segment.start is None or segment.end is None:
        return []
    first, last = tokens[0].start, tokens[-1].end
    fits = segment.start - _TOKEN_SLACK_SECONDS <= first < last <= segment.end + _TOKEN_SLACK_SECONDS
    return words_of_tokens(tokens) if fits else []


def _share_out(words: list[_Item], segments: list[_Item]) -> None:
    """OpenAI's service lists the words apart from the segments."""
    starts = [segment.start or 0 for segment in segments[1:]]
    shares: list[list[_Item]] = [[] for _ in segments]
    place = 0
    for word in words:
        if word.start is not None:
            place = bisect_right(starts, (word.start + (word.end or word.start)) / 2)
        shares[place].append(word)
    for segment, share in zip(segments, shares, strict=True):
        segment.words = share
