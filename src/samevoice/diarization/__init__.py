"""Who spoke when in one recording or stream."""

from samevoice.diarization.channels import Channels
from samevoice.diarization.detectors import Detector, load_detector
from samevoice.diarization.evaluation import DiarizationScores, evaluate_diarization
from samevoice.diarization.recording import diarize
from samevoice.diarization.results import Diarization, Speaker
from samevoice.diarization.stream import Stream
from samevoice.formats.transcripts import Cue, Word
from samevoice.metrics.diarization import Turn

__all__ = [
    "Channels",
    "Cue",
    "Detector",
    "Diarization",
    "DiarizationScores",
    "Speaker",
    "Stream",
    "Turn",
    "Word",
    "diarize",
    "evaluate_diarization",
    "load_detector",
]
