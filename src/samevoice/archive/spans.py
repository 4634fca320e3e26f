"""Stretches of a recording: rows of a start and an end in whole milliseconds, so that sums are exact."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from samevoice.support.arrays import Ints

Spans = Ints
NO_SPANS: Spans = np.empty((0, 2), np.int64)
_END_OF_TIME = 1 << 40


def of_seconds(pairs: ArrayLike) -> Spans:
    return np.asarray(np.reshape(pairs, (-1, 2)) * 1000).round().astype(np.int64)


def to_blob(spans: Spans) -> bytes:
    return spans.astype("<u4").tobytes()


def of_blob(blob: bytes | None) -> Spans:
    return np.frombuffer(blob or b"", "<u4").reshape(-1, 2).astype(np.int64)


def lengths(spans: Spans) -> Ints:
    return spans[:, 1] - spans[:, 0]


def total(spans: Spans) -> int:
    return int(lengths(spans).sum())


def union(parts: Iterable[Spans]) -> Spans:
    """In order, with those that overlap or touch joined. The functions below take spans of this kind."""
    spans = np.concatenate([NO_SPANS, *parts])
    starts, ends = np.sort(spans, axis=0).T
    gaps = np.flatnonzero(starts[1:] > ends[:-1])
    return np.column_stack([np.r_[starts[:1], starts[gaps + 1]], np.r_[ends[gaps], ends[-1:]]])


def outside(spans: Spans) -> Spans:
    return np.concatenate([[-1], spans.ravel(), [_END_OF_TIME]]).reshape(-1, 2)


def pieces(spans: Spans, within: Spans) -> tuple[Spans, Ints]:
    """The parts of `spans` that lie within the others, and the row that each comes from."""
    firsts, stops = np.searchsorted(within[:, 1], spans[:, 0], "right"), np.searchsorted(within[:, 0], spans[:, 1])
    counts = np.maximum(stops - firsts, 0)
    rows = np.repeat(np.arange(len(spans)), counts)
    others = within[np.arange(len(rows)) + np.repeat(firsts - counts.cumsum() + counts, counts)]
    return np.column_stack([np.maximum(spans[rows, 0], others[:, 0]), np.minimum(spans[rows, 1], others[:, 1])]), rows


def minus(spans: Spans, others: Spans) -> Spans:
    return pieces(spans, outside(others))[0]


def shared(spans: Spans, others: Spans) -> int:
    return total(pieces(spans, others)[0])
