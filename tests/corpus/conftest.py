from pathlib import Path

import numpy as np
import pytest

from tests.speakers import speakers


class Listed:
    """In the working folder: ten voices of ten clips each, whose ids a test may change before it writes them."""

    def __init__(self):
        self.vectors, self.who = speakers([10] * 10, dimensions=192, noise=0.8)
        self.ids = np.array([f"s{speaker}" for speaker in self.who], object)

    def rows(self, speaker):
        return np.flatnonzero(self.who == speaker)

    def write(self, name="corpus", rows=range(100)):
        """The arguments that name the list and its vectors."""
        np.save(f"{name}.npy", self.vectors[list(rows)])
        lines = [f"{row}.wav,{self.ids[row]}\n" for row in rows]
        Path(f"{name}.csv").write_text("filepath,speaker_id\n" + "".join(lines))
        return f"{name}.csv", "--vectors", f"{name}.npy"


@pytest.fixture
def listed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Listed()
