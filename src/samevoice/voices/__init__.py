"""Calibrated verification, and a library of named voices."""

from samevoice.embedding.speech import measure_speech
from samevoice.scoring import Verdict
from samevoice.speakers import NameTakenError, UnknownNameError
from samevoice.voices.calibrating import CalibrationReport, calibrate
from samevoice.voices.evaluation import VerificationErrors, evaluate_verification
from samevoice.voices.library import Library
from samevoice.voices.library_results import EnrolledName, Enrolment, Match
from samevoice.voices.verification import TrialScores, verify, verify_trials

__all__ = [
    "CalibrationReport",
    "EnrolledName",
    "Enrolment",
    "Library",
    "Match",
    "NameTakenError",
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
