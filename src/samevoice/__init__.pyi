"""The public names. Each is imported on first use."""

from .archive import Archive, Hit, search
from .audio.samples import Segment
from .corpus import Audit, Finding, ModelComparison, Split, audit, evaluate_models, split
from .diarization import Diarization, Stream, Turn, diarize, evaluate_diarization
from .embedding import Embedder, Embeddings, embed, load
from .export import export_model
from .formats.inputs import Manifest
from .formats.transcripts import Cue, Word
from .retrieval import Clusters, Neighbours, cluster, evaluate_clusters, evaluate_retrieval, retrieve, tune
from .server import create_app
from .support.errors import AudioError, ModelError, SameVoiceError
from .training import adapt, distill, train
from .voices import Library, Match, Verdict, calibrate, evaluate_verification, verify, verify_trials

__all__ = [
    "Archive",
    "AudioError",
    "Audit",
    "Clusters",
    "Cue",
    "Diarization",
    "Embedder",
    "Embeddings",
    "Finding",
    "Hit",
    "Library",
    "Manifest",
    "Match",
    "ModelComparison",
    "ModelError",
    "Neighbours",
    "SameVoiceError",
    "Segment",
    "Split",
    "Stream",
    "Turn",
    "Verdict",
    "Word",
    "adapt",
    "audit",
    "calibrate",
    "cluster",
    "create_app",
    "diarize",
    "distill",
    "embed",
    "evaluate_clusters",
    "evaluate_diarization",
    "evaluate_models",
    "evaluate_retrieval",
    "evaluate_verification",
    "export_model",
    "load",
    "retrieve",
    "search",
    "split",
    "train",
    "tune",
    "verify",
    "verify_trials",
]
