"""Every output format, read back by another reader where there is one."""

import json
import unicodedata
from types import SimpleNamespace

import av
import pytest
from pympi import Eaf

from samevoice.formats.outputs import OUTPUT_FORMATS, MediaLink, output_format
from samevoice.formats.rttm import rttm_speakers
from samevoice.formats.times import parse_time
from samevoice.formats.transcripts import Cue, read_transcript
from samevoice.metrics.diarization import Turn
from samevoice.support.errors import UsageError

TURNS = [Turn(0.5, 4, "Ann Lee"), Turn(3.5, 4.2, "Łukasz"), Turn(3661, 3669.25, "Łukasz")]
CUES = [
    Cue(0.5, 2, "Is it\nsafe?", "Ann Lee"),
    Cue(1.9, 4, "R&D says 1 < 2.", "Ann Lee"),
    Cue(3.5, 4.2, "是的。", "Łukasz"),
    Cue(4.2, 4.2, "好。", "Łukasz"),
    Cue(3661, 3669.25, "Later.", "Łukasz"),
]


def render(format, turns=TURNS, cues=None, name="talk", media=None):
    result = SimpleNamespace(name=name, turns=turns, cues=cues, as_dict=lambda: {"name": name, "turns": turns})
    return output_format(format).render(result, media)


def test_txt_has_paragraphs_under_names_and_times():
    headings = ["Ann Lee [00:00:00 - 00:00:04]", "Łukasz [00:00:03 - 00:00:04]", "Łukasz [01:01:01 - 01:01:09]"]
    assert render("txt") == "{}\n\n{}\n\n{}\n".format(*headings)
    assert render("txt", cues=CUES) == "{}\nIs it safe? R&D says 1 < 2.\n\n{}\n是的。好。\n\n{}\nLater.\n".format(
        *headings
    )


def test_audacity_labels_are_a_start_an_end_and_one_line():
    rows = [line.split("\t") for line in render("audacity").splitlines()]
    assert [Turn(float(start), float(end), label) for start, end, label in rows] == TURNS
    assert render("audacity", cues=CUES).startswith("0.500000\t2.000000\tAnn Lee: Is it safe?\n")


def test_eaf_is_read_by_pympi(tmp_path):
    def tiers(**given):
        (tmp_path / "talk.eaf").write_bytes(render("eaf", **given).encode())
        document = Eaf(tmp_path / "talk.eaf")
        return document, {tier: document.get_annotation_data_for_tier(tier) for tier in document.get_tier_names()}

    assert tiers(turns=[])[1] == {}
    assert tiers()[1] == {"Ann Lee": [(500, 4000, "")], "Łukasz": [(3500, 4200, ""), (3661000, 3669250, "")]}
    document, annotations = tiers(cues=CUES, media=MediaLink(tmp_path / "a & b.wav", tmp_path / "out"))
    assert annotations == {
        "Ann Lee": [(500, 2000, "Is it safe?"), (2000, 4000, "R&D says 1 < 2.")],
        "Łukasz": [(3500, 4200, "是的。"), (4200, 4201, "好。"), (3661000, 3669250, "Later.")],
    }
    (link,) = document.get_linked_files()
    assert (link["MEDIA_URL"], link["RELATIVE_MEDIA_URL"]) == (f"file://{tmp_path}/a & b.wav", "../a & b.wav")
    assert list(document.timeslots.values()) == sorted(document.timeslots.values())


@pytest.mark.parametrize("format", ["srt", "vtt"])
@pytest.mark.parametrize(
    "name", ["<b>Ann</b>", '<font color="red">Ann', "< i>Ann", r"{\an8}Ann", r"Ann\NLee", "A\n\nB"]
)
def test_ffmpeg_finds_no_markup_in_a_name(tmp_path, format, name):
    (path := tmp_path / f"talk.{format}").write_bytes(render(format, [Turn(0, 1, name)]).encode())
    with av.open(path) as file:
        (subtitle,) = [each for packet in file.demux() if packet.size for each in packet.decode()]
    shown = subtitle.ass.decode().split(",", 8)[-1]
    assert not any(code in shown.replace("\\{{}", "").replace("\\{", "") for code in ("{\\b", "{\\c", "{\\i", "{\\an"))
    assert "\\N" not in shown
    assert "A" in shown


@pytest.mark.parametrize("format", ["srt", "vtt"])
def test_text_and_names_cannot_break_out_of_a_cue(tmp_path, format):
    text = render(format, cues=[Cue(1, 2, "a\n\n00:00:05,000 --> 00:00:06,000\nb & 1 < 2", "A > B")])
    (tmp_path / "talk").write_text(text)
    (cue,) = read_transcript(tmp_path / "talk")
    assert cue.text.endswith("b & 1 < 2")
    assert {"srt": "A > B: a", "vtt": "<v A &gt; B>a"}[format] in text


@pytest.mark.parametrize("format", OUTPUT_FORMATS)
def test_no_control_character_is_written(format):
    odd = "a\x1b[2J\x00\x07\x7f\x9b\r\t\n\udce9z"
    text = render(format, [Turn(0, 1, odd)], [Cue(0, 1, odd, odd)], odd, MediaLink(odd.replace("\0", ""), "."))
    assert {each for each in text if unicodedata.category(each) in ("Cc", "Cs")} <= {"\n", "\t"}
    assert text.count("\t") == (2 if format == "audacity" else 0)
    if format == "json":
        assert json.loads(text)["name"].startswith(odd[:-2])


def test_names_that_differ_stay_different_in_rttm():
    names = ["Ann_Lee", "Ann Lee", "Ann\tLee", "Ann_Lee~2", "bo_day"]
    fields = [line.split()[7] for line in render("rttm", [Turn(0, 1, name) for name in names]).splitlines()]
    assert fields == ["Ann_Lee~4", "Ann_Lee", "Ann_Lee~3", "Ann_Lee~2", "bo_day"]
    assert rttm_speakers(fields) == {field: field for field in fields}


def test_an_unknown_format_lists_the_others():
    with pytest.raises(UsageError, match="rttm, json"):
        output_format("doc")


@pytest.mark.parametrize(
    ("time", "seconds"), [("65.5", 65.5), ("1:05.5", 65.5), (" 1:01:05,5", 3665.5), ("90:00", 5400), (3, 3)]
)
def test_times(time, seconds):
    assert parse_time(time) == seconds


@pytest.mark.parametrize("time", ["", "-1", "nan", "inf", "1:75", "1:75:00", "1:2:3:4", "soon"])
def test_what_is_no_time_is_refused(time):
    with pytest.raises(UsageError, match="not a time"):
        parse_time(time)
