"""Timed words: from tokens, in a text as it is written, and gathered into sentences."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from statistics import median

from samevoice.formats.transcripts.cues import Cue, Word

_USUAL_WORD_SECONDS = 1.25  # the median word is shorter, and the median subtitle longer
_PHRASE_SHARE = 0.2  # of timed words, a few may be two, as in "New York"
_PAUSE_SECONDS = 1.5  # a pause that ends a sentence without a full stop
_LONGEST_SENTENCE_SECONDS = 15.0  # for speech without punctuation or pauses

# Scripts that put no space between words: Thai, Lao, Tibetan, Burmese, Khmer, kana and Chinese characters.
_UNSPACED = r"\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_WIDE_PUNCTUATION = r"\u3000-\u303f\uff00-\uff65"
_UNSPACED_LETTER = re.compile(rf"(?=\w)[{_UNSPACED}]")
_NEEDS_NO_SPACE = re.compile(rf"[{_UNSPACED}{_WIDE_PUNCTUATION}]")
_TERM = re.compile(rf"{_UNSPACED_LETTER.pattern}|[^\W_{_UNSPACED}]+")
# What belongs to the word after it: a speaker's dash, a French quote, or whatever else follows the last space.
_OPENING = re.compile(r"(?:\s[-\u2013\u2014«\u2039]\s+\S*|\s\S*|[“\u2018(\[¿¡「『《【\uff08]*)\Z")
_FULL_STOP = re.compile(r"[.!?…。؟।\u06d4\uff01\uff1f]\W*\Z")
_ABBREVIATION = re.compile(r"\W*(?:Mrs?|Ms|Dr|Prof|St|Sra?|Mme|(?!I\.\Z)(?:[A-Z]\.)*[A-Z])\.")


def whole_characters(text: str) -> str:
    """Text with escaped bytes as plain text: those that together are a character become it, and others U+FFFD."""
    bytes_only = re.sub(r"[\ud800-\udc7f\udd00-\udfff]", "\ufffd", text)
    return bytes_only.encode(errors="surrogateescape").decode(errors="replace")


def spaced(texts: Iterable[str]) -> str:
    """The texts in a row, with a space between them where their script has one."""
    row: list[str] = []
    for text in filter(None, map(str.strip, texts)):
        row += [_space_between(row[-1], text), text] if row else [text]
    return "".join(row)


def words_of_tokens(tokens: Iterable[Word]) -> list[Word]:
    """A token continues the word before it unless it starts with a space. It may even be part of a character."""
    return _glued(_of_whole_characters(tokens), lambda text: not text[0].isspace() and not _UNSPACED_LETTER.match(text))


def as_written(text: str, words: Sequence[Word]) -> list[str]:
    """The text cut into a piece for each word, though the words may lack its punctuation and spaces, or differ."""
    written = list(_TERM.finditer(text))
    spoken = [_TERM.findall(word.word) for word in words]
    matcher = SequenceMatcher(
        None, [_plain(term) for terms in spoken for term in terms], [_plain(term[0]) for term in written]
    )
    places = [
        min(written_start + step, written_end)
        for _, start, end, written_start, written_end in matcher.get_opcodes()
        for step in range(end - start)
    ] + [len(written)]
    starts = [0, *(_start_with_opening(text, before, term) for before, term in pairwise(written)), len(text)]
    cuts, terms_before = [0], 0
    for terms in spoken[:-1]:
        terms_before += len(terms)
        cuts.append(starts[places[terms_before]])
    return [text[start:end] for start, end in pairwise([*cuts, len(text)])]


def is_word_by_word(cues: Sequence[Cue]) -> bool:
    """Whether the cues are single words or tokens, as a transcriber writes them when asked for word timestamps."""
    phrases = sum(len(re.findall(r"\w\S*", cue.text)) > 1 for cue in cues)
    if len(cues) < 2 or phrases > _PHRASE_SHARE * len(cues) or any(len(cue.words) > 1 for cue in cues):
        return False
    return median(cue.end - cue.start for cue in cues) <= _USUAL_WORD_SECONDS


def sentences(timed: Sequence[Cue], text: str = "") -> list[Cue]:
    """Cues of a sentence each, from cues of a word each. `text` is all of them as written, where that is known."""
    words = _of_whole_characters(Word(cue.start, cue.end, cue.text) for cue in timed)
    if not any(word.word[0].isspace() for word in words):
        words[1:] = [
            Word(word.start, word.end, _space_between(before.word, word.word) + word.word)
            for before, word in pairwise(words)
        ]
    words = words_of_tokens(words)
    pieces = as_written(text, words) if text.strip() else [word.word for word in words]
    cues, first = [], 0
    for stop, word in enumerate(words, 1):
        if (
            stop == len(words)
            or _ends_sentence(pieces[stop - 1], pieces[stop])
            or words[stop].start - word.end > _PAUSE_SECONDS
            or words[stop].end - words[first].start > _LONGEST_SENTENCE_SECONDS
        ):
            start, said = words[first].start, "".join(pieces[first:stop]).strip()
            open_ended = stop == len(words) and timed[-1].open_ended
            cues.append(Cue(start, max(start, word.end), said, words=tuple(words[first:stop]), open_ended=open_ended))
            first = stop
    return [cue for cue in cues if cue.text]


def _of_whole_characters(tokens: Iterable[Word]) -> list[Word]:
    joined = _glued(tokens, lambda text: "\udc80" <= text[0] <= "\udcbf")  # UTF-8's continuation bytes
    return [Word(each.start, each.end, whole_characters(each.word)) for each in joined]


def _glued(tokens: Iterable[Word], continues: Callable[[str], bool]) -> list[Word]:
    words: list[Word] = []
    for token in tokens:
        if words and token.word and continues(token.word):
            last = words.pop()
            # A transcriber lets punctuation fill the pause that follows, which is no part of the word.
            end = max(last.end, token.end) if re.search(r"[\w\udc80-\udcff]", token.word) else last.end
            words.append(Word(last.start, end, last.word + token.word))
        elif token.word:
            words.append(token)
    return words


def _space_between(before: str, after: str) -> str:
    is_unspaced = _NEEDS_NO_SPACE.match(before[-1]) and _NEEDS_NO_SPACE.match(after[0])
    return "" if is_unspaced or after in (",", ".", "?", "!") else " "


def _start_with_opening(text: str, before: re.Match[str], term: re.Match[str]) -> int:
    opening = _OPENING.search(text, before.end(), term.start())
    return opening.start() if opening else term.start()


def _plain(term: str) -> str:
    return unicodedata.normalize("NFKC", term).casefold()


def _ends_sentence(piece: str, following: str) -> bool:
    is_stop = _FULL_STOP.search(piece) and not _ABBREVIATION.fullmatch(piece)
    return bool(is_stop) and not following.lstrip()[:1].islower()
