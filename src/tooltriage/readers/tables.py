"""Table files: CSV, TSV, JSON and JSON Lines."""

import csv
import io
import json
import re
from itertools import islice
from pathlib import Path

from tooltriage.core.errors import InputError, one_line
from tooltriage.core.table import Table
from tooltriage.readers.text import read_json_lines, read_text

_SEPARATORS = ",\t;|"
_NUMBER_WITH_COMMA = re.compile(r"[-+]?[\d.]+,\d+")
_THOUSANDS_OR_DECIMALS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def read_table(path: str | Path) -> Table:
    suffix = Path(path).suffix.lower()
    source: object
    if suffix == ".jsonl":
        source = [record for _, record in read_json_lines(path)]
    elif suffix == ".json":
        text = read_text(path)
        try:
            source = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not valid JSON: {one_line(error)}") from error
    elif suffix in (".csv", ".tsv", ".txt"):
        source = _read_delimited(path)
    else:
        raise InputError(f"Cannot read {path} as a table. Save it as .csv, .tsv, .json or .jsonl.")
    try:
        return Table.of(source)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _read_delimited(path: str | Path) -> dict[str, object]:
    text = read_text(path)
    try:
        separator = _separator(text)
        rows = [row for row in _split(text, separator) if any(map(str.strip, row))]
    except csv.Error as error:
        raise InputError(f"{path} is not valid CSV: {error}.") from error
    if len(rows) < 2:
        raise InputError(f"{path} needs a header and at least one row.")
    if separator == ";":
        _refuse_ambiguous_numbers(path, [cell.strip() for row in rows[1:] for cell in row])
    return {"columns": rows[0], "rows": rows[1:]}


def _separator(text: str) -> str:
    """The first row has a say too, since a column's name can hold a comma."""
    lines = list(islice(filter(str.strip, io.StringIO(text)), 2))

    def fit(separator: str) -> tuple[int, int]:
        widths = [len(row) for row in csv.reader(lines, delimiter=separator)] or [0]
        return min(widths), widths[0]

    return max(_SEPARATORS, key=fit)


def _split(text: str, separator: str) -> list[list[str]]:
    try:
        return list(csv.reader(io.StringIO(text), delimiter=separator, strict=True))
    except csv.Error:
        if separator != "\t":
            raise
        return [line.split("\t") for line in text.split("\n")]  # Many TSV files have no quoting.


def _refuse_ambiguous_numbers(path: str | Path, cells: list[str]) -> None:
    """Semicolons often come with decimal commas, where 1.200 is over a thousand and 1,200 is not."""
    ambiguous = next(filter(_THOUSANDS_OR_DECIMALS.fullmatch, cells), None)
    if ambiguous and any(map(_NUMBER_WITH_COMMA.fullmatch, cells)):
        raise InputError(
            f"{path}: {ambiguous} could hold thousands or decimals. "
            "Save numbers with a decimal point and no thousands separator."
        )
