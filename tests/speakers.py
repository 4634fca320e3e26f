"""Speaker-like vectors whose truth is known."""

import numpy as np

from samevoice.support.arrays import unit


def speakers(sizes, *, dimensions=96, noise=0.8, channel=0.0, seed=0):
    """Unit vectors and their speakers: a speaker's point, a channel effect in four dimensions, and noise."""
    random = np.random.default_rng(seed)
    who = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    vectors = random.normal(size=(len(sizes), dimensions))[who] + noise * random.normal(size=(len(who), dimensions))
    vectors += channel * random.normal(size=(len(who), 4)) @ random.normal(size=(4, dimensions))
    return unit(vectors), who
