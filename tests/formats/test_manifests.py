"""Every kind of list gives the same recordings: who speaks, in which file, from when to when."""

import gzip
import io
import json
import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import soundfile

import samevoice
from samevoice.audio.samples import Segment, read_audio
from samevoice.augment import read_corpus
from samevoice.formats.inputs import Manifest, Recording, expand, files_read, read_labelled
from samevoice.formats.manifests import audio_by_id, write_manifest
from samevoice.retrieval.labels import speaker_names
from samevoice.support.errors import InputError, UsageError

UTTERANCES = [("u1", 0, 1.5, "ann"), ("u2", 1.5, 3, "bob"), ("u3", 3.25, 4, "ann")]
KALDI = {
    "wav.scp": "talk audio/talk.wav\n",
    "segments": "".join(f"{name} talk {start} {end}\n" for name, start, end, _ in UTTERANCES),
    "utt2spk": "u3 ann\nu1 ann\nu2 bob\n",
}
NEMO = [
    {"audio_filepath": "audio/talk.wav", "offset": start, "duration": end - start, "label": speaker, "uniq_id": name}
    for name, start, end, speaker in UTTERANCES
]
TABLE = "id,filepath,start,end,speaker_id\n" + "".join("{},audio/talk.wav,{},{},{}\n".format(*u) for u in UTTERANCES)
LISTS = {
    ".": KALDI,
    "wav.scp": KALDI,
    "utt2spk": KALDI,
    "nemo.json": "".join(json.dumps(row) + "\n" for row in NEMO),
    "nemo.jsonl.gz": "\r\n\r\n".join(map(json.dumps, NEMO)),
    "array.json": json.dumps(NEMO, indent=1),
    "table.csv": TABLE,
    "table.csv.gz": TABLE,
    "excel.csv": "Utt ID;File Path;Start Time;Duration;Speaker\n"
    "u1;audio/talk.wav;0;1,5;ann\nu2;audio/talk.wav;0:01,5;1,5;bob\nu3;audio/talk.wav;00:00:03,25;0,75;ann\n",
}


def write(folder, name, content):
    for file, text in (content if isinstance(content, dict) else {name: content}).items():
        (folder / file).write_bytes(gzip.compress(text.encode()) if file.endswith(".gz") else text.encode())
    return folder / name


def expected(folder):
    talk = str(folder / "audio/talk.wav")
    return [Recording(name, Segment(talk, start, end), speaker, name) for name, start, end, speaker in UTTERANCES]


@pytest.mark.parametrize("name", LISTS)
def test_inputs_labels_and_training_data_are_read_alike(tmp_path, name):
    path = write(tmp_path, name, LISTS[name])
    assert expand(path) == read_labelled(path) == expected(tmp_path)
    assert speaker_names(path, ["u2", "u3", "u9"]) == ["bob", "ann", ""]
    corpus = read_corpus(path)
    assert (corpus.audio, corpus.speakers.tolist()) == ([each.audio for each in expected(tmp_path)], [0, 1, 0])
    assert corpus.subset(np.array([1])).paths == [f"{tmp_path}/audio/talk.wav@1.5-3"]


def test_three_segments_give_the_vectors_of_their_own_audio(tmp_path, voices):
    (tmp_path / "audio").mkdir()
    talk = np.concatenate([read_audio(voices / f"voice-{voice}-01.opus")[:24_000] for voice in "aba"])
    soundfile.write(tmp_path / "audio/talk.wav", talk, 16000, "FLOAT")
    model = samevoice.load("builtin")
    found = model.embed(write(tmp_path, ".", KALDI))
    cut = model.embed(
        [(talk[round(start * 16000) : end and round(end * 16000)], 16000) for _, start, end, _ in UTTERANCES]
    )
    assert found.paths == ["u1", "u2", "u3"]
    assert (found.vectors * cut.vectors).sum(axis=1) == pytest.approx(1, abs=2e-3)
    assert found.vectors[0] @ found.vectors[1] < 0.9


