"""Speech cut into short segments in which the voices do not change, so that each second is embedded once."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage, sparse

from samevoice.diarization.activity import WINDOW_FRAMES, Activity, blend, frames
from samevoice.diarization.settings import SEGMENTING
from samevoice.support.arrays import Bools, Floats, Ints, unit


class Links(NamedTuple):
    """What the detector hears of each two different segments, fading with the time between them."""

    shared: sparse.csr_array
    """The number of windows that hear both."""
    alike: sparse.csr_array
    """The same, with each window weighed by how alike their voices are in it, from 0 to 1."""

    def among(self, rows: Ints) -> "Links":
        return Links(*(pairs[rows][:, rows] for pairs in self))


class SpeechSegments(NamedTuple):
    """Disjoint and in order."""

    spans: Ints
    """[segments, 2] frames."""
    overlapped: Bools
    """Whether two people speak in it."""
    links: Links


def find_segments(activity: Activity) -> SpeechSegments:
    speakers = _speakers_at_once(activity)
    change = _change(activity)
    # A change of voice that the network missed is likeliest where it is quiet.
    quiet = (1 - activity.speech) / 2 - _smoothed(activity.decibels) / SEGMENTING.decibels_per_change
    found = [span for count in (1, 2) for run in _runs(speakers == count) for span in _split(run, change, quiet)]
    spans = np.array(sorted(found), np.int64).reshape(-1, 2)
    return SpeechSegments(spans, speakers[spans[:, 0]] == 2, _links(spans, activity))


def _speakers_at_once(activity: Activity) -> Ints:
    speech = _hysteresis(activity.speech, *SEGMENTING.speech) & ~_pauses(activity)
    second_voice = np.asarray(activity.overlap / np.maximum(activity.speech, 1e-6), np.float32)
    overlap = _hysteresis(second_voice, *SEGMENTING.overlap)
    shortest = frames(SEGMENTING.shortest_run_seconds)
    return np.asarray(ndimage.grey_opening(ndimage.grey_closing(speech * (1 + overlap), shortest), shortest))


def _hysteresis(chances: Floats, sure: float, possible: float) -> Bools:
    return np.asarray(ndimage.binary_propagation(chances > sure, mask=chances > possible))


def _pauses(activity: Activity) -> Bools:
    """The network bridges short pauses, even of dead silence, and shows them at most as a dip."""
    longest = frames(SEGMENTING.longest_pause_seconds)
    dip = activity.speech < SEGMENTING.pause_dip * ndimage.grey_closing(activity.speech, longest)
    around = ndimage.grey_closing(activity.decibels, 2 * longest)
    quiet = _smoothed(activity.decibels) < around - SEGMENTING.pause_decibels
    return np.asarray(dip & quiet | (activity.decibels < around - SEGMENTING.silence_decibels))


def _smoothed(values: Floats) -> Floats:
    return np.asarray(ndimage.uniform_filter1d(values, frames(SEGMENTING.smoothing_seconds)))


def _change(activity: Activity) -> Floats:
    """How much the voices just before each frame differ from those just after, from 0 to 1."""
    reach = frames(SEGMENTING.change_reach_seconds)
    step = np.repeat([-1 / reach, 0, 1 / reach], [reach, 1, reach])
    shares = [voices / (voices.sum(axis=1, keepdims=True) + 1e-6) for _, voices in activity.windows]
    changes = [np.abs(ndimage.correlate1d(own, step, axis=0)).sum(axis=1) / 2 for own in shares]
    return blend([window.start for window in activity.windows], changes, len(activity.speech))


def _runs(mask: Bools) -> list[list[int]]:
    runs: list[list[int]] = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2).tolist()
    return runs


def _split(run: list[int], change: Floats, quiet: Floats) -> Iterator[list[int]]:
    shortest, longest = map(frames, SEGMENTING.segment_seconds)
    pending = [run]
    while pending:
        start, end = pending.pop()
        inner = np.arange(start + shortest, end - shortest)
        if change[inner].max(initial=0) > SEGMENTING.change:
            middle = int(inner[change[inner].argmax()])
        elif end - start > longest:
            inner = np.arange(start + longest // 3, end - longest // 3)
            middle = int(inner[(change[inner] + quiet[inner]).argmax()])
        else:
            yield [start, end]
            continue
        pending += [[start, middle], [middle, end]]


def _links(spans: Ints, activity: Activity) -> Links:
    heard = np.zeros((len(spans), len(activity.windows)), np.float32)
    voices = np.zeros((*heard.shape, 3), np.float32)
    for column, window in enumerate(activity.windows):
        starts, ends = np.clip(spans - window.start, 0, WINDOW_FRAMES).T
        sums = np.cumsum(np.pad(window.voices, [(1, 0), (0, 0)]), axis=0)
        heard[:, column] = (ends - starts) / (spans[:, 1] - spans[:, 0])
        voices[:, column] = unit(sums[ends] - sums[starts]) * heard[:, column, None]
    # The network is surer of near segments than of far ones.
    gaps = np.maximum(spans[:, :1] - spans[:, 1], spans[:, 0] - spans[:, 1:]).clip(0)
    fading = np.exp(-gaps / frames(SEGMENTING.link_reach_seconds), dtype=np.float32)
    np.fill_diagonal(fading, 0)
    tables = heard, voices.reshape(len(spans), 3 * len(activity.windows))
    return Links(*(sparse.csr_array(table @ table.T * fading) for table in tables))
