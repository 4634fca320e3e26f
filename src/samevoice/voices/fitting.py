"""Fits a calibration to labelled vectors."""

from typing import NamedTuple

import msgspec
import numpy as np

from samevoice.metrics.verification import cllr, eer
from samevoice.support.arrays import Bools, Floats, Ints, unit
from samevoice.support.errors import InputError
from samevoice.voices.calibration import (
    FORMAT_VERSION,
    Calibration,
    Projection,
    Surface,
    clip_terms,
    group_sums,
    on_surface,
    pair_terms,
)

LEAST_SPEAKERS = 8
_FOLDS = 4
_WHITENING_RIDGE = 0.5  # of the mean variance; it also keeps rounding errors from being magnified
_RELIABILITY_RIDGE = 3.0
_MOST_PAIRS = 400_000
_FALSE_ACCEPTS = (0.999, 0.99, 0.9, 0.7, 0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.003, 0.001, 0.0001)
_KEPT_BETWEEN_SITTINGS = (0.5, 1.0)  # the share of a voice's likeness to itself that is assumed to last


class Crops(NamedTuple):
    """Embedded stretches of labelled files."""

    vectors: Floats
    measures: Floats
    speakers: Ints
    sources: Ints
    """The collection that each speaker came from."""
    spans: Ints
    """The file, first sample and end of each."""

    def take(self, rows: Bools) -> "Crops":
        return Crops(self.vectors[rows], self.measures[rows], self.speakers[rows], self.sources[rows], self.spans[rows])


class Fit(NamedTuple):
    """A calibration, and its errors on the crops' own pairs."""

    calibration: Calibration
    eer: float
    cosine_eer: float
    cllr: float


def fit(crops: Crops, model_identity: str, *, several_sittings: bool = False) -> Fit:
    """Unless each speaker was recorded in `several_sittings`, scores allow for voices changing more than these do."""
    _, speakers = np.unique(crops.speakers, return_inverse=True)
    crops, rng = crops._replace(speakers=speakers), np.random.default_rng(0)
    first, second = _pairs(crops, rng)
    same = speakers[first] == speakers[second]
    if (count := len(np.unique(speakers[first[same]]))) < LEAST_SPEAKERS:
        raise InputError(
            f"A calibration needs {LEAST_SPEAKERS} or more speakers with several seconds of speech each, "
            f"and this data has {count}."
        )
    directions, reliabilities = _project_as_unheard(crops)
    a, b, similarities = reliabilities[first], reliabilities[second], _dots(directions, first, second)
    terms = np.column_stack(pair_terms(a, b))

    mean = _least_squares(terms[~same], similarities[~same])
    excess = similarities - on_surface(mean, a, b)
    spread = _least_squares(terms[~same], np.abs(excess[~same]))
    distances = (excess / np.maximum(on_surface(spread, a, b), 1e-3))[~same]
    # Each pair of speakers is one sample of how alike two people can be, however many crops they have.
    rates = [rate for rate in _FALSE_ACCEPTS if rate >= min(0.01, 4 / count**2)]
    tail = list(zip(rates, np.quantile(distances, 1 - np.array(rates)).tolist(), strict=True))

    lost = 0 if several_sittings else same * excess * (1 - rng.uniform(*_KEPT_BETWEEN_SITTINGS, len(same)))
    offset, slope = _logistic(terms, similarities - lost, same)
    calibration = Calibration(FORMAT_VERSION, model_identity, _fit_projection(crops), offset, slope, mean, spread, tail)
    scores = calibration.scores(similarities, a, b)
    return Fit(calibration, eer(scores, same), eer(_dots(crops.vectors, first, second), same), cllr(scores, same))


