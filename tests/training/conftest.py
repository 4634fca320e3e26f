import pytest

TINY = """
extends = "distill"
architecture = { family = "ecapa", sizes = { channels = 32, dimensions = 16 } }
batch = 8
checks = 2
stages = [
    { epochs = 1, learning_rate = 3e-3, chunk_seconds = 0.5, frozen = ["block2"] },
    { epochs = 3, learning_rate = 3e-3, chunk_seconds = 0.6, margin_warm_up = 1 },
]
distortions = { codec = 0.05 }
"""


@pytest.fixture(autouse=True)
def _no_curves(monkeypatch):
    """Drawing takes longer than these runs do. The `trained` run is made first, and does draw."""
    monkeypatch.setattr("samevoice.training.Report._draw", lambda report, path: path.touch())


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A recipe of two stages for a network that takes a step in a few milliseconds."""
    path = tmp_path_factory.mktemp("recipe") / "tiny.toml"
    path.write_text(TINY)
    return path


@pytest.fixture(scope="session")
def trained(tiny, voices, tmp_path_factory):
    """The report of a run of that recipe on the examples."""
    from samevoice.training import train

    return train(voices / "labels.csv", tmp_path_factory.mktemp("trained"), recipe=tiny, steps=100, jobs=1)
