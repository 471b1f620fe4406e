"""Where caches live, and how files are named and written."""

import errno
import hashlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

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


class FileKind(NamedTuple):
    """What a command writes. `holds` says whether a file is an earlier one, which may be replaced."""

    name: str
    holds: Callable[[Path], bool] = lambda _: False
    reason: str = "it holds something else"


def starting(pattern: str) -> Callable[[Path], bool]:
    """Knows a file by its first 4 KB."""

    def holds(path: Path) -> bool:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return bool(re.match(pattern, file.read(4096), re.DOTALL))

    return holds


def check_outputs(*outputs: tuple[Path | None, FileKind], inputs: Iterable[Path | None] = ()) -> None:
    """Every command calls this before its work: an output replaces only an earlier file of its own kind."""
    taken = [path for path in inputs if path]
    for path, kind in outputs:
        try:
            if path is None or _is_stream(path):
                continue
            if any(_same_file(path, other) for other in taken):
                raise InputError(f"Will not overwrite {path}: this command already reads or writes it.")
            taken.append(path)
            if path.is_dir() or not path.resolve().parent.is_dir():
                problem = "it is a folder" if path.is_dir() else "its folder does not exist"
                raise InputError(f"Cannot write {path}: {problem}.")
            if path.exists() and path.stat().st_size and not kind.holds(path):
                raise InputError(
                    f"Will not overwrite {path} with {kind.name}: {kind.reason}. Name another file."
                )
        except OSError as error:
            raise write_failure(path or "", error) from error


def _same_file(first: Path, second: Path) -> bool:
    both_exist = first.exists() and second.exists()
    return first.samefile(second) if both_exist else first.resolve() == second.resolve()


def _is_stream(path: Path) -> bool:
    """Such as /dev/null or a pipe."""
    return path.is_char_device() or path.is_fifo()


def write_atomically(path: str | Path, content: str | bytes) -> None:
    """Replace a file in one step, so that a crash leaves the old content or the new, never a mix."""
    target = Path(path).resolve()
    scratch = target.with_name(f".{uuid.uuid4().hex}.tmp")
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    try:
        if _is_stream(Path(path)):
            Path(path).write_bytes(data)
            return
        with scratch.open("wb") as file:
            file.write(data)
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
