"""A disk cache in front of an embedder."""

import sqlite3
import warnings
from collections.abc import Sequence

import diskcache
import numpy as np

from tooltriage.core.errors import InputError, one_line
from tooltriage.core.files import cache_dir, digest
from tooltriage.models.cache import _NoPickleDisk
from tooltriage.models.embeddings.protocol import Embedder, Floats

_FORMAT = 1
_SAVE_EVERY = 1024
"""Texts. An interrupted run keeps what it has paid for."""
_FAULTS = (OSError, sqlite3.Error, diskcache.Timeout)


class CachedEmbedder:
    """Each text has its own entry, so a changed corpus costs only its new passages."""

    def __init__(self, embedder: Embedder, identity: Sequence[str]) -> None:
        self.name = embedder.name
        self._embedder = embedder
        self._folder = cache_dir("embeddings") / f"{_FORMAT}-{digest(identity)[:16]}"
        self._store: diskcache.Cache | None = None
        try:
            self._store = diskcache.Cache(self._folder, disk=_NoPickleDisk)
        except _FAULTS as error:
            self._give_up(error)

    def embed(self, texts: Sequence[str]) -> Floats:
        known = {text: vector for text in set(texts) if (vector := self._read(text)) is not None}
        missing = [text for text in dict.fromkeys(texts) if text not in known]
        for start in range(0, len(missing), _SAVE_EVERY):
            batch = missing[start : start + _SAVE_EVERY]
            made = dict(zip(batch, self._embedder.embed(batch), strict=True))
            self._write(made)
            known |= made
        if len(set(map(len, known.values()))) > 1:
            raise InputError(f"The vectors of {self.name} have changed size. Delete {self._folder}.")
        return np.array([known[text] for text in texts], dtype=np.float32)

    def _read(self, text: str) -> "Floats | None":
        try:
            stored = None if self._store is None else self._store.get(digest(text))
            return np.frombuffer(stored, dtype="<f4") if stored else None
        except (ValueError, TypeError):
            return None  # A damaged entry is a miss, and is then overwritten.
        except _FAULTS as error:
            self._give_up(error)
            return None

    def _write(self, vectors: dict[str, Floats]) -> None:
        try:
            if (store := self._store) is not None:
                with store.transact():
                    for text, vector in vectors.items():
                        store.set(digest(text), vector.astype("<f4").tobytes())
        except _FAULTS as error:
            self._give_up(error)

    def _give_up(self, error: Exception) -> None:
        self._store = None
        warnings.warn(f"Going on without the cache in {self._folder}: {one_line(error)}", stacklevel=2)
