"""Who spoke when, in one recording or in a whole archive."""

from samevoice.diarization.archive import Archive, ArchiveUpdate
from samevoice.diarization.detectors import Detector, load_detector
from samevoice.diarization.evaluation import DiarizationScores, evaluate_diarization
from samevoice.diarization.recording import diarize
from samevoice.diarization.results import Diarization, Speaker
from samevoice.diarization.searching import Hit, search
from samevoice.diarization.transcripts import Cue, Word
from samevoice.metrics.diarization import Turn

__all__ = [
    "Archive",
    "ArchiveUpdate",
    "Cue",
    "Detector",
    "Diarization",
    "DiarizationScores",
    "Hit",
    "Speaker",
    "Turn",
    "Word",
    "diarize",
    "evaluate_diarization",
    "load_detector",
    "search",
]
