"""The segmentation model, loaded models, and short conversations."""

import os
from pathlib import Path

import numpy as np
import pytest
import soundfile

import samevoice
from samevoice.audio.samples import read_audio
from samevoice.diarization import Turn, load_detector
from samevoice.models.download import fetch


@pytest.fixture(scope="session")
def segmentation():
    """The path of the published ONNX file, which is kept from one run of the tests to the next."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(os.environ, "SAMEVOICE_CACHE", str(Path.home() / ".cache" / "samevoice-tests"))
        try:
            return fetch("segmentation")
        except samevoice.ModelError as error:
            pytest.skip(str(error))


@pytest.fixture(scope="session")
def embedder(campplus):
    return samevoice.load(campplus)


@pytest.fixture(scope="session")
def detector(segmentation, embedder):
    return load_detector(segmentation, embedder)


@pytest.fixture(scope="session")
def speech(shared):
    """speech("ann", 2) is three seconds from that reader's third clip."""
    readers = {"ann": "ls-1988", "bob": "ls-2803", "cat": "ls-2412"}
    rows = [line.split(",") for line in (shared / "data/clean/labels.csv").read_text().splitlines()]
    clips = {name: [row[0] for row in rows if row[1] == reader] for name, reader in readers.items()}
    return lambda name, number: read_audio(shared / "data/clean" / clips[name][number])[:48_000]


@pytest.fixture(scope="session")
def converse(speech):
    """Write a file in which the named people take turns, and return the true turns."""

    def write(path, names, first_clip=0):
        samples = [np.pad(speech(name, first_clip + number), (0, 8000)) for number, name in enumerate(names.split())]
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            soundfile.write(file, np.concatenate(samples), 16_000, format="WAV")
        return [Turn(3.5 * number, 3.5 * number + 3, name) for number, name in enumerate(names.split())]

    return write


@pytest.fixture(scope="session")
def builtin():
    return samevoice.load("builtin")


@pytest.fixture(scope="session")
def example_talk(voices):
    """example_talk("abab") is the samples and true turns of those example voices in turn, and needs no shared data."""

    def talk(letters, first_take=1):
        clips = [read_audio(voices / f"voice-{letter}-{first_take + n:02}.opus") for n, letter in enumerate(letters)]
        starts = np.cumsum([0, *(len(clip) / 16_000 + 0.5 for clip in clips)]).tolist()
        turns = [Turn(a, b - 0.5, letter) for a, b, letter in zip(starts, starts[1:], letters, strict=False)]
        return np.concatenate([np.pad(clip, (0, 8000)) for clip in clips]), turns

    return talk


@pytest.fixture(scope="session", params=["loudness", "segmentation"])
def either_detector(request, builtin):
    return load_detector("none" if request.param == "loudness" else request.getfixturevalue("segmentation"), builtin)
