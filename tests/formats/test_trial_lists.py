"""Trial lists and score files, as people save them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from samevoice.formats.trial_lists import ScoredTrial, read_scores, read_trials, write_scores
from samevoice.support.errors import InputError


def read(tmp_path, text, encoding="utf-8"):
    (path := tmp_path / "trials.txt").write_bytes(text.encode(encoding))
    return read_trials(path)


@pytest.mark.parametrize(
    "text",
    [
        "1 é.wav b.wav\n0 é.wav c.wav\n",
        "é.wav b.wav target\né.wav c.wav nontarget",
        "é.wav b.wav Target\né.wav c.wav NON-TARGET",
        "1E+00,é.wav,b.wav\n0.00,é.wav,c.wav",
        "é.wav b.wav 1\né.wav c.wav 0",
        "\ufeff1  é.wav\tb.wav \r\n\r\n0 é.wav c.wav\r\n",
        "My trials\n\nLabel;Enrol;Test\n1;é.wav;b.wav\n;;\n0;é.wav;c.wav\n",
        ",label,a,b\n0,1,é.wav,b.wav\n1,0,é.wav,c.wav\n",
        "Trials,,,\n,label,a,b\n0,1,é.wav,b.wav\n1,0,é.wav,c.wav\n",
        '# checked\n"1","é.wav","b.wav"\n"0", "é.wav", "c.wav"\n',
        "1\té.wav\tb.wav\t\n0\té.wav\tc.wav\t\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_every_spelling_gives_the_same_trials(tmp_path, text, encoding):
    trials = read(tmp_path, text.lstrip("\ufeff") if encoding == "utf-16" else text, encoding)
    assert trials == [("é.wav", "b.wav", True), ("é.wav", "c.wav", False)]


@pytest.mark.parametrize("line", ["1 a, x.wav my b.wav", '1 "a, x.wav" "my b.wav"', "1\ta, x.wav\tmy b.wav"])
def test_paths_may_hold_spaces(tmp_path, line):
    assert read(tmp_path, line) == [("a, x.wav", "my b.wav", True)]


@pytest.mark.parametrize("header", ["", "enrol test\n", "My trials\n"])
def test_labels_are_optional(tmp_path, header):
    assert read(tmp_path, header + "a.wav b.wav\nd.wav e.wav") == [
        ("a.wav", "b.wav", None),
        ("d.wav", "e.wav", None),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [("1 a b\n0 a c\n2 a d\n", "line 3"), ("7 a.wav\n1 a.wav b.wav\n0 a.wav c.wav", "line 1"), ("\n", "no lines")],
)
def test_a_faulty_line_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize(
    "line", ["a.wav b.wav -1,5", "a.wav\tb.wav\t-1,5", "a.wav;b.wav;\u22121,5", "a.wav,b.wav,-1.5"]
)
def test_a_score_may_have_a_decimal_comma(tmp_path, line):
    (tmp_path / "scores.txt").write_bytes(f"{line}\n{line}".encode())
    assert read_scores(tmp_path / "scores.txt") == [("a.wav", "b.wav", -1.5, None)] * 2


names = st.text('aé1 ,;"#\\', min_size=1).map(lambda name: f"{name}.wav".lstrip())
scores = st.integers(-99_000, 99_000).map(lambda score: score / 1000)


@given(st.lists(st.builds(ScoredTrial, names, names, scores, st.sampled_from([True, False, None])), min_size=1))
def test_scores_are_read_as_written(tmp_path_factory, trials):
    write_scores(path := tmp_path_factory.getbasetemp() / "scores.txt", trials)
    assert read_scores(path) == trials