def test_a_plain_wav_scp_goes_by_its_paths_and_keeps_its_ids(tmp_path):
    write(tmp_path, ".", {"wav.scp": "one a.wav\n", "utt2spk": "one ann\n"})
    assert expand(tmp_path / "wav.scp") == [Recording("a.wav", str(tmp_path / "a.wav"), "ann", "one")]
    assert [each.name for each in expand(tmp_path)] == ["one"]
    for labels in (tmp_path, tmp_path / "wav.scp"):
        assert speaker_names(labels, ["one"]) == speaker_names(labels, [str(tmp_path / "a.wav")]) == ["ann"]


def test_kaldi_gives_whole_recordings_on_request_and_its_files_are_inputs(tmp_path):
    write(tmp_path, ".", KALDI | {"segments": "u1 talk 2 -1 1\n"})
    talk = str(tmp_path / "audio/talk.wav")
    assert expand(tmp_path)[0].audio == Segment(talk, 2, None, 1)
    assert expand(tmp_path, utterances=False) == [Recording("talk", talk, None, "talk")]
    assert audio_by_id(tmp_path / "wav.scp") == {"talk": talk, "u1": Segment(talk, 2, None, 1)}
    assert {*files_read(tmp_path, expand(tmp_path))} >= {talk, *(tmp_path / name for name in KALDI)}


