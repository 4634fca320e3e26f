"""Whether a recording's channels hold different people, and each one's sound without the others' crosstalk."""

from itertools import combinations
from typing import Literal, get_args

import numpy as np

from samevoice.audio.conversion import Converter
from samevoice.diarization.settings import SEPARATING
from samevoice.support.arrays import SAMPLE_RATE, Bools, Floats
from samevoice.support.errors import UsageError

Channels = Literal["auto", "mix", "separate"]
MIXED = -1
"""In place of a channel's number."""

_FRAME_SAMPLES = round(SEPARATING.frame_seconds * SAMPLE_RATE)


def check_channels(choice: str) -> None:
    if choice not in get_args(Channels):
        raise UsageError(f"Channels are auto, mix or separate, not {choice}.")


def sides(samples: Floats, choice: Channels) -> dict[int, Floats]:
    """The sounds to diarize in a stretch of [samples, channels]: each by its first channel's number, or one MIXED."""
    if samples.shape[1] == 1 or len(samples) < _FRAME_SAMPLES:
        return {MIXED: _mix(samples)}
    levels = _Levels(samples)
    crosstalk = np.zeros(levels.decibels.shape, bool)
    groups = {channel: [channel] for channel in range(samples.shape[1])}
    for first, second in combinations(groups, 2):
        if (found := levels.crosstalk(first, second)) is not None:
            crosstalk[[first, second]] |= found
        elif choice == "auto" and first in groups and second in groups:
            groups[first] += groups.pop(second)
    if len(groups) == 1:
        return {MIXED: _mix(samples)}
    return {first: _muted(_mix(samples[:, own]), crosstalk[own]) for first, own in groups.items()}


class _Levels:
    """Each channel's level in short frames."""

    def __init__(self, samples: Floats) -> None:
        from scipy import ndimage

        count = len(samples) // _FRAME_SAMPLES
        frames = np.ascontiguousarray(samples[: count * _FRAME_SAMPLES].T).reshape(-1, count, _FRAME_SAMPLES)
        self._frames = frames - frames.mean(axis=2, keepdims=True)
        self._energies = np.vecdot(self._frames, self._frames) + 1e-9
        self.decibels: Floats = 10 * np.log10(self._energies)
        self._held = ndimage.maximum_filter1d(self.decibels, SEPARATING.hold_frames, axis=1)
        floor, peak = np.quantile(self.decibels, [0.01, 0.99], axis=1, keepdims=True)
        self._loud = self.decibels > np.maximum(peak - SEPARATING.loud_decibels, floor + SEPARATING.loud_decibels)

    def crosstalk(self, first: int, second: int) -> Bools | None:
        """[2, frames]: where each holds only what leaks from the other. None unless each has a sound of its own.

        Only the mean of the two leaks is judged, which does not depend on either channel's gain.
        """
        pair, others = [first, second], [second, first]
        if not self._loud[pair].any(axis=1).all():
            return None
        held = self._held[pair] - self._held[others]
        leaks = [np.quantile(held[side, loud], SEPARATING.alone_share) for side, loud in enumerate(self._loud[others])]
        if (separation := -np.mean(leaks)) < SEPARATING.least_separation_decibels:
            return None
        gates = np.add(leaks, SEPARATING.margin * separation)[:, None]
        products = np.vecdot(self._frames[first], self._frames[second])
        correlated = np.abs(products) > SEPARATING.correlation * np.sqrt(self._energies[pair].prod(axis=0))
        centred = correlated & (self.decibels[pair] - self.decibels[others] > gates).all(axis=0)
        return None if centred[self._loud[pair].any(axis=0)].mean() > SEPARATING.centred_share else held < gates


def _mix(samples: Floats) -> Floats:
    return Converter().feed(samples, SAMPLE_RATE)


def _muted(samples: Floats, crosstalk: Bools) -> Floats:
    """Silent where all its channels hold crosstalk, and faded over a frame, since a click would pass for a sound."""
    middles = (np.arange(crosstalk.shape[1]) + 0.5) * _FRAME_SAMPLES
    return samples * np.interp(np.arange(len(samples)), middles, ~crosstalk.all(axis=0)).astype(np.float32)
