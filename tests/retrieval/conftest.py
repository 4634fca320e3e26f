from types import SimpleNamespace

import numpy as np
import pytest

from tests.speakers import speakers


@pytest.fixture
def gallery(tmp_path, monkeypatch):
    """In the working folder: vectors.npy of 8 speakers with 6 clips each, and labels.csv, which has paths."""
    monkeypatch.chdir(tmp_path)
    vectors, who = speakers([6] * 8, noise=0.6)
    paths = [f"audio/{row}.wav" for row in range(len(who))]
    np.save("vectors.npy", vectors)
    rows = [f"{path},s{speaker}\n" for path, speaker in zip(paths, who, strict=True)]
    (tmp_path / "labels.csv").write_text("filepath,speaker_id\n" + "".join(rows))
    return SimpleNamespace(vectors=vectors, who=who, paths=paths)
