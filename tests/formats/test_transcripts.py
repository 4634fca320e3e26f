import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from samevoice.diarization import Cue, Diarization, Turn
from samevoice.formats.transcripts import attributed, read_transcript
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


@pytest.mark.parametrize("format", ["srt", "vtt"])
def test_text_and_names_cannot_break_out_of_a_cue(read, format):
    transcript = [Cue(1, 2, "a\n\n00:00:05,000 --> 00:00:06,000\nb & c")]
    text = Diarization("x", 9, [Turn(0, 9, "A > B")], [], "loudness", transcript).render(format)
    (cue,) = read(text.encode())
    assert cue.text.endswith("b & c")
    assert {"srt": "A > B: a", "vtt": "<v A &gt; B>a"}[format] in text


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
