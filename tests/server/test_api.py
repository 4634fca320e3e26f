"""The routes give what the Python API gives."""

from dataclasses import asdict

import numpy as np
import pytest

import samevoice
from samevoice.audio.samples import read_audio
from samevoice.server.errors import for_clients
from samevoice.server.file_names import short_names
from tests.server.serving import MARKUP, clip, conversation, encoded

SILENCE = encoded(np.zeros(16000))


def test_embed_keeps_a_row_for_each_upload(server, model):
    answer = server.upload("embed", clip("a-01"), ("notes.csv", b"words"), ("quiet.wav", SILENCE), clip("b-01")).json()
    first, broken, quiet, last = answer.pop("vectors")
    skipped = {"notes.csv": "not audio or video in a known format", "quiet.wav": "silent"}
    assert answer == {"model": model.name, "rows": 4, "dimensions": model.dimensions, "skipped": skipped}
    assert broken is quiet is None
    np.testing.assert_allclose([first, last], model.embed([clip("a-01"), clip("b-01")]).vectors, atol=1e-5)


def test_verify_answers_as_the_library_does(server, model):
    for options in ({}, {"false_accept": 0.2}, {"threshold": 999}):
        answer = server.upload("verify", clip("a-01"), clip("a-02"), **options).json()
        assert answer == pytest.approx(asdict(samevoice.verify(clip("a-01"), clip("a-02"), model, **options)), abs=1e-3)


@pytest.mark.parametrize(
    ("route", "audio", "fields", "words"),
    [
        ("embed", [("empty.wav", b"")], {}, "empty.wav: the file is empty"),
        ("embed", [clip("a-01")], {"crop": 3}, "crop: Extra inputs"),
        ("embed?crops=3", [clip("a-01")], {}, "not in its URL"),
        ("verify", [clip("a-01")], {}, "Give two files"),
        ("verify", [clip("a-01"), ("quiet.wav", SILENCE)], {}, "quiet.wav: no speech"),
        ("verify", [clip("a-01")] * 2, {"threshold": "nan"}, "threshold"),
        ("diarize", [("talk.mp3", b"words")], {}, "talk.mp3: not audio"),
        ("diarize", [encoded(np.zeros(0))], {}, "holds no audio"),
        ("diarize", [clip("a-01")] * 2, {}, "at most 1"),
        ("diarize", [clip("a-01")], {"min_speakers": 3, "max_speakers": 2, "background": True}, "above the maximum"),
        ("diarize", [clip("a-01")], {"format": "doc"}, "Choose from: rttm"),
        ("search", [SILENCE], {}, "no speech"),
        ("search", [clip("a-01")], {"name": "Voice A"}, "or give a `name`"),
        ("voices", [clip("a-01")], {"name": " "}, "A name must be"),
        ("voices", [SILENCE], {"name": "Quiet"}, "Nothing was enrolled"),
    ],
)
def test_bad_input_gets_one_sentence(server, route, audio, fields, words):
    answer = server.upload(route, *audio, **fields)
    assert answer.status_code == 422
    assert words in answer.json()["detail"]


@pytest.mark.parametrize("name", ["Voice A", MARKUP, "..", "Ünï 名"])
def test_a_voice_is_enrolled_identified_renamed_and_forgotten(server, name):
    assert server.upload("voices", clip("a-01"), clip("a-02"), name=name).json()["clips"] == 2
    known, unusable = server.upload("identify", clip("a-03"), SILENCE).json()
    assert (known["filepath"], known["name"]) == ("voice-a-03.opus", name)
    assert unusable["problem"].startswith("no speech")
    server.patch("/v1/voices", params={"name": name}, json={"name": f"{name}2"})
    assert server.names() == [f"{name}2"]
    assert server.delete("/v1/voices", params={"name": name}).status_code == 404
    assert server.delete("/v1/voices", params={"name": f"{name}2"}).json() == {"forgot": f"{name}2"}
    assert server.names() == []


