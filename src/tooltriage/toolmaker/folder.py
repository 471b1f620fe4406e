"""A toolbox on disk. Writers hold a lock, and every file is replaced in one step."""

import json
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from tooltriage.core.errors import InputError, one_line
from tooltriage.core.files import SCRATCH_FILES, check_format, digest, write_atomically, write_failure
from tooltriage.core.outcomes import first_problem
from tooltriage.core.question import Question
from tooltriage.core.table import Data
from tooltriage.readers.text import parse_json, read_text
from tooltriage.toolmaker.records import TOOL_FORMAT, Case, MadeTool, Record

Stored = TypeVar("Stored", bound=BaseModel)

_ARCHIVE = "archive"


class Folder:
    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_dir():
            raise InputError(f"The toolbox {path} is not a folder.")
        self.path = path
        self._lock = FileLock(path / ".lock")
        self._threads = threading.RLock()
        self._parsed: dict[Path, tuple[tuple[int, int, int], Record]] = {}

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold this around a read, change and write. It can be nested."""
        with self._threads:
            try:
                self.path.mkdir(parents=True, exist_ok=True)
                self._lock.acquire()
            except OSError as error:
                raise write_failure(f"to the toolbox {self.path}", error) from error
            try:
                yield
            finally:
                self._lock.release()

    def prepare(self) -> None:
        """Start a toolbox, or remove what a killed writer left half written."""
        with self.writing():
            if not (self.names() or (self.path / ".gitignore").exists()):
                _write(self.path / ".gitignore", ".lock\nusage/\nwaiting/\n")
            with suppress(OSError):
                for scratch in self.path.rglob(SCRATCH_FILES):
                    scratch.unlink()

    def names(self, *, archived: bool = False) -> list[str]:
        """A record without a source, or a source without a record, is not a tool."""
        records = self._place(archived).glob("*.json")
        return sorted(path.stem for path in records if path.with_suffix(".py").is_file())

    def tools(self, *, archived: bool = False) -> list[MadeTool]:
        """A damaged tool is left out, with a warning. One from a newer version is refused."""
        found = []
        for name in self.names(archived=archived):
            try:
                found.append(self.tool(name, archived=archived))
            except _DamagedError as error:
                warnings.warn(f"Left out the tool {name}. {error}", stacklevel=2)
        return found

    def tool(self, name: str, *, archived: bool = False) -> MadeTool:
        path = self._place(archived) / f"{name}.json"
        if not name.isidentifier() or not path.is_file():
            raise _DamagedError(f"There is no tool named {name!r} in {path.parent}.")
        record = self._record(path)
        if record.name != name:
            raise _DamagedError(f"{path} describes a tool named {record.name!r}.")
        return MadeTool(record, _text(path.with_suffix(".py")))

    def unused_name(self, name: str) -> str:
        """No file is overwritten, not even one that the user put here."""
        places = [self.path, self.path / _ARCHIVE]
        names = (name if copy == 1 else f"{name}_{copy}" for copy in range(1, 10**6))
        return next(each for each in names if not any(any(at.glob(f"{each}.*")) for at in places))

    def add(self, tool: MadeTool, *, archived: bool = False) -> None:
        """The record comes last, since it is what makes the tool exist."""
        source = self._place(archived) / f"{tool.name}.py"
        with self.writing():
            try:
                _write(source, tool.source)
                self.save(source.with_suffix(".json"), tool.record)
            finally:
                if not source.with_suffix(".json").exists():  # Or the name would stay taken.
                    source.unlink(missing_ok=True)

    def update(self, tool: MadeTool) -> None:
        self.save(f"{tool.name}.json", tool.with_record(format=TOOL_FORMAT).record)

    def move(self, name: str, *, to_archive: bool) -> None:
        """Copied first and then removed, so that a kill leaves the tool in one place or in both."""
        with self.writing():
            self.add(self.tool(name, archived=not to_archive), archived=to_archive)
            self.delete(name, archived=not to_archive)

    def delete(self, name: str, *, archived: bool = False) -> None:
        for suffix in (".json", ".py"):
            (self._place(archived) / f"{name}{suffix}").unlink()

    def save(self, path: str | Path, stored: BaseModel) -> None:
        with self.writing():
            _write(self.path / path, json.dumps(stored.model_dump(), indent=1) + "\n")

    def load(self, path: str | Path, kind: type[Stored]) -> Stored:
        """For counts and other files that start empty, and do so again if they are damaged."""
        try:
            return _parse(self.path / path, kind) if (self.path / path).is_file() else kind()
        except _DamagedError as error:
            warnings.warn(f"Starting a damaged file afresh. {error}", stacklevel=2)
            return kind()

    def keep_table(self, table: Data | None) -> str | None:
        """Cases name their tables, so that a table is stored once and read only to verify."""
        if table is None:
            return None
        text = json.dumps(table.to_dict())
        path = self.path / "tables" / f"{digest(text)[:16]}.json"
        if not path.exists():
            with self.writing():
                _write(path, text + "\n")
        return path.stem

    def question_of(self, case: Case) -> Question:
        table = case.table and _json(self.path / "tables" / f"{case.table}.json")
        return Question.of(case.question, case.choices, table)

    def _place(self, archived: bool) -> Path:
        return (self.path / _ARCHIVE if archived else self.path).absolute()

    def _record(self, path: Path) -> Record:
        try:
            status = path.stat()
        except OSError as error:
            raise _DamagedError(f"Cannot read {path}: {error.strerror}.") from error
        version = (status.st_ino, status.st_mtime_ns, status.st_size)
        if path not in self._parsed or self._parsed[path][0] != version:
            self._parsed[path] = version, _parse(path, Record)
        return self._parsed[path][1]


class _DamagedError(InputError):
    pass


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise write_failure(path, error) from error
    write_atomically(path, text)


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise _DamagedError(f"Cannot read {path}: {one_line(error)}") from error


def _json(path: Path) -> object:
    try:
        return parse_json(read_text(path), f"{path} is")
    except InputError as error:
        raise _DamagedError(str(error)) from error


def _parse(path: Path, kind: type[Stored]) -> Stored:
    data = _json(path)
    if isinstance(data, dict) and isinstance(found := data.get("format"), int) and found > TOOL_FORMAT:
        check_format(found, TOOL_FORMAT, str(path))
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        raise _DamagedError(f"{path}: {first_problem(error)}") from error
