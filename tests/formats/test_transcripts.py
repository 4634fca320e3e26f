import json
from contextlib import suppress
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from samevoice.formats.transcripts import Cue, attributed, read_transcript
from samevoice.metrics.diarization import Turn
from samevoice.support.errors import InputError

TURNS = [Turn(1, 4, "ann"), Turn(3.5, 4.2, "bob"), Turn(6, 9, "bob")]
CUES = [Cue(0.5, 2, "Où est-il?"), Cue(3661.25, 3662, "12\nor 13 < 14")]
SRT = "1\n00:00:00,500 --> 00:00:02,000\n<i>Où</i> est-il?\n\n2\n01:01:01,250 --> 01:01:02,000\n12\nor 13 < 14\n"
VTT = """WEBVTT - a title

NOTE made for a test

00:00.500 --> 00:02.000 align:start
<v Someone>Où <00:00:01.000><c>est-il?</c>

NOTE between cues

second
01:01:01.250 --> 01:01:02.000
12
or 13 &lt; 14
"""


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("transcripts") / "transcript"

    def write_and_read(content):
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return read_transcript(path)

    return write_and_read


@pytest.mark.parametrize("text", [SRT, SRT.replace("\n\n", "\n"), SRT.replace(",", ".").replace("\n", " \n"), VTT])
@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
def test_subtitles_as_people_save_them(read, text, newline, encoding):
    assert read(text.replace("\n", newline).encode(encoding)) == CUES


@pytest.mark.parametrize(
    "document",
    [
        {"text": "", "segments": [{"id": 0, "start": 0.5, "end": 2, "text": " Hello.", "tokens": [1]}]},
        [{"start": 0.5, "end": 2, "text": "Hello.", "avg_logprob": float("nan")}],
        {"transcription": [{"offsets": {"from": 500, "to": 2000}, "text": " Hello."}]},
        {"chunks": [{"timestamp": [0.5, 2], "text": " Hello."}]},
    ],
)
def test_each_whisper_dialect(read, document):
    assert read(document) == [Cue(0.5, 2, "Hello.")]


@pytest.mark.parametrize("space", [" ", ""])
@pytest.mark.parametrize("words_apart", [False, True])
def test_every_word_gets_a_speaker_and_a_cue_is_split_where_they_change(read, space, words_apart):
    times = {"before": (0, 0.4), "both": (3.6, 3.9), "gap": (5.5, 5.7), "after": (20, 20)}
    words = [{"word": space + word, "start": start, "end": end} for word, (start, end) in times.items()]
    words.insert(3, {"word": space + "1984"})
    segment = {"start": 0, "end": 6.5, "text": " before both gap 1984 after"}
    document = {"segments": [segment], "words": words} if words_apart else {"segments": [segment | {"words": words}]}
    cues = attributed(read(document), TURNS)
    assert [(cue.speaker, cue.text) for cue in cues] == [("ann", "before both"), ("bob", "gap 1984 after")]
    assert [word.speaker for cue in cues for word in cue.words] == ["ann", "ann", "bob", "bob", "bob"]


spans = st.tuples(st.integers(0, 100), st.integers(0, 30)).map(lambda span: (span[0], span[0] + span[1]))


@given(st.lists(spans, min_size=1, max_size=12), spans)
def test_a_cue_goes_to_the_turn_that_overlaps_it_most_or_lies_nearest(turns, span):
    (cue,) = attributed([Cue(*span, "")], [Turn(*turn, str(number)) for number, turn in enumerate(turns)])
    overlaps = [min(span[1], end) - max(span[0], start) for start, end in turns]
    assert overlaps[int(cue.speaker)] == max(overlaps)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"Just some words.", "no timed text"),
        (b'{"text": "Just some words."}', "no segments with times"),
        (b'{"segments": [{"start": -1}]}', "start"),
        (b"[" * 5000, "not a transcript"),
        (b"1\n00:00:05,000 --> 00:00:01,000\nBackwards", "line 2"),
    ],
)
def test_what_is_not_a_transcript_is_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@given(st.sampled_from([SRT, VTT]), st.integers(0, 150), st.integers(0, 9), st.text("0:,.->\n<{[", max_size=5))
def test_damaged_subtitles_are_read_or_refused(read, text, place, removed, added):
    with suppress(InputError):
        assert all(cue.start <= cue.end for cue in read((text[:place] + added + text[place + removed :]).encode()))


def said(cues, seconds=None):
    return [(cue.speaker, cue.text) for cue in attributed(cues, TURNS, seconds)]


def timed(texts, start):
    return [(text, start + place / 4, start + place / 4 + 0.2) for place, text in enumerate(texts)]


def two_speakers(first, second):
    return timed(first, 1) + timed(second, 6)


def as_bytes(document):
    """As whisper.cpp writes it: a token that is part of a character is written as the bytes that it is."""
    return json.dumps(document, ensure_ascii=False).encode(errors="surrogateescape")


