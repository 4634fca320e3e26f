"""A library that 0.1 wrote, from the example voices with `builtin`, opens whole."""

import json
import shutil
import sqlite3
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from samevoice.audio.samples import read_audio
from samevoice.speakers.library_tables import LibraryTables
from samevoice.support.errors import InputError
from samevoice.voices import Library

RELEASED = Path(__file__).parent.parent / "released"


@pytest.fixture
def library(builtin, tmp_path):
    return Library(shutil.copy(RELEASED / "library.sqlite", tmp_path), builtin)


def names(library, voices):
    return [match.name for match in library.identify([voices / f"voice-{who}-09.opus" for who in "abcd"])]


def test_everything_is_kept_but_a_forgotten_name(library, voices, tmp_path):
    before = json.loads((RELEASED / "library.json").read_text(encoding="utf-8").replace("#Wrong Name", ""))
    assert b"Wrong Name" in library.path.read_bytes()
    library.export(tmp_path / "after.json")
    assert json.loads((tmp_path / "after.json").read_bytes()) == before
    assert b"Wrong Name" not in library.path.read_bytes()
    assert names(library, voices) == ["Ada Moss", "Bo Ray", None, "Zoë"]
    assert library.enroll("Zoë", voices / "voice-d-04.opus").clips == 4


def test_a_read_only_file_is_read_and_left_as_it_is(library, voices, monkeypatch):
    connect = partial(sqlite3.connect, uri=True)  # root would write to a file whatever its permissions
    monkeypatch.setattr(
        sqlite3, "connect", lambda path, **options: connect(f"file:{path}?mode=ro".replace(":?mode=ro", ":"), **options)
    )
    assert names(library, voices) == ["Ada Moss", "Bo Ray", None, "Zoë"]
    assert [speaker.clips for speaker in library.speakers()] == [3, 2, 3]
    with pytest.raises(InputError, match="readonly"):
        library.forget("Zoë")
    assert library.path.read_bytes() == (RELEASED / "library.sqlite").read_bytes()


def test_an_interrupted_migration_changes_nothing(library, monkeypatch):
    def interrupted(self, name):
        raise KeyboardInterrupt

    monkeypatch.setattr(LibraryTables, "person_called", interrupted)
    with pytest.raises(KeyboardInterrupt):
        library.speakers()
    assert library.path.read_bytes() == (RELEASED / "library.sqlite").read_bytes()


def test_its_queries_and_later_clips_keep_their_pauses_too(library, builtin, voices):
    clip = (np.pad(read_audio(voices / "voice-c-01.opus"), 16_000, constant_values=1e-4), 16_000)
    trimmed, whole = (builtin.embed(clip, cache=False, whole=whole).vectors[0] for whole in (False, True))
    library.enroll("Cy", clip)
    assert library.clips("Cy").clips.vectors[0] @ whole > 0.9999 > trimmed @ whole
    assert library.identify(clip)[0].cosine > 0.9999
