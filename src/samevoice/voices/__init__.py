"""Calibrated verification, and a library of named voices."""

from samevoice.embedding.speech import measure_speech
from samevoice.scoring import Verdict
from samevoice.speakers.store import UnknownNameError
from samevoice.voices.calibrating import CalibrationReport, calibrate
from samevoice.voices.evaluation import VerificationErrors, evaluate_verification
from samevoice.voices.library import Enrolment, Library, Match, Speaker
from samevoice.voices.verification import TrialScores, verify, verify_trials

__all__ = [
    "CalibrationReport",
    "Enrolment",
    "Library",
    "Match",
    "Speaker",
    "TrialScores",
    "UnknownNameError",
    "Verdict",
    "VerificationErrors",
    "calibrate",
    "evaluate_verification",
    "measure_speech",
    "verify",
    "verify_trials",
]
