import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate, JaccardErrorRate

from samevoice.formats.rttm import rttm
from samevoice.metrics.diarization import Turn, diarization_errors

# Each speaker's turns lie between distinct times, so that nobody overlaps with themselves.
recordings = st.lists(st.sets(st.integers(0, 6000), min_size=2, max_size=12).map(sorted), min_size=1, max_size=4).map(
    lambda speakers: [
        Turn(start / 100 + number / 1013, end / 100 + number / 911, str(number))
        for number, times in enumerate(speakers)
        for start, end in zip(times[::2], times[1::2], strict=False)
    ]
)


def annotation(turns):
    result = Annotation()
    for track, (start, end, speaker) in enumerate(turns):
        result[Segment(start, end), track] = speaker
    return result


@given(recordings, recordings, st.sampled_from([0, 0.25]), st.sampled_from([[(0, 99)], [(0, 20), (31.5, 50)]]))
def test_errors_are_those_of_pyannote_metrics(truth, found, collar, scored):
    ours = diarization_errors(truth, found, collar, scored)
    arguments = {"reference": annotation(truth), "hypothesis": annotation(found)}
    arguments["uem"] = Timeline([Segment(*span) for span in scored])
    theirs = DiarizationErrorRate(collar=2 * collar)(**arguments, detailed=True)
    keys = "total", "missed detection", "false alarm", "confusion", "diarization error rate"
    assert [ours.speech, ours.missed, ours.false_alarm, ours.confusion, ours.der] == pytest.approx(
        [theirs[key] for key in keys], abs=1e-4
    )
    jaccard = JaccardErrorRate(collar=2 * collar)
    true, said = jaccard.uemify(**arguments, collar=2 * collar)
    together = [round(seconds, 6) for seconds in (true * said).flat if seconds]
    if ours.speech and len(set(together)) == len(together):  # with a tie, either pairing of speakers is right
        assert ours.jer == pytest.approx(jaccard(**arguments), abs=1e-4)


def test_nothing_against_nothing_is_no_error_and_anything_against_nothing_is_all():
    assert diarization_errors([], []).der == diarization_errors([], []).jer == 0
    assert diarization_errors([], [Turn(0, 1, "a")]).der == diarization_errors([Turn(0, 1, "a")], []).jer == 1


@pytest.fixture
def folders(tmp_path):
    contents = {
        "truth": {"one": [Turn(0, 10, "Zoé"), Turn(8, 18, "b")], "two": [Turn(0, 20, "a")]},
        "found": {"one": [Turn(0, 12, "x"), Turn(12, 19, "y")], "two": []},
    }
    for folder, files in contents.items():
        (tmp_path / folder).mkdir()
        for name, turns in files.items():
            (tmp_path / folder / f"{name}.rttm").write_text(rttm(name, turns), "utf-8")
    return tmp_path / "found", tmp_path / "truth"


def test_a_set_is_scored_by_time(cli, folders):
    scores = cli("evaluate", "diarization", folders[0], "--labels", folders[1], "--json").json
    assert [scores[key] for key in ("der", "missed", "false_alarm", "confusion")] == [25 / 40, 22 / 40, 1 / 40, 2 / 40]
    assert scores["recordings"]["two"]["found_speakers"] == 0
    assert "62.5%" in cli("evaluate", "diarization", folders[0], "--labels", folders[1]).stdout


def test_a_missing_result_is_all_missed(cli, folders):
    (folders[0] / "two.rttm").unlink()
    outcome = cli("evaluate", "diarization", folders[0], "--labels", folders[1], "--json")
    assert outcome.json["der"] == 25 / 40
    assert "two" in outcome.stderr


def test_uem_and_collar_limit_what_is_scored(cli, folders, tmp_path):
    (tmp_path / "part.uem").write_text("one 1 0 9\n")
    options = "--uem", tmp_path / "part.uem", "--collar", 0.5, "--json"
    assert cli("evaluate", "diarization", folders[0], "--labels", folders[1], *options).json["der"] == 0.5 / 8


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        lambda text: text.replace(" ", "\t").replace(".", ",").encode("utf-16"),
        lambda text: f";; a note\nSPKR-INFO one 1 <NA> <NA> <NA> unknown b <NA> <NA>\n{text}".encode("cp1252"),
    ],
)
def test_rttm_as_people_save_it(cli, folders, resave):
    truth = folders[1] / "one.rttm"
    truth.write_bytes(resave(truth.read_text("utf-8")))
    assert cli("evaluate", "diarization", folders[0] / "one.rttm", "--labels", truth, "--json").json["der"] == 5 / 20


@pytest.mark.parametrize(
    "line",
    [
        "SPEAKER one 1 nan 1 <NA> <NA> a <NA> <NA>",
        "SPEAKER one 1 3 -1 <NA> <NA> a <NA> <NA>",
        "SPEAKER my file 1 3 1 <NA> <NA> a <NA> <NA>",
        "SPEAKER one 1 3",
        "start,end,speaker",
    ],
)
def test_a_bad_line_is_named(cli, folders, line):
    (folders[1] / "one.rttm").write_text(f"\n{line}\n")
    outcome = cli("evaluate", "diarization", folders[0], "--labels", folders[1])
    assert outcome.status == 1
    assert "one.rttm, line 2" in outcome.stderr