def cpp(text, start, end):
    return {"text": text, "offsets": {"from": round(start * 1000), "to": round(end * 1000)}}


@pytest.mark.parametrize("text", ["Grüße aus Köln", "今天天气很好", "سلام", "clip① 😀"])
@pytest.mark.parametrize("stray", [b"\xc3", b"\xe4\xbb", b"\x80", b"\xff"])
@pytest.mark.parametrize(
    "frame",
    [
        b'{"segments": [{"start": 1, "end": 3, "text": "%s"}]}',
        b"1\n00:00:01,000 --> 00:00:03,000\n%s\n",
        b"WEBVTT\n\n00:01.000 --> 00:03.000\n%s\n",
    ],
)
def test_a_stray_byte_spoils_only_itself(read, frame, stray, text):
    (cue,) = read(frame % (text.encode() + stray + text.encode()))
    between = cue.text.removeprefix(text).removesuffix(text)
    assert between == (stray.decode("cp1252") if frame.startswith(b"1") else "\ufffd")


def test_srt_may_be_windows_1252(read):
    assert read(SRT.encode("cp1252")) == CUES


@pytest.mark.parametrize(
    ("first", "space", "second", "first_words", "second_words"),
    [
        ("Are you ready?", " ", "Yes, I am.", "Are you ready", "Yes I am"),
        ("今天天气 很好。", "", "「我们去吧」", "今 天 天气 很 好", "我们 去 吧"),
        ("Il dit : « bon ! »", " ", "« Oui » ?", "il dit bon", "oui"),
        ("No sé...", " ", "¿Qué? ¡Ah!", "No sé", "Qué Ah"),
        ("It's 3.5%,  well-known", " ", '- "Is it?"', "It's 3 5 well known", "Is it"),
        ("It was 1984, um,", " ", "a good year.", "It was nineteen eighty four um", "a year"),
        ("So so so,", "\n", "so what?", "so so so", "so what"),
        ("สวัสดีครับ", "", "ขอบคุณ", "สวัสดี ครับ", "ขอบ คุณ"),
        ("आप कैसे हैं?", " ", "मैं ठीक हूँ।", "आप कैसे हैं", "मैं ठीक हूँ"),
        ("Yes.", " ", "No.", "Yes .", "No ."),
    ],
)
def test_a_split_cue_keeps_its_text_as_written(read, first, space, second, first_words, second_words):
    spoken = two_speakers(first_words.split(), second_words.split())
    words = [{"word": word, "start": start, "end": end} for word, start, end in spoken]
    document = {"segments": [{"start": 1, "end": 8, "text": first + space + second}], "words": words}
    assert said(read(document)) == [("ann", first), ("bob", second)]


@given(st.text("ab 語,«-", max_size=12), st.lists(st.text("ab 語,", max_size=3), min_size=2, max_size=6))
def test_no_text_is_lost_however_the_words_differ_from_it(text, spoken):
    words = [{"word": word, "start": start, "end": end} for word, start, end in two_speakers(spoken[:2], spoken[2:])]
    parts = said(read_transcript([{"start": 1, "end": 8, "text": f"x{text}", "words": words}]))
    assert "".join("".join(part.split()) for _, part in parts) == "".join(f"x{text}".split())
    assert all(part for _, part in parts)


def test_a_null_end_runs_to_the_next_cue_or_to_the_end(read):
    cues = read(
        {"chunks": [{"timestamp": [1, None], "text": " one two"}, {"timestamp": [3.9, None], "text": " three"}]}
    )
    stored = msgspec.json.decode(msgspec.json.encode(cues), type=list[Cue])
    assert attributed(stored, TURNS, 9.5) == [Cue(1, 3.9, "one two", "ann"), Cue(3.9, 9.5, "three", "bob")]
    assert attributed(stored, TURNS)[-1].end == 9
    assert said(read({"chunks": [{"timestamp": [0, None], "text": "all"}]})) == [("bob", "all")]


def test_a_last_word_without_an_end_runs_to_the_end(read):
    spoken = [*timed([" We", " left", " New York", " and"], 1), (" went", 2.5, None)]
    cues = read({"chunks": [{"text": text, "timestamp": [start, end]} for text, start, end in spoken]})
    assert [(cue.text, cue.end) for cue in attributed(cues, TURNS, 9)] == [("We left New York and", 1.95), ("went", 9)]


def test_cues_that_the_first_release_stored_still_decode():
    stored = b'[{"start":0.5,"end":2.0,"text":"Hi","words":[{"start":0.5,"end":2.0,"word":"Hi","speaker":null}]}]'
    assert said(msgspec.json.decode(stored, type=list[Cue])) == [("ann", "Hi")]


def subtitles(*cues):
    return "WEBVTT\n\n" + "".join(f"00:0{start:.3f} --> 00:0{end:.3f}\n{text}\n\n" for start, end, text in cues)


