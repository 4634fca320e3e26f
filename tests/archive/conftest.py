"""An archive of scripted recordings: a real index and real files, with a diarizer whose every result is known.

A recording is a text such as "ann bob ann". Each name speaks for 3 s, and a new turn starts every 4 s.
"""

import zlib
from pathlib import Path

import numpy as np
import pytest

import samevoice
from samevoice.archive import Archive, adding, analysing
from samevoice.diarization import Diarization, Speaker, Turn
from samevoice.scoring import Clips, Quality
from samevoice.support.arrays import unit

CLEAR = np.float32([3, 2.8, 2.7])


def voice(name, take="", dimensions=128):
    """A vector of that person, near all their others."""
    own, noise = (
        np.random.default_rng(zlib.crc32(text.encode())).standard_normal(dimensions)
        for text in (name, f"{name} {take}")
    )
    return unit(own + 0.15 * noise)


def scripted(audio, name, embedder, detector, projection, count, advance, channels):
    """Too small a count joins the last speakers, and too large a one makes a speaker of the last turn."""
    text = Path(audio).read_text()
    names = [word for word in text.split() if not word.startswith("#")]
    people = list(dict.fromkeys(names))
    numbers = [min(people.index(each), count.most - 1) for each in names]
    if count.least > len(people):
        numbers[-1] = len(people)
    slack = 0.1 if detector.identity == "other" else 0
    turns = [Turn(4 * place + slack, 4 * place + 3 + slack, str(number)) for place, number in enumerate(numbers)]
    vectors = np.stack([voice(each, f"{names}{place}", embedder.dimensions) for place, each in enumerate(names)])
    speakers = [
        Speaker(str(number), 3.0 * own.sum(), unit(vectors[own].sum(axis=0)), Quality.of(own.sum() * CLEAR))
        for number in dict.fromkeys(numbers)
        for own in [np.equal(numbers, number)]
    ]
    clips = Clips(vectors, Quality.of(np.tile(CLEAR, (len(turns), 1))))
    return Diarization(name, 4.0 * len(names), turns, speakers, "scripted", turn_clips=clips)


class ScriptedDetector:
    name = "scripted"

    def __init__(self, identity):
        self.identity = identity


class Studio:
    def __init__(self, model):
        self.model, self.archive = model, Archive("out", model)

    def record(self, **scripts):
        for stem, script in scripts.items():
            Path("in").mkdir(exist_ok=True)
            Path("in", f"{stem}.wav").write_text(script)

    def add(self, inputs="in", method="usual", **options):
        return self.archive.add(inputs, segmentation=ScriptedDetector(method), **options)

    def labels(self, stem):
        """Of the turns in the RTTM file, with speaker-7 as 7."""
        lines = Path("out", f"{stem}.rttm").read_text().splitlines()
        return " ".join(line.split()[7].removeprefix("speaker-") for line in lines)

    def query(self, name, take="query"):
        return voice(name, take, self.model.dimensions)[None]

    def contents(self):
        return b"".join(path.read_bytes() for path in Path("out").iterdir() if path.is_file())


@pytest.fixture(scope="session")
def builtin():
    return samevoice.load("builtin", precision="exact", jobs=1)


@pytest.fixture
def empty_studio(builtin, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(analysing, "analyse", scripted)
    monkeypatch.setattr(adding, "load_detector", lambda choice, embedder: choice)
    return Studio(builtin)


@pytest.fixture
def studio(empty_studio):
    """Its labels are 1 2 1 2 in a, 2 3 2 in b, and 4 1 in c."""
    empty_studio.record(a="ann bob ann bob", b="bob cat bob", c="dan ann")
    empty_studio.add()
    return empty_studio
