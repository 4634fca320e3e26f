"""Labelled speech, and the ways in which real recordings spoil it. Nothing here needs torch."""

from samevoice.augment.augmenter import Augmenter, Distortions
from samevoice.augment.corpus import Corpus, read_corpus

__all__ = ["Augmenter", "Corpus", "Distortions", "read_corpus"]
