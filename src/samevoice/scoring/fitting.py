"""Fits a calibration to labelled vectors."""

from functools import partial
from typing import NamedTuple, cast

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from samevoice.metrics.verification import cllr, eer
from samevoice.scoring.calibration import (
    FORMAT_VERSION,
    Calibration,
    Projection,
    Surface,
    clip_terms,
    on_surface,
    voiceprints,
)
from samevoice.scoring.groups import group_sums
from samevoice.scoring.quality import Quality
from samevoice.scoring.voiceprints import Voiceprints
from samevoice.support.arrays import Bools, Floats, Ints, unit
from samevoice.support.errors import InputError

LEAST_SPEAKERS = 8
_FOLDS = 4
_WHITENING_RIDGE = 0.5  # of the mean variance; it also keeps rounding errors from being magnified
_RELIABILITY_RIDGE = 3.0
_GROUP_SIZES = (3, 8)
_CLEAR = 0.88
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
    """Where each starts and ends, on one timeline along which all the files are laid out."""

    def take(self, rows: Bools) -> "Crops":
        return Crops(self.vectors[rows], self.measures[rows], self.speakers[rows], self.sources[rows], self.spans[rows])


class _Sides(NamedTuple):
    """What pairs are drawn from: crops, and groups of them."""

    prints: Voiceprints
    speakers: Ints
    sources: Ints
    spans: Ints
    sizes: Ints


class Fit(NamedTuple):
    """A calibration, and its errors on the crops' own pairs."""

    calibration: Calibration
    eer: float
    cosine_eer: float
    cllr: float


def fit(crops: Crops, model_identity: str, *, several_sittings: bool = False) -> Fit:
    """Unless each speaker was recorded in `several_sittings`, scores allow for voices changing more than these do."""
    speakers = np.unique(crops.speakers, return_inverse=True)[1]
    crops, rng = crops._replace(speakers=speakers), np.random.default_rng(0)
    count = _require_speakers(crops)
    projection = _fit_projection(crops)
    sides = _sides(crops, projection)
    first, second = _pairs(sides, rng)
    same = sides.speakers[first] == sides.speakers[second]
    a, b = sides.prints.terms[first], sides.prints.terms[second]
    similarities, terms = _dots(sides.prints.directions, first, second), _pair_terms(a, b)

    mean = _least_squares(terms[~same], similarities[~same])
    excess = similarities - on_surface(mean, a, b)
    spread = _least_squares(terms[~same], np.abs(excess[~same]))
    distances = (excess / np.maximum(on_surface(spread, a, b), 1e-3))[~same]
    # Each pair of speakers is one sample of how alike two people can be, however many crops they have.
    rates = [rate for rate in _FALSE_ACCEPTS if rate >= min(0.01, 4 / count**2)]
    tail = list(zip(rates, np.quantile(distances, 1 - np.array(rates)).tolist(), strict=True))

    lost = 0 if several_sittings else same * excess * (1 - rng.uniform(*_KEPT_BETWEEN_SITTINGS, len(same)))
    offset, slope = _logistic(terms, similarities - lost, same)
    calibration = Calibration(FORMAT_VERSION, model_identity, projection, offset, slope, mean, spread, tail)
    single = (sides.sizes[first] == 1) & (sides.sizes[second] == 1)
    scores, cosines = calibration.scores(similarities, a, b)[single], _dots(sides.prints.vectors, first, second)[single]
    return Fit(calibration, eer(scores, same[single]), eer(cosines, same[single]), cllr(scores, same[single]))


def _require_speakers(crops: Crops) -> int:
    """How many speakers have two crops that share no audio."""
    spans = (crops.spans[crops.speakers == speaker] for speaker in np.unique(crops.speakers))
    if (count := sum(int(own[:, 0].max() >= own[:, 1].min()) for own in spans)) < LEAST_SPEAKERS:
        raise InputError(
            f"A calibration needs {LEAST_SPEAKERS} or more speakers with several seconds of speech each, "
            f"and this data has {count}."
        )
    return count


