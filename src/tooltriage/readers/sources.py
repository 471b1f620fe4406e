"""A file of rows, whatever its kind."""

import io
import re
from pathlib import Path
from typing import Any, NamedTuple

from tooltriage.core.errors import InputError
from tooltriage.readers import limits
from tooltriage.readers.delimited import read_delimited
from tooltriage.readers.encodings import decode
from tooltriage.readers.grid import Grid
from tooltriage.readers.libraries import parsing
from tooltriage.readers.options import ReadOptions
from tooltriage.readers.text import json_lines, parse_json, read_bytes
from tooltriage.readers.workbooks import Suits, read_workbook

_FOREIGN_SUFFIXES = (".xls", ".xlsb", ".ods", ".numbers", ".pdf", ".docx", ".html", ".xml", ".zip", ".gz")
_OLD_OR_LOCKED_OFFICE = b"\xd0\xcf\x11\xe0"
_OBJECT_PER_LINE = re.compile(r"\s*\{.*(?:\}[ \t]*\n\s*\{|\n\{)")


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
