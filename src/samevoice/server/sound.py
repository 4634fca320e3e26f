"""What the page draws and plays of a recording."""

from functools import lru_cache
from math import inf
from pathlib import Path

import numpy as np

from samevoice.audio.samples import Audio, read_blocks, stated_seconds
from samevoice.server.limits import check_duration
from samevoice.support.arrays import SAMPLE_RATE
from samevoice.support.progress import progress

PLAYED_SECONDS = 120
_SAMPLES_PER_PEAK = SAMPLE_RATE // 50
_MOST_PEAKS = 16_000
_REMEMBERED_WAVEFORMS = 50


def waveform(audio: Audio, most_minutes: float) -> list[float]:
    """The peak, from 0 to 1, of each of the recording's equal parts. It refuses one that proves too long."""
    parts, rest, seconds = [], np.empty(0, np.float32), 0.0
    with progress("Decoding", stated_seconds(audio)) as advance:
        for block in read_blocks(audio):
            check_duration(seconds := seconds + len(block) / SAMPLE_RATE, most_minutes)
            levels = np.abs(np.concatenate([rest, block]))
            whole, rest = np.split(levels, [len(levels) - len(levels) % _SAMPLES_PER_PEAK])
            parts.append(whole.reshape(-1, _SAMPLES_PER_PEAK).max(axis=1))
            advance(len(block) / SAMPLE_RATE)
    peaks = np.concatenate([*parts, [rest.max(initial=0)]], dtype=float)
    peaks = np.maximum.reduceat(peaks, np.linspace(0, len(peaks), min(len(peaks), _MOST_PEAKS), False, dtype=int))
    return list(map(float, (peaks / max(peaks.max(), 1e-3)).round(2)))


def waveform_of_file(path: Path, most_minutes: float = inf) -> list[float]:
    """Decoded only once while the file stays as it is."""
    peaks = _remembered_peaks(path, path.stat().st_mtime_ns if path.exists() else None)
    if not peaks:
        peaks[:] = waveform(path, most_minutes)
    return peaks


@lru_cache(_REMEMBERED_WAVEFORMS)
def _remembered_peaks(path: Path, modified: int | None) -> list[float]:
    return []