def _sides(crops: Crops, projection: Projection) -> _Sides:
    """Each crop alone and in groups, as enrolments are, seen through a projection fitted without its speaker."""
    prints, groups = [], []
    for fold in range(_FOLDS):
        unheard = crops.speakers % _FOLDS == fold
        # A centre for each fold would make its speakers look alike.
        own = msgspec.structs.replace(_fit_projection(crops.take(~unheard)), centre=projection.centre)
        for size in (1, *_GROUP_SIZES):
            runs = _runs(crops, np.flatnonzero(unheard), size)
            rows, numbers = np.concatenate(runs), np.repeat(np.arange(len(runs)), list(map(len, runs)))
            pool = partial(group_sums, groups=numbers)
            prints.append(voiceprints(crops.vectors[rows], crops.measures[rows], own, pool))
            groups += runs
    leaders = [group[0] for group in groups]
    return _Sides(
        Voiceprints.join(prints),
        crops.speakers[leaders],
        crops.sources[leaders],
        np.array([(crops.spans[group].min(), crops.spans[group].max()) for group in groups]),
        np.array(list(map(len, groups))),
    )


def _runs(crops: Crops, rows: Ints, size: int) -> list[Ints]:
    """Groups of up to `size` neighbouring crops of one speaker, either all clear or all degraded."""
    kinds = 2 * crops.speakers[rows] + (Quality.of(crops.measures[rows]).clarity > _CLEAR)
    order = np.lexsort([crops.spans[rows, 0], kinds])
    alike = np.split(rows[order], np.flatnonzero(np.diff(kinds[order])) + 1)
    return [run[start : start + size] for run in alike for start in range(0, len(run), size)]


def _pairs(sides: _Sides, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Random pairs that share no audio, a quarter of them within a speaker.

    Strangers come from one collection: those of two differ in language or equipment, and are too easily told apart.
    """
    first = rng.integers(len(sides.speakers), size=min(_MOST_PAIRS, len(sides.speakers) ** 2))
    second = _partners(first, sides.sources, rng)
    second[::4] = _partners(first[::4], sides.speakers, rng)
    (start, end), (other_start, other_end) = sides.spans[first].T, sides.spans[second].T
    apart = (end <= other_start) | (other_end <= start) | (sides.speakers[first] != sides.speakers[second])
    return first[apart], second[apart]


def _partners(rows: Ints, groups: Ints, rng: np.random.Generator) -> Ints:
    """For each row, a random one of its group."""
    counts, own = np.bincount(groups), groups[rows]
    return np.argsort(groups)[(np.cumsum(counts) - counts)[own] + rng.integers(counts[own])]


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


def _pair_terms(a: Floats, b: Floats) -> Floats:
    """What a surface weighs. They are symmetric, so that the order of two recordings never matters."""
    products = a[:, :, None] * b[:, None, :]
    return np.asarray((products + products.mT).reshape(len(a), -1) / 2, np.float32)


def _least_squares(terms: Floats, values: Floats) -> Surface:
    from sklearn.linear_model import Ridge

    model = Ridge(alpha=1e-2 * len(values)).fit(terms[:, 1:].astype(np.float64), values)
    return _surface([model.intercept_, *model.coef_])


def _logistic(terms: Floats, similarities: Floats, same: Bools) -> tuple[Surface, Surface]:
    """With both kinds of pair weighing the same, the log odds are a log-likelihood ratio."""
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=1e5 / len(same), class_weight="balanced", solver="newton-cholesky")
    model.fit(np.hstack([terms[:, 1:], terms * similarities[:, None]], dtype=np.float64), same)
    offset, slope = np.split(np.append(model.intercept_, model.coef_), 2)
    return _surface(offset), _surface(slope)


def _surface(weights: ArrayLike) -> Surface:
    matrix = np.reshape(weights, (4, 4))
    return cast(Surface, tuple(map(tuple, ((matrix + matrix.T) / 2).round(6).tolist())))


def _rounded(values: Floats) -> list[float]:
    return [round(value, 6) for value in values.tolist()]
