"""A stand-in calibration for a model that has none, to be adapted to the collection that it is made from."""

import numpy as np

from samevoice.scoring.calibration import FORMAT_VERSION, Calibration
from samevoice.scoring.groups import sample_rows
from samevoice.scoring.projection import Projection
from samevoice.scoring.surfaces import flat
from samevoice.scoring.voiceprints import Clips

LEAST_PEOPLE = 6

_SAMPLED_CLIPS = 300
_IMPOSTOR_QUANTILE = 0.4  # of all pairs: below the median, since some of them are of one person
# In spreads, as the calibrations of CAM++ and the built-in model have them on clear speech.
_QUANTILES = [(0.999, -3.6), (0.9, -1.55), (0.5, -0.05), (0.1, 1.65), (0.01, 3.3), (0.001, 4.6)]
_SPREADS_PER_MEDIAN = 1.18  # of a normal distribution's absolute deviations
_EVEN_ODDS, _SCORE_PER_SPREAD = 2.1, 1.4
_ALLOWANCE = 3.0  # nothing is known of this model, so a few people are believed only with this margin


def improvised_calibration(clips: Clips) -> Calibration:
    """Most pairs are impostors, so the bulk of all similarities shows roughly where those lie."""
    vectors = clips.vectors[sample_rows(len(clips), _SAMPLED_CLIPS)]
    similarities = (vectors @ vectors.T)[np.triu_indices(len(vectors), 1)]
    mean = float(np.quantile(similarities, _IMPOSTOR_QUANTILE))
    spread = max(float(np.median(np.abs(similarities - mean))) * _SPREADS_PER_MEDIAN, 1e-3)
    slope = _SCORE_PER_SPREAD / spread
    offset = -slope * (mean + _EVEN_ODDS * spread)
    projection = Projection.of(np.eye(vectors.shape[1], dtype=np.float32))
    surfaces = flat(offset), flat(slope), flat(mean), flat(spread)
    return Calibration(FORMAT_VERSION, "", projection, *surfaces, _QUANTILES, _ALLOWANCE)
