"""A disk cache that holds only bytes, and that the product can do without."""

import sqlite3
import warnings
from pathlib import Path
from typing import Any

import diskcache

from tooltriage.core.errors import one_line

_FAULTS = (OSError, sqlite3.Error, diskcache.Timeout)


class DiskStore:
    """If the folder fails, it warns once and then holds nothing. `label` names it in that warning."""

    def __init__(self, folder: Path, label: str) -> None:
        self._folder = folder
        self._label = label
        self._cache: diskcache.Cache | None = None
        try:
            self._cache = diskcache.Cache(folder, disk=_NoPickleDisk)
        except _FAULTS as error:
            self._give_up(error)

    def get(self, key: str) -> bytes | None:
        try:
            stored = None if self._cache is None else self._cache.get(key)
        except ValueError:
            return None  # A damaged entry is a miss.
        except _FAULTS as error:
            self._give_up(error)
            return None
        return stored if isinstance(stored, bytes) else None

    def set(self, key: str, value: bytes, *, seconds: float | None = None) -> None:
        """Keep the value for `seconds`, or else until room is needed."""
        try:
            if self._cache is not None:
                self._cache.set(key, value, expire=seconds)
        except _FAULTS as error:
            self._give_up(error)

    def _give_up(self, error: Exception) -> None:
        self._cache = None
        warnings.warn(
            f"Going on without the {self._label} in {self._folder}: {one_line(error)}", stacklevel=2
        )


class _NoPickleDisk(diskcache.Disk):  # type: ignore[misc]
    """diskcache unpickles any row marked as a pickle, which would let a cache folder run code."""

    def get(self, key: Any, raw: bool) -> Any:
        return key

    def fetch(self, mode: int, filename: str, value: Any, read: bool) -> Any:
        return None if mode == diskcache.core.MODE_PICKLE else super().fetch(mode, filename, value, read)
