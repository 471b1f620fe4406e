"""A disk cache that holds only bytes, and that the product can do without."""

import warnings
import zlib
from pathlib import Path
from typing import Any

import diskcache

from tooltriage.core.errors import one_line


class DiskStore:
    """If the folder fails, it warns once and then holds nothing. `label` names it in that warning.

    A damaged database can make diskcache raise anything, so every error counts as such a failure.
    """

    def __init__(self, folder: Path, label: str) -> None:
        self._folder = folder
        self._label = label
        self._cache: diskcache.Cache | None = None
        try:
            self._cache = diskcache.Cache(folder, disk=_NoPickleDisk)
        except Exception as error:
            self._give_up(error)

    def get(self, key: str) -> bytes | None:
        """A damaged entry is a miss."""
        try:
            stored, checksum = (None, None) if self._cache is None else self._cache.get(key, tag=True)
        except ValueError:
            return None
        except Exception as error:
            self._give_up(error)
            return None
        return stored if isinstance(stored, bytes) and checksum == zlib.crc32(stored) else None

    def set(self, key: str, value: bytes, *, seconds: float | None = None) -> None:
        """Keep the value for `seconds`, or else until room is needed."""
        try:
            if self._cache is not None:
                self._cache.set(key, value, expire=seconds, tag=zlib.crc32(value))
        except Exception as error:
            self._give_up(error)

    def _give_up(self, error: Exception) -> None:
        self._cache = None
        warnings.warn(
            f"Going on without the {self._label} in {self._folder}: {one_line(error)}. "
            "If this persists, delete that folder.",
            stacklevel=2,
        )


class _NoPickleDisk(diskcache.Disk):  # type: ignore[misc]
    """diskcache unpickles any row marked as a pickle, which would let a cache folder run code."""

    def get(self, key: Any, raw: bool) -> Any:
        return key

    def fetch(self, mode: int, filename: str, value: Any, read: bool) -> Any:
        return None if mode == diskcache.core.MODE_PICKLE else super().fetch(mode, filename, value, read)