def test_a_clip_is_verified_against_a_name_and_the_likeliest_names_are_listed(server):
    for voice in "abc":
        server.upload("voices", clip(f"{voice}-01"), clip(f"{voice}-02"), name=voice.upper())
    assert [server.upload("verify", clip("a-03"), name=name).json()["same"] for name in "AC"] == [True, False]
    assert server.upload("verify", clip("a-03"), name="D").status_code == 404
    [match] = server.upload("identify", clip("b-03"), top=2).json()
    (first, best), (_, second) = match["likeliest"]
    assert (first, best) == ("B", match["score"])
    assert best > second


def test_an_enrolment_and_a_merge_are_undone(server):
    def clips():
        return {each["name"]: each["clips"] for each in server.get("/v1/voices").json()}

    server.upload("voices", clip("a-01"), name="A")
    server.upload("voices", clip("b-01"), name="B")
    added = server.upload("voices", clip("a-01"), clip("c-01"), name="A").json()
    assert server.patch("/v1/voices?name=B", json={"name": "A"}).status_code == 422
    merged = server.patch("/v1/voices?name=B", json={"name": "A", "merge": True}).json()
    assert clips() == {"A": 3}
    server.patch("/v1/voices/clips", json=merged["undo"])
    assert clips() == {"A": 2, "B": 1}
    server.patch("/v1/voices/clips", json=added["undo"])
    assert clips() == {"A": 1, "B": 1}


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (
            "Nobody called AC/DC is in /home/a b/voices.db. `samevoice library list` has them.",
            "Nobody called AC/DC is in voices.db.",
        ),
        (
            r"There is no library at C:\Users\A B\voices.db: `samevoice enroll` starts one.",
            "There is no library at voices.db.",
        ),
        ("John is there already. If both are one person, use `library merge`.", "John is there already."),
        ("/data/a and /data/b differ; give --model if it has moved.", "a and b differ."),
        ("talk.mp3: not audio (1/2).", "talk.mp3: not audio (1/2)."),
    ],
)
def test_clients_are_told_no_folder_and_no_command(message, shown):
    assert for_clients(message) == shown


def test_files_of_one_name_are_told_apart_by_the_fewest_folders():
    paths = ["/srv/ann/day/1.wav", "/srv/bob/day/1.wav", "/srv/bob/night/1.wav", r"C:\srv\2.wav", "3.wav", "a/3.wav"]
    assert short_names(paths) == ["ann/day/1.wav", "bob/day/1.wav", "night/1.wav", "2.wav", "3.wav", "a/3.wav"]


def test_diarize_answers_as_the_library_does(server, model, tmp_path):
    (path := tmp_path / "talk.wav").write_bytes(conversation())
    expected = samevoice.diarize(path, model, speakers=2, segmentation="none")
    assert server.upload("diarize", path, speakers=2).json() == expected.as_dict()
    assert server.upload("diarize", path, speakers=2, format="rttm").text == expected.render("rttm")
    assert server.upload("diarize", SILENCE).json()["turns"] == []


def test_the_two_sides_of_a_call_are_heard_apart(server, model, tmp_path):
    sides = [read_audio(conversation(clips))[:128_000] for clips in ("a-01 a-02 a-03", "b-01 b-02 b-03")]
    (call := tmp_path / "call.wav").write_bytes(encoded(np.column_stack(sides)))
    apart = samevoice.diarize(call, model, segmentation="none", channels="separate").as_dict()
    assert server.upload("diarize", call, channels="separate").json() == apart
    assert server.upload("diarize", call, channels="mix").json() != apart
    server.settled(job := server.upload("diarize", call, channels="separate", background=True).headers["location"])
    assert server.get(f"{job}/result").json() == apart


