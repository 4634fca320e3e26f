"""The archive's routes give and do what `Archive` does."""

import io
import zipfile
from dataclasses import asdict

import numpy as np
import pytest

from samevoice.audio.samples import read_audio
from samevoice.formats.outputs import OUTPUT_FORMATS
from samevoice.server import Limits, create_app
from samevoice.support.errors import InputError
from tests.server.serving import MARKUP, HeldDetector, clip, conversation, encoded, until

AT_FIRST = {"speaker-1": 3, "speaker-2": 2, "speaker-3": 1}


def kept_files(server):
    return sorted(file.name for file in server.service.archive.folder.glob("recordings/*"))


def test_people_and_recordings_are_listed_played_and_downloaded(archive_server):
    server, archive = archive_server, archive_server.service.archive
    assert server.people() == AT_FIRST
    assert server.get("/v1/archive/people?offset=1&limit=1").json() == [asdict(archive.person("speaker-2"))]
    recordings = server.get("/v1/archive/recordings?label=speaker-2").json()
    assert [each["name"] for each in recordings] == ["monday.wav", "wednesday.wav"]
    for name, format in OUTPUT_FORMATS.items():
        answer = server.get("/v1/archive/recording/result", params={"stem": "monday", "format": name})
        assert "speaker-2" in answer.text
        assert answer.headers["content-type"].startswith(format.media_type)
    heard = read_audio(server.get("/v1/archive/recording/audio?stem=monday&start=5&end=6").content)
    np.testing.assert_allclose(heard, read_audio(conversation())[80_000:96_000], atol=1e-4)
    with zipfile.ZipFile(io.BytesIO(server.get("/v1/archive/clips?label=speaker-3").content)) as clips:
        seconds = sum(len(read_audio(clips.read(name))) for name in clips.namelist()) / 16000
    assert seconds == pytest.approx(archive.person("speaker-3").seconds, abs=0.1)
    for path in (
        "person?label=nobody",
        "recording/lanes?stem=never",
        f"recording/audio?stem={clip('a-01')}&start=0&end=1",
    ):
        assert server.get(f"/v1/archive/{path}").status_code == 404


def test_search_takes_clips_or_a_name(archive_server):
    server, archive = archive_server, archive_server.service.archive
    server.correct("name", label="speaker-2", name="Voice B")
    server.upload("voices", clip("c-05"), clip("c-06"), name="Voice C")
    for hits, expected in (
        (server.upload("search", clip("b-05"), limit=2), archive.search(clip("b-05"), limit=2)),
        (server.upload("search", name="Voice B"), archive.turns_of("Voice B")),
        (server.upload("search", name="Voice C"), archive.search([clip("c-05"), clip("c-06")])),
    ):
        assert expected
        assert [(each["file"], each["start"], each["speaker"]) for each in hits.json()] == [
            (hit.file, hit.start, hit.speaker) for hit in expected
        ]
    assert server.upload("search", name=str(clip("b-05"))).status_code == 404  # a name is never a path
    assert server.upload("search", clip("b-05"), within="collection").status_code == 404


def test_corrections_reach_the_files_and_are_undone(archive_server):
    server, rttm = archive_server, archive_server.service.archive.folder / "tuesday.rttm"
    named = server.correct("name", label="speaker-1", name="Ann").json()
    until(lambda: " Ann " in rttm.read_text())
    assert server.correct("name", label="speaker-2", name="Ann").status_code == 422
    server.correct("split", label="Ann", stems=["wednesday"])
    server.correct("merge", source="speaker-3", target="speaker-2")
    server.correct("assign", stem="monday", start=0, end=2, label=MARKUP)
    assert server.people() == {"Ann": 2, "speaker-2": 3, "speaker-4": 1, MARKUP: 1}
    assert server.correct("undo", id=named["id"]).status_code == 409
    assert [server.post("/v1/archive/undo").status_code for _ in range(5)] == [200] * 4 + [422]
    assert server.people() == AT_FIRST
    server.stop()
    assert " Ann " not in rttm.read_text()


def test_forgetting_names_the_edited_file_and_the_enrolled_voice_that_are_left(archive_server):
    server, folder = archive_server, archive_server.service.archive.folder
    server.correct("name", label="speaker-3", name="Cat")
    server.upload("voices", clip("c-05"), name="Cat")
    until(lambda: " Cat " in (folder / "tuesday.rttm").read_text())
    (folder / "tuesday.rttm").write_text("My notes on Cat")
    assert server.correct("forget", label="speaker-3").json() == {
        "forgot": "Cat",
        "left": ["tuesday.rttm"],
        "enrolled": True,
    }
    assert list(server.people()) == ["speaker-1", "speaker-2"]


def test_uploads_join_a_new_archive_and_only_those_that_did_are_kept(start, tmp_path):
    server = start(archive=tmp_path / "new", limits=Limits(recording_minutes=0.5))
    assert server.get("/v1/archive").json() == {"people": 0, "recordings": 0, "seconds": 0, "latest": None}
    long = encoded(np.zeros(45 * 16000), "FLAC")
    uploads = ("../talk.csv", conversation()), ("notes.mp3", b"words"), ("long.flac", long[:22] + bytes(4) + long[26:])
    jobs = [
        server.settled(server.upload("archive/recordings", each, speakers=2).headers["location"]) for each in uploads
    ]
    assert [job["stem"] for job in jobs] == ["talk", None, None]
    assert ("notes.mp3: not audio" in jobs[1]["detail"], "limit of 0.5 minutes" in jobs[2]["detail"]) == (True, True)
    listing = ("list.csv", f"filepath\n{clip('c-01')}\n".encode())
    indexed = server.upload("archive/clips", clip("b-05"), listing).json()
    assert (indexed["stems"], list(indexed["skipped"])) == (["voice-b-05", None], ["list.csv"])
    assert (kept_files(server), server.people()) == (["talk.csv", "voice-b-05.opus"], {"speaker-2": 2, "speaker-1": 1})
    server.settled(server.post("/v1/archive/recording/again", json={"stem": "talk", "speakers": 1}).headers["location"])
    assert len(server.get("/v1/archive/recording/lanes?stem=talk").json()["speakers"]) == 1


def test_corrections_go_on_beside_a_job_whose_cancelling_leaves_no_file(archive_server):
    server = archive_server
    server.service.detector = detector = HeldDetector()
    job = server.upload("archive/recordings", clip("d-01")).headers["location"]
    until(lambda: detector.working)
    assert server.correct("name", label="speaker-1", name="Ann").is_success
    assert kept_files(server) == ["voice-d-01.opus"]
    server.delete(job)
    until(lambda: not kept_files(server))


def test_the_model_is_the_archives_and_another_folder_is_refused(archive_server, tmp_path, voices):
    app = create_app(archive=archive_server.service.archive.folder, library=tmp_path / "none.sqlite", precision="exact")
    assert app.state.service.embedder.name == "builtin"
    with pytest.raises(InputError, match="holds no"):
        create_app(app.state.service.embedder, archive=voices)
