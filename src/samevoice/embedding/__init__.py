"""Recordings to speaker vectors."""

from samevoice.embedding.embedder import Embedder, EmbedderChoice, EmbedOptions, LoadOptions, as_embedder, embed, load
from samevoice.embedding.results import Embeddings

__all__ = ["EmbedOptions", "Embedder", "EmbedderChoice", "Embeddings", "LoadOptions", "as_embedder", "embed", "load"]
