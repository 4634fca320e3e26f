"""Speech cut into short pieces in which the voices do not change, so that each second is embedded once."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage, sparse

from samevoice.diarization.activity import WINDOW_FRAMES, Activity, blend, frames
from samevoice.support.arrays import Bools, Floats, Ints, unit

_SURE_SPEECH = 0.6
_POSSIBLE_SPEECH = 0.33  # counts where it adjoins sure speech
_OVERLAP = 0.27  # the network hears too little overlap
_PAUSE_DIP = 0.75
_PAUSE_DECIBELS = 55
_LONGEST_PAUSE = frames(1.0)
_SHORTEST_RUN = frames(0.12)
_CHANGE = 0.25
_CHANGE_REACH = frames(0.2)
_SHORTEST_PIECE = frames(0.4)
_LONGEST_PIECE = frames(3.5)
_LINK_REACH = frames(3)


class Pieces(NamedTuple):
    """Disjoint and in order."""

    spans: Ints
    """[pieces, 2] frames."""
    overlapped: Bools
    """Whether two people speak in it."""
    shared: sparse.csr_array
    """For two different pieces, the number of windows that hear both, faded by the time between them."""
    alike: sparse.csr_array
    """For two different pieces, the same with each window weighed by how alike their voices are in it, from 0 to 1."""


def cut(activity: Activity) -> Pieces:
    speakers = _speakers_at_once(activity)
    change = _change(activity)
    # A change of voice that the network missed is likeliest where it is quiet.
    quiet = (1 - activity.speech) / 2 - ndimage.uniform_filter1d(activity.decibels, _SHORTEST_RUN) / 200
    found = [span for count in (1, 2) for run in _runs(speakers == count) for span in _split(run, change, quiet)]
    spans = np.array(sorted(found), np.int64).reshape(-1, 2)
    return Pieces(spans, speakers[spans[:, 0]] == 2, *_links(spans, activity))


def _speakers_at_once(activity: Activity) -> Ints:
    # The network bridges short pauses, even of dead silence, and shows them only as a dip.
    dip = activity.speech < _PAUSE_DIP * ndimage.grey_closing(activity.speech, _LONGEST_PAUSE)
    hush = activity.decibels < ndimage.grey_closing(activity.decibels, 2 * _LONGEST_PAUSE) - _PAUSE_DECIBELS
    speech = ndimage.binary_propagation(activity.speech > _SURE_SPEECH, mask=activity.speech > _POSSIBLE_SPEECH)
    speech &= ~dip & ~hush
    count = speech * (1 + (activity.overlap > _OVERLAP * activity.speech))
    return np.asarray(ndimage.grey_opening(ndimage.grey_closing(count, _SHORTEST_RUN), _SHORTEST_RUN))


def _change(activity: Activity) -> Floats:
    """How much the voices just before each frame differ from those just after, from 0 to 1."""
    step = np.repeat([-1 / _CHANGE_REACH, 0, 1 / _CHANGE_REACH], [_CHANGE_REACH, 1, _CHANGE_REACH])
    shares = [voices / (voices.sum(axis=1, keepdims=True) + 1e-6) for _, voices in activity.windows]
    changes = [np.abs(ndimage.correlate1d(own, step, axis=0)).sum(axis=1) / 2 for own in shares]
    return blend([window.start for window in activity.windows], changes, len(activity.speech))


def _runs(mask: Bools) -> list[list[int]]:
    runs: list[list[int]] = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2).tolist()
    return runs


def _split(run: list[int], change: Floats, quiet: Floats) -> Iterator[list[int]]:
    pending = [run]
    while pending:
        start, end = pending.pop()
        inner = np.arange(start + _SHORTEST_PIECE, end - _SHORTEST_PIECE)
        if change[inner].max(initial=0) > _CHANGE:
            middle = int(inner[change[inner].argmax()])
        elif end - start > _LONGEST_PIECE:
            inner = np.arange(start + _LONGEST_PIECE // 3, end - _LONGEST_PIECE // 3)
            middle = int(inner[(change[inner] + quiet[inner]).argmax()])
        else:
            yield [start, end]
            continue
        pending += [[start, middle], [middle, end]]


def _links(spans: Ints, activity: Activity) -> list[sparse.csr_array]:
    heard = np.zeros((len(spans), len(activity.windows)), np.float32)
    voices = np.zeros((*heard.shape, 3), np.float32)
    for column, window in enumerate(activity.windows):
        starts, ends = np.clip(spans - window.start, 0, WINDOW_FRAMES).T
        sums = np.cumsum(np.pad(window.voices, [(1, 0), (0, 0)]), axis=0)
        heard[:, column] = (ends - starts) / (spans[:, 1] - spans[:, 0])
        voices[:, column] = unit(sums[ends] - sums[starts]) * heard[:, column, None]
    tables = map(sparse.csr_array, (heard, voices.reshape(len(spans), 3 * len(activity.windows))))
    return [_faded(table @ table.T, spans) for table in tables]


def _faded(pairs: sparse.csr_array, spans: Ints) -> sparse.csr_array:
    """The network is surer of near pieces than of far ones."""
    upper = sparse.triu(pairs, 1, "coo")
    upper.data *= np.exp((spans[upper.row, 1] - spans[upper.col, 0]) / _LINK_REACH)
    return (upper + upper.T).tocsr()