@pytest.mark.parametrize(
    "cues",
    [
        [
            (1, 5.49, " \nare<00:00:01.500><c> you</c>"),
            (5.49, 5.5, "are you\n "),
            (5.5, 7, "are you\nno<00:00:06.500><c> no</c>"),
            (7, 7.01, "no no\n "),
            (7.01, 9, "no no\nno no"),
        ],
        [(1, 3, "are you"), (6, 7, "are you\nno no"), (8, 9, "no no\nno no")],
        [(1, 5.5, "are you"), (5.5, 7, "are you\nno no"), (7, 9, "no no\nno no")],
        [(1, 2, "<u>are</u> you"), (2, 3, "are <u>you</u>"), (6, 7, "<u>no</u> no"), (7, 7.5, "no <u>no</u>"),
         (8, 9, "no no")],
    ],
)  # fmt: skip
def test_rolling_captions_give_each_line_once(read, cues):
    assert said(read(subtitles(*cues).encode())) == [("ann", "are you"), ("bob", "no no"), ("bob", "no no")]


@pytest.mark.parametrize("texts", [["Thank you.", "Thank you.", "Thank you."], ["Oh no.", "Oh no. Not that.", "Why?"]])
def test_people_may_repeat_themselves(read, texts):
    cues = read(subtitles(*((2 * place, 2 * place + 2, text) for place, text in enumerate(texts))).encode())
    assert [cue.text for cue in cues] == texts


TOKENS = {
    "Unbelievable, Mr. Day.| Is it?": ([" Un", "believ", "able", ",", " Mr", ".", " Day", "."], [" Is", " it", "?"]),
    "今天好。|我们去": (["\udce4\udcbb", "\udc8a", "天", "好", "。"], ["\udce6", "\udc88\udc91", "们", "去"]),
}


@pytest.mark.parametrize("text", TOKENS)
def test_timed_tokens_split_a_cue_between_whole_words(read, text):
    tokens = [cpp("[_BEG_]", 0, 0), *(cpp(*token) for token in two_speakers(*TOKENS[text])), cpp("[_TT_400]", 8, 8)]
    cues = read(as_bytes({"transcription": [cpp(text.replace("|", ""), 1, 8) | {"tokens": tokens}]}))
    assert said(cues) == list(zip(["ann", "bob"], map(str.strip, text.split("|")), strict=True))
    assert "".join(word.word for word in cues[0].words).strip() == cues[0].text


@pytest.mark.parametrize("times", [(0, 0), (1, 2)])
def test_tokens_with_blank_times_or_on_another_clock_are_left_out(read, times):
    document = {"transcription": [cpp(" a b", 6, 8) | {"tokens": [cpp(" a", *times), cpp(" b", *times)]}]}
    assert read(document) == [Cue(6, 8, "a b")]


@pytest.mark.parametrize("text", TOKENS)
@pytest.mark.parametrize("dialect", ["chunks", "transcription"])
def test_word_timestamps_make_sentences(read, text, dialect):
    pieces = timed([token for tokens in TOKENS[text] for token in tokens], 1)
    chunks = [{"text": token, "timestamp": [start, end]} for token, start, end in pieces]
    document = {dialect: chunks if dialect == "chunks" else [cpp("", 0, 1), *(cpp(*piece) for piece in pieces)]}
    assert [cue.text for cue in read(as_bytes(document))] == [part.strip() for part in text.split("|")]


def test_bare_words_take_their_punctuation_from_the_text_and_pauses_end_sentences_too(read):
    spoken = two_speakers(["Ready", "Go", "on"], ["Yes", "I", "will"])
    words = [{"word": word, "start": start, "end": end} for word, start, end in spoken]
    with_text = read({"text": "Ready? Go on. Yes, I will.", "words": words})
    assert said(with_text) == [("ann", "Ready?"), ("ann", "Go on."), ("bob", "Yes, I will.")]
    for cues in (
        read({"words": words}),
        read(subtitles(*((start, end, word) for word, start, end in spoken)).encode()),
    ):
        assert said(cues) == [("ann", "Ready Go on"), ("bob", "Yes I will")]


def test_a_transcript_in_memory_is_read_like_its_file(read):
    words = [{"word": " Hi", "start": 1.0, "end": 2.0}, {"word": " you", "start": 6.0, "end": 7.0}]
    segment = {"start": 1.0, "end": 7.0, "text": " Hi you", "words": words}
    expected = read({"segments": [segment]})
    numpy_words = [word | {"start": np.float32(word["start"]), "end": np.float64(word["end"])} for word in words]
    objects = (SimpleNamespace(**segment | {"words": [SimpleNamespace(**word) for word in words]}) for _ in range(1))
    for given_as in ({"segments": [segment | {"words": numpy_words}]}, [segment], objects, expected):
        assert read_transcript(given_as) == expected
    for wrong in (3, ["Hi you"], {"text": "Hi you"}, [object()]):
        with pytest.raises(InputError, match="The transcript"):
            read_transcript(wrong)