def _pairs(crops: Crops, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Random pairs that share no audio, a quarter of them within a speaker.

    Strangers come from one collection: those of two differ in language or equipment, and are too easily told apart.
    """
    first = rng.integers(max(1, len(crops.speakers)), size=min(_MOST_PAIRS, len(crops.speakers) ** 2))
    second = _partners(first, crops.sources, rng)
    second[::4] = _partners(first[::4], crops.speakers, rng)
    (file, start, end), (other_file, other_start, other_end) = crops.spans[first].T, crops.spans[second].T
    apart = (file != other_file) | (end <= other_start) | (other_end <= start)
    return first[apart], second[apart]


def _partners(rows: Ints, groups: Ints, rng: np.random.Generator) -> Ints:
    """For each row, a random one of its group."""
    counts, own = np.bincount(groups), groups[rows]
    return np.argsort(groups)[(np.cumsum(counts) - counts)[own] + rng.integers(counts[own])]


def _project_as_unheard(crops: Crops) -> tuple[Floats, Floats]:
    """Each crop's direction and reliability by a projection fitted without its speaker."""
    directions, reliabilities = np.empty_like(crops.vectors), np.empty(len(crops.vectors), np.float32)
    centre = _fit_projection(crops).centre  # a centre for each fold would make its speakers look alike
    for fold in range(_FOLDS):
        unheard = crops.speakers % _FOLDS == fold
        projection = msgspec.structs.replace(_fit_projection(crops.take(~unheard)), centre=centre)
        directions[unheard] = projection.directions(crops.vectors[unheard])
        reliabilities[unheard] = projection.reliabilities(crops.vectors[unheard], crops.measures[unheard])
    return directions, reliabilities


def _fit_projection(crops: Crops) -> Projection:
    vectors, speakers = crops.vectors, crops.speakers
    within = vectors - group_sums(vectors, speakers)[speakers] / np.bincount(speakers)[speakers, None]
    variances, axes = np.linalg.eigh(within.T @ within)
    # The symmetric root keeps the model's own axes, so that different folds' directions can be compared.
    whitening = (axes * (variances / variances.mean() + _WHITENING_RIDGE) ** -0.5) @ axes.T
    projection = Projection(_rounded(vectors.mean(axis=0)), whitening.astype("<f2").tobytes(), [])

    directions = projection.directions(vectors)
    closeness = np.einsum("ij,ij->i", directions, unit(group_sums(directions, speakers)[speakers] - directions))
    terms = clip_terms(vectors, crops.measures).astype(np.float64)
    ridge = np.diag([0] + [_RELIABILITY_RIDGE] * (terms.shape[1] - 1))
    weights = np.linalg.solve(terms.T @ terms + ridge, terms.T @ closeness)
    return msgspec.structs.replace(projection, reliability=_rounded(weights))


def _dots(rows: Floats, first: Ints, second: Ints) -> Floats:
    blocks = zip(np.array_split(first, 100), np.array_split(second, 100), strict=True)
    return np.concatenate([np.einsum("ij,ij->i", rows[left], rows[right]) for left, right in blocks])


def _least_squares(terms: Floats, values: Floats) -> Surface:
    from sklearn.linear_model import Ridge

    model = Ridge(alpha=1e-4 * len(values)).fit(terms[:, 1:].astype(np.float64), values)
    return _surface([model.intercept_, *model.coef_])


def _logistic(terms: Floats, similarities: Floats, same: Bools) -> tuple[Surface, Surface]:
    """With both kinds of pair weighing the same, the log odds are a log-likelihood ratio."""
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=1e6 / len(same), class_weight="balanced", solver="newton-cholesky")
    model.fit(np.hstack([terms[:, 1:], terms * similarities[:, None]]).astype(np.float64), same)
    weights = [*model.intercept_, *model.coef_[0]]
    return _surface(weights[:4]), _surface(weights[4:])


def _surface(weights: list[float]) -> Surface:
    constant, total, product, squares = map(float, weights)
    return constant, total, product, squares


def _rounded(values: Floats) -> list[float]:
    return [round(value, 6) for value in values.tolist()]
