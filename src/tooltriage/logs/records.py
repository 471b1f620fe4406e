"""The records of a log file, one at a time, however large the file is."""

import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

from tooltriage.core.errors import InputError, one_line
from tooltriage.readers import limits
from tooltriage.wire.codec import Json

LONGEST_RECORD = 32 * limits.MEGABYTE
_BLOCK = 2**18
_SUFFIXES = ("jsonl", "ndjson", "json", "log", "gz", "csv", "parquet")
_LOG_NAME = re.compile(rf"\.(?:{'|'.join(_SUFFIXES)})(?![a-z])", re.IGNORECASE)
_BETWEEN_RECORDS = re.compile(r"(?:[\s,\]\ufeff\0]|\[(?=\s*(?:[{\]]|\Z)))*+")
_INDENTED = re.compile(r"\{\s*?\n")

Skip = Callable[[str, str], None]
"""Takes a place in a file, and what is wrong there."""


def log_files(paths: Iterable[Path]) -> list[Path]:
    """A folder stands for the logs in it, at any depth. Rotation adds a number or a date to a name."""
    files = []
    for path in paths:
        inside = sorted(each for each in path.rglob("*") if _LOG_NAME.search(each.name))
        if path.is_dir() and not inside:
            raise InputError(f"{path} holds no file that ends in .{', .'.join(_SUFFIXES)}.")
        files += [each for each in inside if each.is_file()] or [path]
    return files


def read_records(path: Path, skip: Skip) -> Iterator[tuple[str, Json]]:
    """Each after the words that place it."""
    try:
        with path.open("rb") as file:
            if file.peek(4).startswith(b"PAR1"):
                yield from _parquet_rows(path)
                return
            data: Any = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
            with io.TextIOWrapper(data, json.detect_encoding(data.peek(4)[:4]), "replace") as text:
                is_table = path.name.lower().removesuffix(".gz").endswith(".csv")
                yield from _csv_rows(text, path, skip) if is_table else _json_objects(text, path, skip)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        skip(str(path), "the rest of the archive is damaged or cut off")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def _json_objects(file: TextIO, path: Path, skip: Skip) -> Iterator[tuple[str, Json]]:
    """One a line, indented, or in a list. Not ijson, which cannot go on after a bad record."""
    decode = json.JSONDecoder().raw_decode
    text, at, line = "", 0, 1
    damage: Exception | None = None

    def move(to: int) -> None:
        nonlocal at, line
        at, line = to, line + text.count("\n", at, to)

    def read_on() -> bool:
        nonlocal text, at, damage
        kept = min(at, 64)  # A record's indent.
        blocks = [text[at - kept :]]
        wanted = max(_BLOCK, len(blocks[0]))
        try:  # By lines, since a larger read loses all that it had when an archive breaks off.
            while wanted > 0 and not damage and (block := file.readline(_BLOCK)):
                blocks.append(block)
                wanted -= len(block)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            damage = error
        text, at = "".join(blocks), kept
        return len(blocks) > 1

    while True:
        move(_BETWEEN_RECORDS.match(text, at).end())  # type: ignore[union-attr]
        if at == len(text):
            if read_on():
                continue
            if damage:
                raise damage
            return
        try:
            if text[at] != "{":
                raise ValueError("it does not start with {")
            record, end = decode(text, at)
        except (ValueError, RecursionError) as error:
            is_cut = isinstance(error, json.JSONDecodeError) and text.find("\n", error.pos) < 0
            is_too_long = is_cut and len(text) - at > LONGEST_RECORD
            if is_cut and not is_too_long and read_on():
                continue
            problem = f"not a JSON object ({one_line(getattr(error, 'msg', error), 60).removesuffix(' at')})"
            too_long = f"a record over the limit of {LONGEST_RECORD // limits.MEGABYTE} MB"
            skip(f"{path}, line {line}", too_long if is_too_long else problem)
            indent = text[text.rfind("\n", 0, at) + 1 : at]
            start = f"\n{indent}{{" if _INDENTED.match(text, at) and not indent.strip() else "\n"
            while (found := text.find(start, at)) < 0:
                move(max(at, len(text) - len(start)))
                if not read_on():
                    break
            move(len(text) if found < 0 else found)
        else:
            yield f"{path}, line {line}", record
            move(end)


def _csv_rows(file: TextIO, path: Path, skip: Skip) -> Iterator[tuple[str, Json]]:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_RECORD))
    header = file.readline(_BLOCK)
    separator = max(",;\t", key=header.count)
    rows = csv.DictReader(file, next(csv.reader([header], delimiter=separator), []), delimiter=separator)
    try:
        for number, row in enumerate(rows, start=2):
            yield f"{path}, row {number}", {name: cell for name, cell in row.items() if name}
    except csv.Error as error:
        skip(f"{path}, from line {rows.line_num + 1} on", one_line(error))


def _parquet_rows(path: Path) -> Iterator[tuple[str, Json]]:
    with limits.parsing("pyarrow", path, "Parquet"):
        from pyarrow.parquet import ParquetFile

        batches = ParquetFile(path, buffer_size=limits.MEGABYTE).iter_batches(batch_size=64)
        rows = (row for batch in batches for row in batch.to_pylist(maps_as_pydicts="lossy"))
        yield from ((f"{path}, row {number}", row) for number, row in enumerate(rows, start=1))
