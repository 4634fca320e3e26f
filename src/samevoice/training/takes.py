"""What a run draws its crops from. A take is one file at one speed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from samevoice.augment import Corpus
from samevoice.augment.corpus import UNKNOWN
from samevoice.scoring.groups import sample_rows
from samevoice.support.arrays import Ints
from samevoice.training.recipe import Recipe


@dataclass(frozen=True, eq=False)
class Takes:
    """A file's takes follow one another."""

    rows: Ints
    """Each take's file in the corpus."""
    speeds: NDArray[np.float64]
    voices: Ints
    """Its speaker at its speed, or UNKNOWN."""
    weights: NDArray[np.float64]
    """How often it is drawn."""
    numbers: Ints
    """Its place among all the takes of the corpus."""

    @classmethod
    def of(cls, corpus: Corpus, recipe: Recipe) -> "Takes":
        chance, factors = recipe.speed.chance, recipe.speed.factors
        shares = np.array([1 - chance, *(chance / len(factors) for _ in factors)])
        rows, variants = np.nonzero(np.outer(np.ones(len(corpus.paths)), shares))
        speakers = corpus.speakers[rows]
        voices = np.where(speakers == UNKNOWN, UNKNOWN, speakers + variants * len(corpus.names))
        files_of_speaker = np.where(speakers == UNKNOWN, 1.0, np.bincount(corpus.speakers + 1)[speakers + 1])
        weights = shares[variants] * files_of_speaker**-recipe.balance
        return cls(rows, np.array(recipe.speeds)[variants], voices, weights, np.arange(len(rows)))

    def subset(self, places: Ints) -> "Takes":
        return Takes(*(column[places] for column in vars(self).values()))

    def one_for_each_voice(self, most: int) -> "Takes":
        """At most that many. A take without a label counts as a voice of its own."""
        firsts = np.unique(np.where(self.voices == UNKNOWN, -1 - self.numbers, self.voices), return_index=True)[1]
        return self.subset(np.sort(firsts[sample_rows(len(firsts), most)]))
