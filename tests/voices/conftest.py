"""Loaded models, and vectors of made-up people for tests in which no audio matters."""

from dataclasses import replace

import numpy as np
import pytest

import samevoice
from samevoice.models.bundle import write_bundle
from samevoice.support.arrays import unit


@pytest.fixture(scope="session")
def builtin():
    return samevoice.load("builtin", precision="exact")


@pytest.fixture(scope="session")
def published(campplus):
    return samevoice.load(campplus, precision="exact")


@pytest.fixture(scope="session")
def uncalibrated(builtin, tmp_path_factory):
    """The folder of a model that differs from `builtin` by one tensor."""
    model, folder = builtin.models[0], tmp_path_factory.mktemp("uncalibrated")
    name = max(model.tensors, key=lambda name: model.tensors[name].size)
    write_bundle(replace(model, tensors={**model.tensors, name: model.tensors[name] * np.float32(1.01)}), folder)
    return folder


@pytest.fixture(scope="session")
def clips_of(builtin):
    """clips_of(person, take) gives the vectors and measures of two clear clips."""

    def make(person, take=0):
        voice = np.random.default_rng(person).standard_normal(builtin.dimensions)
        noise = np.random.default_rng([person, take, 1]).standard_normal((2, builtin.dimensions))
        return unit(voice + 0.3 * noise), np.tile(np.float32([5, 4, 3.8]), (2, 1))

    return make


@pytest.fixture(scope="session")
def real_clips(shared):
    """The files of three speakers of undistorted speech."""
    files = {}
    for line in (shared / "data" / "clean" / "labels.csv").read_text().split()[1:]:
        path, speaker, _ = line.split(",")
        files.setdefault(speaker, []).append(shared / "data" / "clean" / path)
    return list(files.values())[:3]
