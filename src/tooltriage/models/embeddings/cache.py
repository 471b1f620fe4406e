"""A disk cache in front of an embedder."""

from collections.abc import Sequence

import numpy as np

from tooltriage.core.errors import InputError
from tooltriage.core.files import cache_dir, digest
from tooltriage.core.store import DiskStore
from tooltriage.models.embeddings.protocol import Embedder, Floats

_FORMAT = 1
_SAVE_EVERY = 1024
"""Texts. An interrupted run keeps what it has paid for."""
_STORED = np.dtype("<f4")


class CachedEmbedder:
    """Each text has its own entry, so a changed corpus costs only its new passages."""

    def __init__(self, embedder: Embedder, identity: Sequence[str]) -> None:
        self.name = embedder.name
        self._embedder = embedder
        self._folder = cache_dir("embeddings") / f"{_FORMAT}-{digest(identity)[:16]}"
        self._store = DiskStore(self._folder, "cache of embeddings")

    def embed(self, texts: Sequence[str]) -> Floats:
        known = {text: vector for text in set(texts) if (vector := self._read(text)) is not None}
        missing = [text for text in dict.fromkeys(texts) if text not in known]
        for start in range(0, len(missing), _SAVE_EVERY):
            batch = missing[start : start + _SAVE_EVERY]
            for text, vector in zip(batch, self._embedder.embed(batch), strict=True):
                self._store.set(digest(text), vector.astype(_STORED).tobytes())
                known[text] = vector
        if len(set(map(len, known.values()))) > 1:
            raise InputError(f"The vectors of {self.name} have changed size. Delete {self._folder}.")
        return np.array([known[text] for text in texts], dtype=np.float32)

    def _read(self, text: str) -> "Floats | None":
        stored = self._store.get(digest(text))
        is_whole = stored and len(stored) % _STORED.itemsize == 0
        return np.frombuffer(stored, dtype=_STORED) if stored and is_whole else None
