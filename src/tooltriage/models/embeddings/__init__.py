"""Turning texts into vectors, for search by meaning."""

from tooltriage.models.embeddings.loading import load_embedder
from tooltriage.models.embeddings.protocol import Embedder

__all__ = ["Embedder", "load_embedder"]
