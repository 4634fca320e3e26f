"""Recordings to speaker vectors."""

from samevoice.embedding.embedder import Embedder, EmbedderChoice, as_embedder, embed, load
from samevoice.embedding.results import Embeddings
from samevoice.embedding.worker import Meter

__all__ = ["Embedder", "EmbedderChoice", "Embeddings", "Meter", "as_embedder", "embed", "load"]