def test_kaldi_paths_may_start_where_kaldi_was_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    write(tmp_path, ".", {"a.wav": "", "b.wav": "", "data/b.wav": "", "data/wav.scp": "a a.wav\nb b.wav\nc c.wav"})
    assert [each.audio for each in expand("data")] == ["a.wav", "data/b.wav", "data/c.wav"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"segments": "u1 other 0 1"}, "line 1: wav.scp has no recording called other"),
        ({"segments": "\nu1 talk 0"}, "line 2: expected an utterance name, a recording"),
        ({"segments": "u1 talk 0 soon"}, "numbers of seconds"),
        ({"utt2spk": "u1"}, "and a speaker"),
        ({"wav.scp": "talk touch ran |"}, "never run"),
    ],
)
def test_a_faulty_kaldi_folder_names_the_line(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        expand(write(tmp_path, ".", KALDI | files))


@pytest.mark.parametrize("files", [{"utt2spk": KALDI["utt2spk"]}, KALDI | {"wav.scp": "talk sox talk.sph -t wav - |"}])
def test_labels_need_no_audio(tmp_path, files):
    assert speaker_names(write(tmp_path, "utt2spk", files), ["u1", "u2"]) == ["ann", "bob"]


def test_segments_without_ids_go_by_their_times(tmp_path):
    path = write(tmp_path, "list.csv", "filepath,start,end\na.wav,0,1.5\na.wav,1.5,\nb.wav,0,2\nc.wav,,\n")
    names = [each.name for each in expand(path)]
    assert names == ["a.wav@0-1.5", "a.wav@1.5-", "b.wav", "c.wav"]
    labels = write(tmp_path, "labels.csv", "filepath,speaker_id\na.wav,A\nb.wav,B\n")
    assert speaker_names(labels, names) == ["A", "A", "B", ""]


def test_a_file_with_several_speakers_has_no_label_as_a_whole(tmp_path):
    assert speaker_names(write(tmp_path, "a.csv", TABLE), [str(tmp_path / "audio/talk.wav"), "u1"]) == ["", "ann"]


def test_other_columns_of_whole_files_change_nothing(tmp_path):
    path = write(tmp_path, "list.csv", "id,filepath,duration,channel,label,path\n7,a.wav,3:20,BBC,news,x\n")
    assert expand(path) == [Recording("a.wav", str(tmp_path / "a.wav"))]


def test_invisible_differences_make_no_second_speaker(tmp_path):
    path = write(tmp_path, "list.csv", "filepath,speaker_id\na.wav,Zoë Day\nb.wav,Zoe\u0308\xa0Day\n")
    assert read_corpus(path).names == ["Zoë Day"]


def test_common_voice_has_its_clips_apart_and_no_quoting(tmp_path):
    (tmp_path / "clips").mkdir()
    rows = ["client_id\tpath\tsentence\tage", 'c1\ta.mp3\t"Well, I\t', 'c2\tb.mp3\tsaid "no"; twice"\tteens']
    assert expand(write(tmp_path, "dev.tsv", "\n".join(rows))) == [
        Recording(name, str(tmp_path / "clips" / name), speaker) for name, speaker in [("a.mp3", "c1"), ("b.mp3", "c2")]
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [("list.csv", "filepath,File (wav),Who\nx,a.wav,7\n"), ("list.jsonl", '{"File (wav)": "a.wav", "who": 7}')],
)
def test_columns_may_be_named(tmp_path, name, content):
    path = write(tmp_path, name, content)
    named = Manifest(path, path_column="File (wav)", speaker_column="who", root="/tapes")
    assert read_labelled(named) == [Recording("a.wav", "/tapes/a.wav", "7")]
    with pytest.raises(InputError, match="sound"):
        expand(Manifest(path, path_column="sound"))
    with pytest.raises(InputError, match="no 'whom' column"):
        read_corpus(Manifest(path, path_column="File (wav)", speaker_column="whom"))


def test_a_written_list_reads_back_from_anywhere(tmp_path):
    recordings = [
        *expected(tmp_path),
        Recording("-x", Segment("/a.wav", 0, None, 1), "=1+1", "-x"),
        Recording("/b, c.wav", "/b, c.wav"),
    ]
    write_manifest(tmp_path / "parts/train.csv", recordings)
    assert expand(tmp_path / "parts/train.csv") == recordings
    with pytest.raises(UsageError, match="in memory"):
        write_manifest(tmp_path / "parts/test.csv", expand(b"RIFF"))


def test_a_data_frame_is_a_table(tmp_path):
    frame = pd.read_csv(io.StringIO(TABLE))
    assert expand(frame, tmp_path) == expand([frame], tmp_path) == expected(tmp_path)
    assert speaker_names(frame, ["u2"]) == ["bob"]
    gaps = pd.DataFrame({"path": ["a.wav", "b.wav"], "speaker": [7, None], "start": [None, 1], "end": [None, 2]})
    assert expand(gaps) == [Recording("a.wav", "a.wav", "7"), Recording("b.wav@1-2", Segment("b.wav", 1, 2))]


def test_hugging_face_rows_in_each_of_their_forms(voices):
    path = voices / "voice-a-01.opus"
    samples = read_audio(path)
    decoder = SimpleNamespace(get_all_samples=lambda: SimpleNamespace(data=samples[None], sample_rate=16000))
    forms = [
        {"array": samples.astype(float), "sampling_rate": 16000, "path": "gone.opus"},
        {"bytes": path.read_bytes(), "path": None},
        {"bytes": None, "path": str(path)},
        decoder,
    ]
    rows = [{"audio": form, "speaker_id": 7, "id": f"row{n}", "end_time": 0.5} for n, form in enumerate(forms)]
    recordings = expand(iter([*rows, *forms[:2]]))
    assert [each.name for each in recordings] == ["row0", "row1", "row2", "row3", "gone.opus", "5"]
    assert speaker_names(rows, ["row1"]) == ["7"]
    for each in [*recordings, *expand(rows[0])]:
        np.testing.assert_array_equal(read_audio(each.audio), samples)
    with pytest.raises(InputError, match="sampling_rate"):
        expand({"audio": {"array": samples}})


def test_segments_may_be_given_directly(voices):
    path = voices / "voice-a-01.opus"
    with path.open("rb") as file:
        recordings = expand([Segment(path, 1, 2), file, Segment(file, 1, 2), file])
    assert [each.name for each in recordings] == [f"{path}@1-2", "1", "2", "3"]
    assert [each.audio for each in recordings[2:]] == [Segment(path.read_bytes(), 1, 2), path.read_bytes()]


def test_a_folder_says_what_it_passes_over(tmp_path, voices, caplog):
    shutil.copy(voices / "voice-a-01.opus", tmp_path)
    write(tmp_path, ".", {"labels.csv": "", "tape.dat": ""})
    with caplog.at_level("INFO", "samevoice"):
        assert len(expand(tmp_path)) == 1
    assert "audio or video: tape.dat." in caplog.text
