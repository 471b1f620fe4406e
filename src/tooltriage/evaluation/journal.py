"""An outcomes file that is being appended to."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from tooltriage.core.errors import InputError, TooltriageError
from tooltriage.core.outcomes import Outcome
from tooltriage.readers.outcomes import locate_outcomes

_LINE_START = b'{"format": '


class Journal:
    def __init__(self, path: Path, file: BinaryIO) -> None:
        self._path = path
        self._file = file
        self._drop_torn_line()
        self.earlier = [outcome for _, outcome in locate_outcomes(path)]

    def append(self, outcome: Outcome) -> None:
        """On disk by the time that it returns."""
        try:
            self._file.seek(max(self._file.seek(0, os.SEEK_END) - 1, 0))
            separator = b"" if self._file.read(1) in (b"", b"\n") else b"\n"
            line = separator + outcome.to_line().encode() + b"\n"
            while line:
                line = line[self._file.write(line) :]
            os.fsync(self._file.fileno())
        except OSError as error:
            raise TooltriageError(
                f"Cannot write {self._path}: {error.strerror}. Run again to resume."
            ) from error

    def _drop_torn_line(self) -> None:
        """A kill can leave the start of one of our lines. Anything else is left for the reader to name."""
        content = self._path.read_bytes()
        last = content[content.rfind(b"\n") + 1 :]
        if last and _LINE_START.startswith(last[: len(_LINE_START)]):
            try:
                json.loads(last)
            except ValueError:
                self._file.truncate(len(content) - len(last))


@contextmanager
def open_journal(path: str | Path) -> Iterator[Journal]:
    """Only one process at a time can hold a file."""
    target = Path(path)
    try:
        file = target.open("a+b", buffering=0)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    with file:
        real = target.resolve()
        lock = FileLock(real.with_name(f".{real.name}.lock"), timeout=0)
        try:
            lock.acquire()
        except Timeout as error:
            raise InputError(f"Another run is writing to {path}.") from error
        except OSError as error:
            raise InputError(f"Cannot lock {path}: {error.strerror}.") from error
        try:
            yield Journal(target, file)
        finally:
            lock.release()
