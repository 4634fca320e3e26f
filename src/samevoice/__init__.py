"""Tell whose voice is in a recording."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

# Dependencies read these as they are imported, so they are set before any of them can be.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1", RAY_USAGE_STATS_ENABLED="0")

# Names are imported on first use, which keeps the command line's start-up short.
_HOMES = {
    "AudioError": "support.errors",
    "ModelError": "support.errors",
    "SameVoiceError": "support.errors",
    "Embedder": "embedding",
    "Embeddings": "embedding",
    "embed": "embedding",
    "load": "embedding",
    "export_model": "export",
    "cluster": "retrieval",
    "retrieve": "retrieval",
    "tune": "retrieval",
    "evaluate_clusters": "retrieval",
    "evaluate_retrieval": "retrieval",
    "Library": "voices",
    "verify": "voices",
    "Archive": "diarization",
    "diarize": "diarization",
    "search": "diarization",
    "adapt": "training",
    "distill": "training",
    "train": "training",
    "create_app": "server",
    "calibrate": "voices",
    "verify_trials": "voices",
    "evaluate_verification": "voices",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'samevoice' has no attribute {name!r}")
        return getattr(import_module(f"samevoice.{_HOMES[name]}"), name)
