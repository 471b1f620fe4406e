"""A file of rows, whatever its kind."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from tooltriage.core.errors import InputError
from tooltriage.readers import limits
from tooltriage.readers.grid import TOP_ROWS, Grid, filled_rows, tidy
from tooltriage.readers.limits import parsing
from tooltriage.readers.options import ReadOptions
from tooltriage.readers.text import decode, json_lines, parse_json, read_bytes
from tooltriage.readers.workbooks import Suits, read_workbook

# In a tie the comma loses, since it is the one that also turns up in names and numbers.
_SEPARATORS = "\t;,|"
_NAMED = {"tab": "\t", "none": "\x1f"}
_EXCEL_HINT = re.compile(r'"?sep=([^"\n])"?[,;]*(?=\n)', re.IGNORECASE)
_FOREIGN_SUFFIXES = (".xls", ".xlsb", ".ods", ".numbers", ".pdf", ".docx", ".html", ".xml", ".zip", ".gz")
_OLD_OR_LOCKED_OFFICE = b"\xd0\xcf\x11\xe0"
_OBJECT_PER_LINE = re.compile(r"\s*\{.*(?:\}[ \t]*\n\s*\{|\n\{)")


def read_delimited(text: str, path: str | Path, options: ReadOptions) -> Grid:
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
    hint = _EXCEL_HINT.match(text)
    text = tidy(text[hint.end() :] if hint else text)
    given = options.separator or (hint[1] if hint else "")
    separator = _NAMED.get(given, given) or _separator(text)
    try:
        rows = filled_rows(path, _split(text, separator))
    except csv.Error as error:
        if separator not in _NAMED.values():
            raise InputError(
                f"{path} is not valid CSV: {error}. Check its quotes, or give --separator."
            ) from error
        rows = filled_rows(path, _split(text, separator, quoted=False))  # Many such files have no quoting.
    return Grid(str(path), rows, separator)


def _split(text: str, separator: str, *, quoted: bool = True) -> Iterator[tuple[int, list[str]]]:
    lines = (found[0] for found in re.finditer(r".*\n|.+", text))
    reader = csv.reader(
        lines,
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    start = 1
    try:
        for cells in reader:
            yield start, list(map(str.strip, cells))
            start = reader.line_num + 1
    except csv.Error as error:
        if quoted:
            raise csv.Error(f"{error}, in the row that starts on line {start}") from error
        raise InputError(
            f"Line {start} has a cell over the limit of {limits.CELL_CHARACTERS:,} characters."
        ) from error


def _separator(text: str) -> str:
    """The one that cuts the most rows to one width. csv.Sniffer is misled by titles and decimal commas."""
    sample = text[: limits.MEGABYTE].splitlines(keepends=True)

    def agreement(separator: str) -> float:
        widths: Counter[int] = Counter()
        with suppress(csv.Error):
            rows = csv.reader(sample, delimiter=separator, skipinitialspace=True)
            widths.update(len(row) for row in islice(filter(None, rows), TOP_ROWS))
        if len(widths) > 1 and 4 * widths[1] > 3 * widths.total():
            return 0  # One column, with this character in a few of its cells.
        return max((count for width, count in widths.items() if width > 1), default=0) / (widths.total() or 1)

    best = max(_SEPARATORS, key=agreement)
    return best if agreement(best) else _NAMED["none"]


class Structured(NamedTuple):
    """What a JSON, JSON Lines or Parquet file holds."""

    value: Any
    lines: list[int] | None = None


def read_source(path: str | Path, options: ReadOptions, suits: Suits) -> Grid | Structured:
    suffix, data = Path(path).suffix.lower(), read_bytes(path)
    if suffix in _FOREIGN_SUFFIXES or data.startswith(_OLD_OR_LOCKED_OFFICE):
        raise InputError(
            f"Cannot read {path}. Save it as .csv, .tsv, .json, .jsonl, .parquet, or .xlsx with no password."
        )
    if suffix in (".xlsx", ".xlsm") or data.startswith(b"PK\x03\x04"):
        return read_workbook(data, path, options, suits)
    if suffix == ".parquet" or (data.startswith(b"PAR1") and data.endswith(b"PAR1")):
        return Structured(_parquet(data, path))
    text = _without_fence(decode(data, path, options))
    del data
    is_json = suffix not in (".csv", ".tsv") and re.match(r"\s*[\[{]", text)
    if is_json or suffix in (".json", ".jsonl", ".ndjson"):
        return _json(text, path, one_per_line=suffix != ".json")
    return read_delimited(text, path, options)


def _without_fence(text: str) -> str:
    """As copied from a chat. The first line stays, empty, so that the others keep their numbers."""
    if text.startswith("```") and text.rstrip().endswith("\n```"):
        return text[text.index("\n") :].rstrip().removesuffix("```")
    return text


def _json(text: str, path: str | Path, *, one_per_line: bool) -> Structured:
    """Either kind turns up under either name."""
    spread_out = re.match(r"\s*(?:\[|\{[ \t]*\n)", text)
    if spread_out or not (one_per_line or _OBJECT_PER_LINE.match(text)):
        return Structured(parse_json(text, f"{path} is"))
    numbered = dict(json_lines(text, path))
    return Structured(list(numbered.values()), list(numbered))


def _parquet(data: bytes, path: str | Path) -> list[dict[str, Any]]:
    with parsing("pyarrow", path, "a Parquet file"):
        from pyarrow.parquet import ParquetFile

        file = ParquetFile(io.BytesIO(data))
        shape = file.metadata
        limits.check_shape(path, shape.num_rows, shape.num_columns)
        declared = sum(shape.row_group(at).total_byte_size for at in range(shape.num_row_groups))
        limits.check_bytes(path, declared, limits.FILE_BYTES, "unpacks to")
        records, size = [], 0
        # In small batches, since one long text that is stored once can fill every row.
        for batch in file.iter_batches(batch_size=256, use_threads=False):
            size += batch.nbytes
            limits.check_bytes(path, size, limits.FILE_BYTES, "unpacks to")
            records += batch.to_pylist()
        return records
