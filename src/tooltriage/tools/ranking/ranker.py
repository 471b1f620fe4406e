"""BM25 and embeddings, combined into one score."""

from collections.abc import Sequence

import numpy as np

from tooltriage.core.errors import InputError
from tooltriage.models.embeddings.protocol import Embedder, Floats
from tooltriage.tools.ranking.keywords import Entry, Keywords

_MOST_CHARACTERS = 4000
"""Of a text to embed. Servers refuse a long one, where a local model would cut it."""


class Ranker:
    """`keyword_weight` is what the best BM25 score adds to a cosine. With no embedder, BM25 stands alone."""

    def __init__(
        self,
        entries: Sequence[Entry],
        keywords: Keywords,
        embedder: Embedder | None,
        *,
        keyword_weight: float,
    ) -> None:
        self._keyword_weight = keyword_weight
        self._keywords = keywords
        self._embedder = embedder
        if embedder:
            texts = [f"{entry.title}: {entry.text}" if entry.title else entry.text for entry in entries]
            self._vectors = _unit_vectors(embedder, texts)

    def scores(self, queries: Sequence[str]) -> Floats:
        """A row for each query and a column for each entry. Entries that do not match at all score 0."""
        lexical = np.array([self._keywords.scores(query) for query in queries], dtype=np.float32)
        if (cosines := self.cosines(queries)) is None:
            return lexical
        relative = lexical / np.maximum(lexical.max(axis=1, keepdims=True), 1e-9)
        # Adding 1 keeps every cosine above the 0 that means "no match".
        return np.asarray(1 + cosines + self._keyword_weight * relative, dtype=np.float32)

    def keyword_share(self, part: str, query: str) -> tuple[Floats, float]:
        """What some of the query's words add to each score, and the most that all of them add to any."""
        shares, top = self._keywords.scores(part), float(self._keywords.scores(query).max())
        if not self._embedder:
            return shares, top
        return shares * np.float32(self._keyword_weight / max(top, 1e-9)), self._keyword_weight

    def cosines(self, queries: Sequence[str]) -> "Floats | None":
        if not self._embedder:
            return None
        vectors = _unit_vectors(self._embedder, queries)
        if vectors.shape[1] != self._vectors.shape[1]:
            raise InputError(f"The vectors of {self._embedder.name} have changed size. Clear the cache.")
        return vectors @ self._vectors.T


def best(scores: Floats, k: int) -> list[int]:
    """The places of the `k` highest scores above 0. Ties keep their order."""
    matches = np.flatnonzero(scores > 0)
    return [int(at) for at in matches[(-scores[matches]).argsort(kind="stable")[:k]]]


def _unit_vectors(embedder: Embedder, texts: Sequence[str]) -> Floats:
    # Neither a tokenizer nor JSON takes half of a surrogate pair.
    sendable = [text[:_MOST_CHARACTERS].encode(errors="replace").decode() for text in texts]
    vectors = np.array(embedder.embed(sendable), dtype=np.float32)
    if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
        raise InputError(f"The embedder {embedder.name} must return one row of numbers for each text.")
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    return vectors
