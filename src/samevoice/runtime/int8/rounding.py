"""Rounding weights to int8, so that no processor overflows and the output changes as little as possible."""

import numpy as np
from numpy.typing import NDArray

from samevoice.support.arrays import Floats

_DAMPING = 0.1  # of the mean variance, added to each input's, because the patches are few
_BLOCK = 32  # inputs whose errors are passed on in one matrix product
_GROUP = 576  # inputs that share their errors; the work grows with its square


def step_sizes(kernel: Floats) -> Floats:
    """For each output channel, the weight that one integer step stands for.

    Without VNNI, x86 adds the products of two neighbouring input channels in 16 bits, which saturate unless those
    two weights together stay within int8 too. That costs less precision than the usual halving of the range.
    """
    by_tap = np.moveaxis(kernel, 1, -1).reshape(len(kernel), -1)
    pairs = by_tap[:, :-1:2] + by_tap[:, 1::2]
    largest = np.maximum(np.abs(by_tap).max(axis=1), np.abs(pairs).max(axis=1, initial=0))
    steps: Floats = np.maximum(largest / 127, np.finfo(np.float32).tiny)
    return steps


def int8_columns(matrix: Floats) -> tuple[NDArray[np.int8], Floats]:
    """An [inputs, outputs] matrix rounded to the nearest levels, and each column's step."""
    steps = step_sizes(matrix.T)
    return np.rint(matrix / steps).astype(np.int8), steps


def whole_ratios(terms: Floats) -> tuple[Floats, Floats]:
    """Levels and a step for each column of a few positive numbers, with the step at which they round best."""
    candidates = terms.max(axis=0) / np.arange(64, 128, dtype=np.float32)[:, None, None]
    errors = np.abs(np.rint(terms / candidates) * candidates - terms).max(axis=1)
    steps = np.take_along_axis(candidates[:, 0], errors.argmin(axis=0)[None], axis=0)[0]
    return np.rint(terms / steps), steps


def round_weights(weights: Floats, patches: Floats) -> NDArray[np.int8]:
    """Round [outputs, inputs] one input at a time, passing each error on to inputs that vary with it.

    This is GPTQ (Frantar and others, 2023), in the form that needs no inverse.
    """
    groups = [slice(start, start + _GROUP) for start in range(0, weights.shape[1], _GROUP)]
    return np.hstack([_round_group(weights[:, group], patches[:, group]) for group in groups])


def _round_group(weights: Floats, patches: Floats) -> NDArray[np.int8]:
    centred = patches - patches.mean(axis=0)
    covariance = centred.T @ centred
    covariance[np.diag_indices_from(covariance)] += _DAMPING * covariance.diagonal().mean() + 1e-6
    factor = np.linalg.cholesky(covariance)
    feedback = np.ascontiguousarray((factor / factor.diagonal()).T)
    exact = weights.T
    rounded, errors = np.zeros((2, *exact.shape), np.float32)
    for end in range(len(exact), 0, -_BLOCK):
        start = max(0, end - _BLOCK)
        targets = exact[start:end] + feedback[start:end, end:] @ errors[end:]
        for row in reversed(range(start, end)):
            target = targets[row - start] + feedback[row, row + 1 : end] @ errors[row + 1 : end]
            rounded[row] = np.rint(target).clip(-127, 127)
            errors[row] = exact[row] - rounded[row]
    return np.asarray(rounded.T, np.int8)
