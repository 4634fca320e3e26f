"""For people who build a labelled corpus: find its faults, split it by voice, and compare models on it."""

from samevoice.corpus.auditing import Audit, audit
from samevoice.corpus.comparing import ModelComparison, evaluate_models
from samevoice.corpus.findings import Finding
from samevoice.corpus.splitting import Split, split

__all__ = ["Audit", "Finding", "ModelComparison", "Split", "audit", "evaluate_models", "split"]
