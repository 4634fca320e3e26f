"""A score file against the truth: error rates, and the DET plot."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from samevoice.formats.trial_lists import read_scores, read_trials
from samevoice.metrics.verification import ErrorCurve, cllr, eer, error_curve, min_cllr, min_dcf
from samevoice.support.errors import InputError, UsageError, require_extra
from samevoice.support.storage import PathLike, check_output, replacing

_PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_TICKS_PERCENT = (0.01, 0.1, 0.5, 1, 2, 5, 10, 20, 40, 60, 80)


@dataclass(frozen=True)
class VerificationErrors:
    """Rates are fractions of the trials that have a score."""

    trials: int
    skipped: int
    eer: float
    min_dcf: float
    cllr: float | None
    """None if the scores all lie within -1 to 1, and so are cosines rather than likelihood ratios."""
    min_cllr: float
    """What the same order of scores would cost if it were perfectly calibrated."""
    false_accepts: float | None
    """Of the file's own decisions, like `misses`; None if it has none."""
    misses: float | None


def evaluate_verification(
    scores: PathLike, labels: PathLike, *, target_prior: float = 0.01, det: PathLike | None = None
) -> VerificationErrors:
    """Join a score file to a labelled trial list by their pairs of paths. `det` names a plot to write."""
    if not 0 < target_prior < 1:
        raise UsageError("The prior of a same-speaker trial must lie between 0 and 1.")
    if det:
        require_extra("plot", "matplotlib")
        check_output(det, [scores, labels])
        if Path(det).suffix.lower() not in _PLOT_SUFFIXES:
            raise UsageError(f"The plot's name must end in one of {', '.join(_PLOT_SUFFIXES)}.")
    truth = read_trials(labels)
    if truth[0].target is None:
        raise InputError(f"{labels} has no labels: its lines must be `1|0 a b` or `a b target|nontarget`.")
    by_pair = {_key(trial.a, trial.b): trial for trial in read_scores(scores)}
    try:
        scored = [by_pair[_key(trial.a, trial.b)] for trial in truth]
    except KeyError as error:
        raise InputError(f"{scores} has no score for the trial {' '.join(error.args[0])} of {labels}.") from None
    values = np.array([trial.score for trial in scored])
    kept = ~np.isnan(values)
    values, targets = values[kept], np.array([trial.target for trial in truth])[kept]
    curve = error_curve(values, targets)
    if det:
        plot_det(curve, det)
    decisions = np.array([trial.same for trial in scored], float)[kept]
    decided = not np.isnan(decisions).any()
    return VerificationErrors(
        trials=len(values),
        skipped=len(truth) - len(values),
        eer=eer(values, targets),
        min_dcf=min_dcf(values, targets, target_prior),
        cllr=cllr(values, targets) if np.abs(values).max() > 1.001 else None,
        min_cllr=min_cllr(values, targets),
        false_accepts=float(decisions[~targets].mean()) if decided else None,
        misses=float(1 - decisions[targets].mean()) if decided else None,
    )


def _key(a: str, b: str) -> tuple[str, str]:
    return a.replace("\\", "/"), b.replace("\\", "/")


def plot_det(curve: ErrorCurve, path: PathLike) -> None:
    """Misses against false accepts, on axes that make normally distributed scores a straight line."""
    from matplotlib.figure import Figure
    from scipy.special import ndtri

    ticks = ndtri(np.array(_TICKS_PERCENT) / 100)
    figure = Figure(figsize=(5.5, 5.5), dpi=150, layout="constrained")
    axes = figure.subplots()
    axes.plot(ticks, ticks, ":", color="grey")
    axes.plot(*ndtri(np.clip([curve.false_accepts, curve.misses], 1e-9, 1 - 1e-9)))
    axes.set_xticks(ticks, map(str, _TICKS_PERCENT))
    axes.set_yticks(ticks, map(str, _TICKS_PERCENT))
    axes.set(xlim=ticks[[0, -1]], ylim=ticks[[0, -1]], xlabel="False accepts (%)", ylabel="Misses (%)")
    axes.grid(alpha=0.3)
    with replacing(path) as draft:
        figure.savefig(draft)
