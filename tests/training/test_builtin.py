import numpy as np

import samevoice
from samevoice.audio.samples import read_audio
from samevoice.augment import read_corpus
from samevoice.models.resolve import BUILTIN
from samevoice.training.validation import score


def test_builtin_is_small_and_has_its_card():
    assert sum(path.stat().st_size for path in BUILTIN.iterdir()) <= 5_000_000
    assert "LibriSpeech" in (BUILTIN / "README.md").read_text()


def test_loudness_does_not_change_its_vectors(voices):
    clip = read_audio(voices / "voice-a-01.opus")
    loud, quiet = samevoice.load("builtin", precision="exact").embed_samples([clip, clip * np.float32(0.03)])
    assert loud @ quiet > 0.99


def test_it_tells_real_speakers_apart(shared):
    corpus = read_corpus(shared / "data" / "clean" / "labels.csv")
    corpus = corpus.subset(corpus.speakers < 6)
    assert score(samevoice.embed(corpus.paths, "builtin").vectors, corpus.speakers).precision_at_10 > 0.85
