"""The caches on disk. They are their owner's alone, hold only bytes, and the product can do without them."""

import re
import sys
import warnings
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import diskcache

from tooltriage.core.errors import one_line
from tooltriage.core.files import cache_dir

CACHES = {
    "replies": "models' replies",
    "tool-results": "what your tools returned",
    "toolbox": "what made tools returned",
    "indexes": "your documents' text, indexed",
    "embeddings": "vectors of documents, tools and calibrated questions",
    "weights": "converted local models",
}
_OUR_NAMES = re.compile(r"cache\.db(-\w+)?|\d+-[0-9a-f]{16}|[0-9a-f]{32}\.(safetensors|tmp|lock)")


def cache_entries(folder: Path) -> list[Path]:
    """What tooltriage wrote in a folder. Users choose it, so it may also hold files of theirs."""
    return [
        path
        for path in (folder.iterdir() if folder.is_dir() else ())
        if _OUR_NAMES.fullmatch(path.name)
        or (len(path.name) == 2 and any(path.glob("??/*.val")))  # diskcache's large values.
        or (path.name.startswith("tmp") and (path / "index" / "keywords.json").exists())  # A killed run's.
    ]


def make_private(folder: Path) -> None:
    """Create a cache's folder, or close it to other users. Raises OSError if it cannot be closed."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    _close(folder, cache_entries(folder))
    close_caches()


def close_caches() -> None:
    """Also those that this run does not use, which an earlier version may have left open."""
    folders = [cache_dir(name) for name in CACHES]
    for folder in folders:
        with suppress(OSError):
            _close(folder, cache_entries(folder))
    with suppress(OSError):
        _close(cache_dir(""), [], also_ours=folders)


def _close(folder: Path, entries: list[Path], also_ours: Iterable[Path] = ()) -> None:
    if sys.platform == "win32":  # There the folder inherits the rights of the user's profile.
        return
    is_all_ours = {*folder.iterdir()} <= {*entries, *also_ours}
    for path in [folder, *entries] if is_all_ours else entries:
        with suppress(FileNotFoundError):
            if (mode := path.stat().st_mode) & 0o077:
                path.chmod(mode & 0o700)


class DiskStore:
    """If the folder fails, it warns once and then holds nothing. `label` names it in that warning.

    A damaged database can make diskcache raise anything, so every error counts as such a failure.
    """

    def __init__(self, folder: Path, label: str) -> None:
        self._folder = folder
        self._label = label
        self._cache: diskcache.Cache | None = None
        try:
            make_private(folder)
            # SQLite gives its other files the same mode, and values of any size go inside it.
            with suppress(FileExistsError):  # Opening it again would drop this process's locks on it.
                (folder / "cache.db").touch(0o600, exist_ok=False)
            self._cache = diskcache.Cache(folder, disk=_NoPickleDisk, disk_min_file_size=2**30)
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
