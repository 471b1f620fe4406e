"""Files to bytes and text, and text to JSON."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tooltriage.core.errors import InputError, one_line
from tooltriage.readers import limits
from tooltriage.readers.encodings import decode

_LIST_OF_OBJECTS = re.compile(r"\s*\[\s*\{")


def read_bytes(path: str | Path, limit: int = limits.FILE_BYTES) -> bytes:
    data = bytearray()
    try:
        limits.check_bytes(path, Path(path).stat().st_size, limit)
        with Path(path).open("rb") as file:
            while block := file.read(limits.MEGABYTE):  # A pipe has no size to check beforehand.
                data += block
                limits.check_bytes(path, len(data), limit)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    return bytes(data)


def read_text(path: str | Path) -> str:
    """A file's text with plain newlines."""
    return decode(read_bytes(path), path)


def read_json_lines(path: str | Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object in a JSON Lines file, with its line number."""
    return json_lines(read_text(path), path)


def read_json_records(path: str | Path) -> Iterator[tuple[str, int, dict[str, Any]]]:
    """Each object in a JSON Lines file or a JSON list, after the words that place it, and its number."""
    text = read_text(path)
    if not _LIST_OF_OBJECTS.match(text):
        yield from ((f"{path}, line {number}", number, record) for number, record in json_lines(text, path))
        return
    for number, record in enumerate(parse_json(text, f"{path} is"), start=1):
        if not isinstance(record, dict):
            raise InputError(f"{path}, item {number}: expected a JSON object.")
        yield f"{path}, item {number}", number, record


def json_lines(text: str, path: str | Path) -> Iterator[tuple[int, dict[str, Any]]]:
    # Not splitlines(): it also breaks at separators that JSON allows inside a string.
    for number, line in enumerate(text.split("\n"), start=1):
        if not line.strip():
            continue
        record = None if line.strip() in ("[", "{") else parse_json(line, f"{path}, line {number}:")
        if not isinstance(record, dict):
            raise InputError(f"{path}, line {number}: expected one JSON object on each line.")
        yield number, record


def parse_json(text: str, where: str) -> Any:
    try:
        value = json.loads(text)
        if text.count("[") + text.count("{") > limits.NESTING:
            limits.check_nesting(value)
    except RecursionError as error:
        raise InputError(
            f"{where} not valid JSON (too deeply nested: the limit is {limits.NESTING})."
        ) from error
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text else ""
        raise InputError(f"{where} not valid JSON ({error.msg}; {line}column {error.colno}).") from error
    except ValueError as error:
        raise InputError(f"{where} not valid JSON ({one_line(error, 70)}).") from error
    return value
