"""Where caches live, and how files are named and written."""

import errno
import hashlib
import json
import os
import shutil
import uuid
from contextlib import suppress
from pathlib import Path

import platformdirs

from tooltriage.core.errors import DiskFullError, InputError, TooltriageError

SCRATCH_FILES = f".{'[0-9a-f]' * 32}.tmp"
"""Matches what `write_atomically` leaves behind if it is killed."""
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def cache_dir(name: str) -> Path:
    """The folder for one kind of cache. Everything in it can be recomputed."""
    root = os.environ.get("TOOLTRIAGE_CACHE_DIR") or platformdirs.user_cache_dir("tooltriage")
    return Path(root).expanduser() / name


def digest(value: object) -> str:
    """A stable fingerprint of JSON-like data."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def write_atomically(path: str | Path, text: str) -> None:
    """Replace a file in one step, so that a crash leaves the old content or the new, never a mix."""
    target = Path(path).resolve()
    scratch = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        raise write_failure(path, error) from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_failure(path: str | Path, error: OSError) -> TooltriageError:
    problem = f"Cannot write {path}: {error.strerror}."
    if error.errno in _NO_ROOM:
        return DiskFullError(f"{problem} Make room, and run the same command again.")
    return InputError(problem)


def check_format(found: object, supported: int, where: str) -> None:
    """Refuse a stored record that a newer tooltriage wrote."""
    if isinstance(found, float) and found.is_integer():  # As pandas may write it back.
        found = int(found)
    if not isinstance(found, int) or isinstance(found, bool) or found < 1:
        raise InputError(f'{where}: "format" must be a whole number from 1 up, not {found!r}.')
    if found > supported:
        raise InputError(
            f"{where} has format {found}, from a newer tooltriage; "
            f"this one reads up to {supported}. Upgrade it."
        )
