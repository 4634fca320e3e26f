import csv
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from samevoice.formats.inputs import expand
from samevoice.formats.tables import path_cell, read_table, text_cell, write_table
from samevoice.support.errors import InputError

PATHS = ["clips/first take.wav", "clips/café.wav", "clips/003.wav"]
ROWS = [f"{path},speaker {number}" for number, path in enumerate(PATHS)]
CLEAN = "\n".join(["filepath,speaker_id", *ROWS]) + "\n"
AS_PEOPLE_SAVE_IT = {
    "clean": CLEAN.encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "semicolons": CLEAN.replace(",", ";").encode(),
    "separator hint": f"sep=;\n{CLEAN.replace(',', ';')}".encode(),
    "tabs": CLEAN.replace(",", "\t").encode(),
    "spaces after commas": CLEAN.replace(",", ", ").encode(),
    "header case": CLEAN.replace("filepath,speaker_id", "File Path,Speaker ID").encode(),
    "blank rows": CLEAN.replace("\n", "\n\n,\n").encode(),
    "title": f"The filepath of each tape, 1974\n\n{CLEAN}".encode(),
    "index column": "\n".join(f"{n or ''},{line}" for n, line in enumerate(CLEAN.splitlines())).encode(),
    "quoted": "\n".join('"' + line.replace(",", '","') + '"' for line in CLEAN.splitlines()).encode(),
    "trailing separators": CLEAN.replace("\n", ",,\n").encode(),
}


@pytest.mark.parametrize("content", AS_PEOPLE_SAVE_IT.values(), ids=AS_PEOPLE_SAVE_IT)
def test_table_as_people_save_it_gives_the_clean_result(tmp_path, content):
    (tmp_path / "list.csv").write_bytes(content)
    table = read_table(tmp_path / "list.csv", ["filepath", "speaker_id"])
    assert table == {"filepath": PATHS, "speaker_id": ["speaker 0", "speaker 1", "speaker 2"]}


def test_one_column_keeps_separators_inside_paths(tmp_path):
    (tmp_path / "list.csv").write_text('filepath\nside a, part 1.wav\n"side b, part 2.wav"\nlive; 1974.wav\n')
    names = [recording.name for recording in expand(tmp_path / "list.csv")]
    assert names == ["side a, part 1.wav", "side b, part 2.wav", "live; 1974.wav"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("list.csv", "path\na.wav\n", "no 'filepath' column"),
        ("list.csv", "", "no 'filepath' column"),
        ("list.csv", "filepath\n", "no recordings"),
        ("list.csv", "filepath,FilePath\na,b\n", "more than one 'filepath'"),
        ("list.csv", "filepath,speaker\nside a, part 1.wav,x\n", "line 2: more values than columns"),
        ("list.csv", 'filepath\n"a.wav\nb.wav\nc.wav\n', "quote"),
        ("wav.scp", "a a.wav\nb sox b.wav -t wav - |\n", "line 2: piped commands are never run"),
        ("list.tsv", 'filepath\ttext\na.wav\t"Well\nb.wav\tso"\n', "quote"),
        ("list.csv", "filepath,start,end\na.wav,0,1\nb.wav,1974-03-01,\n", "row 2: its start is 1974-03-01"),
        ("list.jsonl", '{"audio_filepath": "a.wav"}\n{"audio_filepath": \n', "line 2: not JSON"),
        ("list.jsonl", '{"wav": "a.wav"}', "line 1 has wav, but no audio or filepath"),
        ("list.jsonl", '{"audio_filepath": ["a.wav", "b.wav"]}', "its audio must be a path"),
        ("list.json", "[1]", "item 1: expected a JSON object"),
        ("wav.scp", "a.wav\n", "line 1: expected an utterance name and a path"),
    ],
)
def test_unusable_list_names_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        expand(tmp_path / name)


def test_paths_start_at_the_list_or_at_the_root(tmp_path):
    (tmp_path / "wav.scp").write_text("one clips/first take.wav\r\n\r\ntwo\t/tapes/b.wav\r\n")
    assert [each.audio for each in expand(tmp_path / "wav.scp")] == [f"{tmp_path}/clips/first take.wav", "/tapes/b.wav"]
    assert expand(tmp_path / "wav.scp", root="/other")[0].audio == "/other/clips/first take.wav"


def test_backslashes_and_split_accents_find_the_file_and_stay_as_given(tmp_path):
    (tmp_path / "clips").mkdir()
    (tmp_path / "clips" / "café.wav").touch()
    written = unicodedata.normalize("NFD", "clips\\café.wav")
    write_table(tmp_path / "list.csv", ["filepath"], [[written]])
    [recording] = expand(tmp_path / "list.csv")
    assert (recording.name, recording.audio) == (written, str(tmp_path / "clips" / "café.wav"))


def test_folder_is_recursive_sorted_and_only_media(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    for name in ("b.WAV", "a/z.mp4", "a.flac", "notes.txt", "._b.wav"):
        (tmp_path / name).touch()
    assert [each.name for each in expand(tmp_path)] == [str(tmp_path / name) for name in ("a/z.mp4", "a.flac", "b.WAV")]


CELLS = st.text("abé語 ,;\"'=-\\/.|", min_size=1).map(lambda text: f"a{text}z")


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1))
def test_what_we_write_we_read_back(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("table") / "table.csv"
    write_table(path, ["filepath", "name"], rows)
    table = read_table(path, ["filepath", "name"])
    assert list(zip(table["filepath"], table["name"], strict=True)) == rows


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)"])
def test_nothing_written_becomes_a_formula(tmp_path, text):
    write_table(tmp_path / "out.csv", ["filepath", "name"], [[path_cell(text), text_cell(text)]])
    assert list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))[1] == [f"./{text}", f"'{text}"]
