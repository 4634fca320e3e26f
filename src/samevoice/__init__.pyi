"""The public names. Each is imported on first use."""

from .archive import Archive, Hit, search
from .diarization import Diarization, Turn, diarize, evaluate_diarization
from .embedding import Embedder, Embeddings, embed, load
from .export import export_model
from .retrieval import Clusters, Neighbours, cluster, evaluate_clusters, evaluate_retrieval, retrieve, tune
from .server import create_app
from .support.errors import AudioError, ModelError, SameVoiceError
from .training import adapt, distill, train
from .voices import Library, Match, Verdict, calibrate, evaluate_verification, verify, verify_trials

__all__ = [
    "Archive",
    "AudioError",
    "Clusters",
    "Diarization",
    "Embedder",
    "Embeddings",
    "Hit",
    "Library",
    "Match",
    "ModelError",
    "Neighbours",
    "SameVoiceError",
    "Turn",
    "Verdict",
    "adapt",
    "calibrate",
    "cluster",
    "create_app",
    "diarize",
    "distill",
    "embed",
    "evaluate_clusters",
    "evaluate_diarization",
    "evaluate_retrieval",
    "evaluate_verification",
    "export_model",
    "load",
    "retrieve",
    "search",
    "train",
    "tune",
    "verify",
    "verify_trials",
]
