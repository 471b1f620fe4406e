"""A file of rows, whatever its kind."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tooltriage.core.errors import InputError
from tooltriage.readers import limits
from tooltriage.readers.arrow import read_parquet
from tooltriage.readers.grid import TOP_ROWS, Grid, Row, filled_rows, tidy
from tooltriage.readers.options import ReadOptions
from tooltriage.readers.text import decode, json_lines, parse_json, read_bytes
from tooltriage.readers.workbooks import read_workbook

_Found = TypeVar("_Found")
_END_CHARACTERS = 20_000
# In a tie the comma loses, since it is the one that also turns up in names and numbers.
_SEPARATORS = "\t;,|"
_NAMED = {"tab": "\t", "none": "\x1f"}
_EXCEL_HINT = re.compile(r'"?sep=([^"\n])"?[,;]*(?=\n)', re.IGNORECASE)
_FOREIGN_SUFFIXES = (".xls", ".xlsb", ".ods", ".numbers", ".pdf", ".docx", ".html", ".xml", ".zip", ".gz")
_OLD_OR_LOCKED_OFFICE = b"\xd0\xcf\x11\xe0"
_OBJECT_PER_LINE = re.compile(r"\s*\{.*(?:\}[ \t]*\n\s*\{|\n\{)")


def _delimited(text: str, path: str, options: ReadOptions, ends_only: bool) -> Grid:
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
    hint = _EXCEL_HINT.match(text)
    text = tidy(text[hint.end() :] if hint else text)
    given = options.separator or (hint[1] if hint else "")
    separator = _NAMED.get(given, given) or _separator(text)
    if ends_only and len(text) > 10 * _END_CHARACTERS and find_spec("pyarrow"):
        first = 4 * TOP_ROWS + min(options.header_row or 0, limits.ROWS)
        one = max(found.end() for found in islice(re.finditer(r".*\n?", text), first - 1))
        two = max(text.rfind("\n", 0, -_END_CHARACTERS) + 1, one)
        head, middle, tail = text[:one], text[one:two], text[two:]
        # Not if a cut is inside quotes, or a quote follows a space, which Arrow would keep.
        is_cut = '"' in text and (
            any(each.count('"') % 2 for each in (head, middle, tail)) or f'{separator} "' in middle
        )
        if middle and not is_cut and len(ends := split_rows(path, separator, 1, head)) > TOP_ROWS:
            ends += split_rows(path, separator, first + middle.count("\n"), tail)
            return Grid(path, ends, separator, middle=(first, middle))
    return Grid(path, split_rows(path, separator, 1, text), separator)


def split_rows(path: str, separator: str, first: int, text: str) -> list[Row]:
    start = first

    def split(quoting: Any) -> Iterator[tuple[int, list[str]]]:
        nonlocal start
        lines, start = (found[0] for found in re.finditer(r".*\n|.+", text)), first
        reader = csv.reader(lines, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)
        for cells in reader:
            yield start, list(map(str.strip, cells))
            start = reader.line_num + first

    for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_NONE):
        try:
            return filled_rows(path, split(quoting))
        except csv.Error as error:
            problem = f"{path} is not valid CSV: {error}, in the row that starts on line {start}"
            if separator not in _NAMED.values():  # Many files with tabs have no quoting.
                break
    raise InputError(f"{problem}. Check its quotes, or give --separator.")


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


def read_sources(
    path: str | Path, options: ReadOptions, suits: Callable[[list[Row]], bool], *, ends_only: bool = False
) -> dict[str, Grid | Structured]:
    """A file's content, or each sheet whose first rows suit. With `ends_only`, a grid may have a middle."""
    suffix, data = Path(path).suffix.lower(), read_bytes(path)
    if suffix in _FOREIGN_SUFFIXES or data.startswith(_OLD_OR_LOCKED_OFFICE):
        kinds = ".csv, .tsv, .json, .jsonl, .parquet, or .xlsx with no password"
        raise InputError(f"Cannot read {path}. Save it as {kinds}.")
    if suffix in (".xlsx", ".xlsm") or data.startswith(b"PK\x03\x04"):
        sheets = read_workbook(data, path, options.sheet)
        filled = [name for name, grid in sheets.items() if grid.rows]
        likely = (
            [name for name in filled if suits(sheets[name].rows[: 2 * TOP_ROWS])] or filled or [*sheets][:1]
        )
        if len(likely) < len(filled):
            read = ", ".join(map(repr, likely))
            warnings.warn(
                f"{path}: read the sheet {read} of {len(sheets)}. --sheet picks another.", stacklevel=2
            )
        return {name: sheets[name] for name in likely}
    if suffix == ".parquet" or (data.startswith(b"PAR1") and data.endswith(b"PAR1")):
        return {"": Structured(read_parquet(data, path))}
    text = _without_fence(decode(data, path, options))
    del data
    is_json = suffix not in (".csv", ".tsv") and re.match(r"\s*[\[{]", text)
    if is_json or suffix in (".json", ".jsonl", ".ndjson"):
        return {"": json_source(text, path, one_per_line=suffix != ".json")}
    return {"": _delimited(text, str(path), options, ends_only)}


def only_one(found: dict[str, _Found], path: str | Path) -> _Found:
    if len(found) != 1:
        raise InputError(f"{path} has several tables: {', '.join(map(repr, found))}. Pick one with --sheet.")
    return next(iter(found.values()))


def is_database(path: str | Path) -> bool:
    with suppress(OSError):
        if Path(path).is_file():  # To look into a pipe would take from it.
            with Path(path).open("rb") as file:
                return file.read(16) == b"SQLite format 3\0"
    return False


def _without_fence(text: str) -> str:
    """As copied from a chat. The first line stays, empty, so that the others keep their numbers."""
    if text.startswith("```") and text.rstrip().endswith("\n```"):
        return text[text.index("\n") :].rstrip().removesuffix("```")
    return text


def json_source(text: str, path: str | Path, *, one_per_line: bool) -> Structured:
    """Either kind turns up under either name."""
    spread_out = re.match(r"\s*(?:\[|\{[ \t]*\n)", text)
    if spread_out or not (one_per_line or _OBJECT_PER_LINE.match(text)):
        return Structured(parse_json(text, f"{path} is"))
    numbered = dict(json_lines(text, path))
    return Structured(list(numbered.values()), list(numbered))
