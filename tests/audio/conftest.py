import numpy as np
import pytest

from samevoice.audio.samples import read_audio


@pytest.fixture(scope="session")
def talk(voices):
    """16 s of speech in which no second is like another."""
    return np.concatenate([read_audio(clip) for clip in sorted(voices.glob("*.opus"))[:10]])[: 16 * 16_000]
