"""How a recording is cut up before it is embedded, and how its pieces' vectors are put together."""

from collections.abc import Iterable, Iterator

import numpy as np

from samevoice.support.arrays import SAMPLE_RATE, Floats, unit

WHOLE_CLIP_SAMPLES = 30 * SAMPLE_RATE
WINDOW_SAMPLES = 3 * SAMPLE_RATE

_CROP_SHARE = 0.75  # of the clip
_SHORTEST_CROP_SAMPLES = SAMPLE_RATE
_SECOND_VOICE_SHARE = 0.15  # of the windows, below which a group is taken for odd moments of one voice
_SECOND_VOICE_WINDOWS = 3  # the same, in a short file
_SECOND_VOICE_COSINE = 0.65  # between the groups' means; those of one voice are closer


def windows(blocks: Iterable[Floats]) -> Iterator[Floats]:
    """The whole clip if it lasts up to 30 s, or else 3 s windows, of which the last takes the remainder too."""
    held = np.empty(0, np.float32)
    most = WHOLE_CLIP_SAMPLES
    for block in blocks:
        held = np.concatenate([held, block])
        while len(held) > most:
            yield held[:WINDOW_SAMPLES]
            held, most = held[WINDOW_SAMPLES:], 2 * WINDOW_SAMPLES - 1
    yield held


def crops(samples: Floats, count: int) -> list[Floats]:
    """The clip itself, or several evenly spaced crops of three quarters of it."""
    length = max(int(_CROP_SHARE * len(samples)), _SHORTEST_CROP_SAMPLES)
    if count == 1 or length >= len(samples):
        return [samples]
    return [samples[start : start + length] for start in np.linspace(0, len(samples) - length, count, dtype=int)]


def disagree(vectors: Floats) -> bool:
    """Whether the windows' unit vectors fall into two sizeable groups that are too unlike to be one voice.

    They are split across their first principal component.
    """
    centred = vectors - vectors.mean(axis=0)
    side = centred @ np.linalg.svd(centred, full_matrices=False)[2][0] > 0
    if min(side.sum(), (~side).sum()) < max(_SECOND_VOICE_WINDOWS, _SECOND_VOICE_SHARE * len(vectors)):
        return False
    return bool(unit(vectors[side].sum(axis=0)) @ unit(vectors[~side].sum(axis=0)) < _SECOND_VOICE_COSINE)
