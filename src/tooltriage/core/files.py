"""Where caches live, and how files are named and written."""

import hashlib
import json
import os
import shutil
import uuid
from pathlib import Path

import platformdirs

from tooltriage.core.errors import InputError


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
    scratch = target.with_name(f".{target.name}.{uuid.uuid4().hex}.tmp")
    try:
        with scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        if scratch.exists():
            scratch.unlink()


def check_format(found: object, supported: int, where: str) -> None:
    """Refuse a stored record that a newer tooltriage wrote."""
    if not isinstance(found, int) or isinstance(found, bool) or found < 1:
        raise InputError(f'{where}: "format" must be a whole number from 1 up, not {found!r}.')
    if found > supported:
        raise InputError(
            f"{where} has format {found}, from a newer tooltriage; "
            f"this one reads up to {supported}. Upgrade it."
        )
