"""An outcomes file that is being appended to."""

import json
import os
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from tooltriage.core.errors import InputError
from tooltriage.core.files import write_failure
from tooltriage.core.outcomes import Outcome
from tooltriage.readers.outcomes import locate_outcomes
from tooltriage.readers.text import read_bytes

_LINE_START = b'{"format": '


class Journal:
    def __init__(self, path: Path, file: BinaryIO) -> None:
        self._path = path
        self._file = file
        content = read_bytes(path)
        self._drop_torn_line(content)
        self.earlier = [outcome for _, outcome in locate_outcomes(path)]
        if content.strip() and not content.removeprefix(BOM_UTF8).lstrip().startswith(b"{"):
            raise InputError(f"Cannot add to {path}: it is not JSON Lines in UTF-8. Choose another file.")

    def append(self, outcome: Outcome) -> None:
        """On disk by the time that it returns. If it fails, the file is as it was."""
        size = self._file.seek(0, os.SEEK_END)
        try:
            self._file.seek(max(size - 1, 0))
            separator = b"" if self._file.read(1) in (b"", b"\n") else b"\n"
            line = separator + outcome.to_line().encode() + b"\n"
            while line:
                line = line[self._file.write(line) :]
            os.fsync(self._file.fileno())
        except OSError as error:
            with suppress(OSError):
                self._file.truncate(size)
            raise write_failure(self._path, error) from error

    def _drop_torn_line(self, content: bytes) -> None:
        """A kill can leave the start of one of our lines. Anything else is left for the reader to name."""
        last = content[content.rfind(b"\n") + 1 :]
        if last and _LINE_START.startswith(last[: len(_LINE_START)]):
            try:
                json.loads(last)
            except (ValueError, RecursionError):
                self._file.truncate(len(content) - len(last))


@contextmanager
def open_journal(path: str | Path) -> Iterator[Journal]:
    """Only one process at a time can hold a file."""
    target = Path(path)
    try:
        file = target.open("a+b", buffering=0)
    except OSError as error:
        raise write_failure(path, error) from error
    with file:
        real = target.resolve()
        lock = FileLock(real.with_name(f".{real.name}.lock"), timeout=0)
        try:
            lock.acquire()
        except Timeout as error:
            raise InputError(f"Another run is writing to {path}.") from error
        except OSError as error:
            raise write_failure(lock.lock_file, error) from error
        try:
            yield Journal(target, file)
        finally:
            lock.release()
