"""Outcomes files grow a line at a time, so a kill, a full disk or a power cut can tear a line."""

import json
import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from pydantic_core import from_json

from tooltriage.core.files import FileKind, write_failure

_START = '{"format": '
_NEXT_RECORD = re.compile(r'(?=\{"format": \d+, "metric": )')


def whole_records(line: str) -> list[str] | None:
    """What is left of a torn line of ours: records that were added to it. None for other damage."""
    whole = []
    for piece in filter(None, (piece.strip("\0") for piece in _NEXT_RECORD.split(line))):
        if _is_json(piece) and piece.startswith("{"):
            whole.append(piece)
        elif not (_START.startswith(piece[: len(_START)]) and _is_start_of_json(piece)):
            return None
    return whole


def _is_json(text: str) -> bool:
    with suppress(ValueError, RecursionError):
        json.loads(text)
        return True
    return False


def _is_start_of_json(text: str) -> bool:
    try:
        from_json(re.sub(r"\\u[dD]", r"\\u0", text))  # It refuses the lone surrogates that json allows.
    except ValueError as error:
        return str(error).startswith("EOF")
    return False


def _holds_outcomes(path: Path) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        first = next((line for line in file if line.strip()), "")
    records = whole_records(first.strip())
    is_ours = first.startswith(_START) or not first.endswith("\n")  # Not the "{" of indented JSON.
    return all("routes" in json.loads(each) for each in records) if records else records == [] and is_ours


OUTCOMES = FileKind("outcomes", _holds_outcomes, "it is not JSON Lines of outcomes, in UTF-8")


def append_line(path: Path, line: str = "", *, mode: int = 0o666) -> None:
    """Drop a torn last line, then add this one. Either all of it is on disk on return, or none.

    Several processes can share a file.
    """
    try:
        with open(path, "a+b", 0, opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if sys.platform != "win32":
                import fcntl

                with suppress(OSError):  # Some network drives have no locks.
                    fcntl.flock(file, fcntl.LOCK_EX)
            size, data = file.seek(0, os.SEEK_END), (line and line + "\n").encode()
            file.seek(max(size - 1, 0))
            if file.read(1) not in (b"", b"\n"):
                file.seek(0)
                last = file.readall().rpartition(b"\n")[2]
                if whole_records(last.decode(errors="replace")) == []:
                    size = file.truncate(size - len(last))
                else:
                    data = b"\n" + data
            try:
                while data:
                    data = data[file.write(data) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(size)
                raise
    except OSError as error:
        raise write_failure(path, error) from error
