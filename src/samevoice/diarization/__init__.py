"""Who spoke when in one recording."""

from samevoice.diarization.detectors import Detector, load_detector
from samevoice.diarization.evaluation import DiarizationScores, evaluate_diarization
from samevoice.diarization.recording import diarize
from samevoice.diarization.results import Diarization, Speaker
from samevoice.formats.transcripts import Cue, Word
from samevoice.metrics.diarization import Turn

__all__ = [
    "Cue",
    "Detector",
    "Diarization",
    "DiarizationScores",
    "Speaker",
    "Turn",
    "Word",
    "diarize",
    "evaluate_diarization",
    "load_detector",
]