def test_a_speaker_named_in_one_recording_is_known_in_the_next(server):
    accepted = server.upload("diarize", conversation(), speakers=2, background=True)
    job = accepted.headers["location"]
    assert (accepted.status_code, server.settled(job)["state"]) == (202, "done")
    assert max(server.get(f"{job}/waveform").json()) == 1
    assert server.post(f"{job}/speakers", json={"speaker": "speaker-2", "name": "Voice B"}).json()["added"] == 1
    assert server.post(f"{job}/speakers", json={"speaker": "speaker-1", "name": "Voice  B"}).status_code == 409
    not_text = {"content": rb'{"speaker": "\ud800", "name": "A"}', "headers": {"Content-Type": "application/json"}}
    assert server.post(f"{job}/speakers", **not_text).is_client_error
    assert " Voice_B " in server.get(f"{job}/result?format=rttm").text
    assert "Voice B" not in server.upload("diarize", conversation(), speakers=2, identify=False).text
    for identify, label in ((True, "Voice B"), (False, "speaker-1")):
        assert server.upload("diarize", clip("b-05"), identify=identify).json()["turns"][0]["speaker"] == label


def test_a_failed_job_says_why(server):
    job = server.upload("diarize", ("talk.mp3", b"words"), background=True).headers["location"]
    status = server.settled(job)
    assert (status["state"], status["detail"]) == ("failed", "talk.mp3: not audio or video in a known format.")
    assert server.get(f"{job}/result").status_code == 409


def test_the_collection_is_clustered_and_ranked_as_by_the_commands(server, model, voices):
    chart = server.get("/v1/collection/map").json()
    labels = samevoice.cluster(voices, model).labels
    assert labels[chart["rows"]].tolist() == np.repeat(range(len(chart["sizes"])), chart["sizes"]).tolist()
    found = server.get("/v1/collection/clips/13").json()
    assert [each["row"] for each in found["neighbours"]] == samevoice.retrieve(voices, model).neighbours[13].tolist()
    heard = read_audio(server.get("/v1/collection/clips/13/audio").content)
    np.testing.assert_allclose(heard, read_audio(clip("b-02")), atol=1e-3)
    best = server.upload("search", clip("b-02"), limit=3).json()[0]
    assert (best["row"], best["file"], best["name"]) == (13, str(clip("b-02")), "voice-b-02.opus")
    assert server.upload("search", clip("b-02"), threshold=best["score"] + 1).json() == []
    server.upload("voices", clip("c-01"), name="Voice C")
    assert {hit["name"][:7] for hit in server.upload("search", name="Voice C").json()} == {"voice-c"}
    for path in ("clips/48", "clips/-1/audio", "clusters/48", "clusters/-1"):
        assert server.get(f"/v1/collection/{path}").status_code == 404


def test_a_collection_of_one_usable_clip(start, tmp_path):
    (broken := tmp_path / "broken.wav").write_bytes(b"words")
    server = start(collection=[broken, clip("a-01")])
    server.settled("/v1/collection")
    chart = server.get("/v1/collection/map").json()
    assert (chart["rows"], list(chart["skipped"])) == ([1], [str(broken)])
    assert server.get("/v1/collection/clips/1").json()["neighbours"] == []
    assert [hit["row"] for hit in server.upload("search", clip("a-02")).json()] == [1]


def test_our_vectors_are_played_and_searched_and_others_only_mapped(start, model, tmp_path):
    heard = model.embed([clip(name) for name in ("a-01", "a-02", "b-01")])
    heard.save(tmp_path / "ours.npy")
    np.save(tmp_path / "theirs.npy", heard.vectors[:, :50])
    for name, status in (("ours.npy", 200), ("theirs.npy", 409)):
        server = start(collection=tmp_path / name)
        server.settled("/v1/collection")
        assert len(server.get("/v1/collection/map").json()["rows"]) == 3
        assert server.get("/v1/collection/clips/0/audio").status_code == status
        assert server.upload("search", clip("a-03")).status_code == status
