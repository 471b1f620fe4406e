"""Bytes to text, and text to JSON Lines records."""

import codecs
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tooltriage.core.errors import InputError


def read_text(path: str | Path) -> str:
    """A file's text with plain newlines: UTF-8, or UTF-16 if it starts with that byte-order mark."""
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text. Save the file as UTF-8.") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_json_lines(path: str | Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object in a JSON Lines file, with its line number."""
    # Not splitlines(): it also breaks at separators that JSON allows inside a string.
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = error.msg if isinstance(error, json.JSONDecodeError) else "too large or too deeply nested"
            raise InputError(f"{path}, line {number}: not valid JSON ({cause}).") from error
        if not isinstance(record, dict):
            raise InputError(f"{path}, line {number}: expected one JSON object on each line.")
        yield number, record
