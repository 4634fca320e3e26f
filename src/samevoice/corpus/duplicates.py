"""Clips that are copies of one recording, even if trimmed, louder or encoded again.

Vectors pick the pairs worth hearing. The test follows Haitsma and Kalker, "A highly robust audio fingerprinting
system" (2002): whether the spectrogram's slopes, across both time and frequency, agree. Loudness and
codecs keep those, and saying the same words again does not.
An actor can come close, though, so doubtful pairs must agree in their waveforms too.
"""

import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from samevoice.audio.samples import Audio, as_segment, read_audio
from samevoice.corpus.identities import Pairs
from samevoice.features import FILTERBANKS
from samevoice.formats.inputs import Recording
from samevoice.ranking.search import Searcher
from samevoice.support.arrays import Floats, Ints, unit
from samevoice.support.errors import AudioError

Fingerprint = NDArray[np.int8]
"""[bands, frames] of slopes, which are 0 where it is quiet."""

_CANDIDATES = 4  # for each clip
_CANDIDATE_COSINE = 0.6
_SAME_VECTOR_COSINE = 0.999  # which decides where there is no audio
_SLOPE_CORRELATIONS = (0.35, 0.75)  # up to which two clips are two takes, and from which they are copies
_WAVEFORM_CORRELATION = 0.45  # which decides in between
_SURE = 0.5  # the excess of equal vectors
_MOST_SECONDS = 120
_BANDS = slice(8, 58)  # about 250 to 3,700 Hz, which a telephone keeps
_STEP = 3  # bands, and frames of 10 ms, that a slope spans
_LOUD_RANGE = 7  # in nats of energy below the loudest, which is 30 dB
_STEEPEST_SLOPE = 3  # in nats; steeper ones would outweigh the rest
_LEAST_CELLS = 300  # that are loud; with fewer, chance agrees too well
_LEAST_OVERLAP = 0.3  # of the shorter clip's loud cells
_PAIRS_AT_ONCE = 8192  # whose clips' fingerprints are in memory


def duplicates(recordings: Sequence[Recording], vectors: Floats, order: Ints, searcher: Searcher) -> Pairs:
    """Pairs of rows, the later first. Rows that are close in `order` are heard together, so few are read twice."""
    if len(vectors) < 2:
        return Pairs.none()
    found = searcher.nearest(vectors, _CANDIDATES)
    rows, places = np.nonzero(found.scores > _CANDIDATE_COSINE)
    both = np.sort([rows, found.neighbours[rows, places]], axis=0)
    kept = np.unique(both[0] * len(vectors) + both[1], return_index=True)[1]
    kept = kept[np.argsort(order[both[0, kept]], kind="stable")]
    (earlier, later), cosines = both[:, kept], found.scores[rows, places][kept]

    excess = np.where(cosines > _SAME_VECTOR_COSINE, np.float32(_SURE), np.float32(-1))
    audible = np.array([each.file is None or os.path.isfile(each.file) for each in recordings])  # noqa: PTH113
    to_hear = np.flatnonzero(audible[earlier] & audible[later])
    for start in range(0, len(to_hear), _PAIRS_AT_ONCE):
        pairs = to_hear[start : start + _PAIRS_AT_ONCE]
        excess[pairs] = _heard(recordings, earlier[pairs], later[pairs], searcher)
    return Pairs(later, earlier, excess).where(excess > 0)


def read_start(audio: Audio, seconds: float) -> Floats:
    segment = as_segment(audio)
    return read_audio(replace(segment, end=min(segment.end or np.inf, segment.start + seconds)))


def fingerprint(samples: Floats) -> Fingerprint:
    filterbank = FILTERBANKS["3d-speaker"]
    samples = np.pad(samples / max(np.abs(samples).max(), 1e-9), (0, 2 * filterbank.frame_samples))
    energies = filterbank.log_energies(samples)[:, _BANDS].T
    across = energies[_STEP:] - energies[:-_STEP]
    slopes = across[:, _STEP:] - across[:, :-_STEP]
    loud = energies > energies.max() - _LOUD_RANGE
    return np.asarray(
        np.clip(slopes / _STEEPEST_SLOPE, -1, 1) * 127 * (loud[_STEP:, _STEP:] | loud[:-_STEP, :-_STEP]), np.int8
    )


def agreement(one: Fingerprint, other: Fingerprint) -> float:
    """The correlation at the best shift in time: 1 if one is a stretch of the other, and near 0 for two takes."""
    if (cells := min(np.count_nonzero(one), np.count_nonzero(other))) < _LEAST_CELLS:
        return 0
    a, b = _aligned(one.astype(np.float32), other.astype(np.float32))
    if np.count_nonzero(shared := (a != 0) & (b != 0)) < _LEAST_OVERLAP * cells:
        return 0
    return float(unit(a[shared]) @ unit(b[shared]))


def waveform_correlation(one: Floats, other: Floats) -> float:
    """At the best shift. Differences are taken first, since two takes at one pitch agree in their lowest harmonic."""
    a, b = _aligned(np.diff(one)[None], np.diff(other)[None])
    return abs(float(unit(a[0]) @ unit(b[0])))


def _aligned(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """The columns that overlap when two [rows, time] arrays are shifted to where they correlate most."""
    size = fft.next_fast_len(a.shape[1] + b.shape[1], real=True)
    correlations = fft.irfft(np.einsum("ij,ij->j", fft.rfft(a, size), fft.rfft(b, size).conj()), size)
    peak = int(np.abs(correlations).argmax())
    a, b = (a[:, peak:], b) if peak < a.shape[1] else (a, b[:, size - peak :])
    return a[:, : b.shape[1]], b[:, : a.shape[1]]


def _heard(recordings: Sequence[Recording], first: Ints, second: Ints, searcher: Searcher) -> list[float]:
    def listen(row: int) -> Fingerprint:
        try:
            return fingerprint(read_start(recordings[row].audio, _MOST_SECONDS))
        except AudioError:  # its vector was made earlier
            return np.zeros((0, 0), np.int8)

    def excess(one: int, other: int) -> float:
        least, sure = _SLOPE_CORRELATIONS
        if not least < (slopes := agreement(prints[one], prints[other])) < sure:
            return slopes - least if slopes >= sure else -1
        samples = (read_start(recordings[row].audio, _MOST_SECONDS) for row in (one, other))
        return min(slopes - least, waveform_correlation(*samples) - _WAVEFORM_CORRELATION)

    def compare(pairs: Ints) -> list[float]:
        return [excess(first[pair], second[pair]) for pair in pairs]

    rows = np.union1d(first, second).tolist()
    prints = dict(zip(rows, searcher.map(listen, rows, "Listening for copies"), strict=True))
    return [each for block in searcher.in_blocks(compare, len(first), "Comparing") for each in block]
