"""Every text format that we read: any way of saving gives the clean file's result, and damage gives a message."""

from contextlib import suppress

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from samevoice import SameVoiceError
from samevoice.augment import read_corpus
from samevoice.diarization import Turn
from samevoice.formats.inputs import expand
from samevoice.formats.rttm import read_rttm, read_uem, rttm
from samevoice.formats.transcripts import read_transcript
from samevoice.formats.trial_lists import read_scores, read_trials
from samevoice.retrieval import evaluate_clusters, evaluate_retrieval
from samevoice.retrieval.recipe_file import as_recipe
from samevoice.training import read_recipe

FORMATS = {
    "labels.csv": (lambda path: read_corpus(path).names, "filepath,speaker_id\na 1.wav,Zoë\nb.mp3,bob\n"),
    "neighbours.csv": (
        lambda path: evaluate_retrieval(path, ["x", "x", "y"]),
        'filepath,neighbours\na.wav,"1,2"\nb.wav,"0,2"\nc.wav,"1,0"\n',
    ),
    "clusters.csv": (lambda path: evaluate_clusters(path, ["x", "x"]), "filepath,cluster\na.wav,0\nb.wav,1\n"),
    "wav.scp": (expand, "one a b.wav\ntwo café.wav\n"),
    "parts.csv": (expand, "filepath,start,end,audio_channel\ncafé.wav,0.5,1:02,1\nb.wav,3,4,\n"),
    "nemo.jsonl": (expand, '{"audio_filepath": "café.wav", "offset": 0.5, "duration": 2, "label": "Zoë"}\n'),
    "lhotse.jsonl": (expand, '{"id": "é", "sources": [{"type": "file", "channels": [0], "source": "a.wav"}]}\n'),
    "talk.srt": (read_transcript, "1\n00:00:00,500 --> 00:00:02,000\ncafé noir\n"),
    "trials.txt": (read_trials, "1 a.wav café.wav\n0 a.wav b.wav\n"),
    "scores.txt": (read_scores, "a.wav b.wav 1.5 1\na.wav c.wav -2.25 0\n"),
    "talk.rttm": (read_rttm, "SPEAKER talk 1 0.5 2.0 <NA> <NA> Zoë <NA> <NA>\n"),
    "talk.uem": (read_uem, "talk 1 0.0 10.5\n"),
    "talk.json": (read_transcript, '{"segments": [\n{"start": 0.5, "end": 2, "text": "café", "words": []}]}\n'),
    "ranking.toml": (as_recipe, 'candidates = 40\n[[steps]]\nstep = "whiten"\npower = 0.35\n'),
    "recipe.toml": (read_recipe, 'extends = "robust"\nbatch = 16\n[[stages]]\nepochs = 1\nlearning_rate = 1e-3\n'),
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")

    def written_and_read(name, content):
        (folder / name).write_bytes(content)
        return FORMATS[name][0](folder / name)

    return written_and_read


@pytest.mark.parametrize("name", FORMATS)
@given(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]), st.sampled_from(["\n", "\r\n", "\r", " \n\n"]))
def test_any_encoding_and_line_ending_gives_the_clean_result(read, name, encoding, ending):
    text = FORMATS[name][1]
    assume((name, encoding) != ("talk.json", "cp1252"))  # JSON is Unicode by its specification
    assert read(name, text.replace("\n", ending).encode(encoding)) == read(name, text.encode())


@pytest.mark.parametrize("name", FORMATS)
@given(
    st.lists(st.tuples(st.integers(0, 70), st.integers(0, 9), st.text('09e-.,;="[]{\\\t\n é', max_size=4)), max_size=3)
)
def test_a_damaged_file_is_read_or_refused_with_a_message(read, name, edits):
    text = FORMATS[name][1]
    for place, removed, added in edits:
        text = text[:place] + added + text[place + removed :]
    with suppress(SameVoiceError):
        assert read(name, text.encode()) is not None


@given(st.lists(st.tuples(st.integers(0, 10**8), st.integers(0, 10**6), st.text("aé語=;#", min_size=1)), min_size=1))
def test_rttm_is_read_as_written(read, rows):
    turns = [Turn(start / 1000, (start + length) / 1000, speaker) for start, length, speaker in rows]
    assert read("talk.rttm", rttm("talk", turns).encode())["talk"] == [pytest.approx(turn) for turn in turns]
