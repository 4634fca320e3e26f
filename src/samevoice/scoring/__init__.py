"""Is this the same person? Arrays in, scores and decisions out."""

from samevoice.scoring.decisions import DEFAULT_FALSE_ACCEPT, Rule, Verdict, compare, in_words, verdicts
from samevoice.scoring.quality import Quality
from samevoice.scoring.scorer import Scorer
from samevoice.scoring.voiceprints import Clips, Voiceprints

__all__ = [
    "DEFAULT_FALSE_ACCEPT",
    "Clips",
    "Quality",
    "Rule",
    "Scorer",
    "Verdict",
    "Voiceprints",
    "compare",
    "in_words",
    "verdicts",
]
