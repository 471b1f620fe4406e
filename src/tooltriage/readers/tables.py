"""Table files: CSV, TSV, JSON and JSON Lines."""

import csv
import io
import json
from pathlib import Path

from tooltriage.core.errors import InputError, one_line
from tooltriage.core.table import Table
from tooltriage.readers.text import read_json_lines, read_text

_SEPARATORS = ",\t;|"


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
    header = next((line for line in io.StringIO(text) if line.strip()), "")
    try:
        separator = max(_SEPARATORS, key=lambda each: len(next(csv.reader([header], delimiter=each), [])))
        reader = csv.reader(io.StringIO(text), delimiter=separator, strict=separator != "\t")
        rows = [row for row in reader if any(map(str.strip, row))]
    except csv.Error as error:
        raise InputError(f"{path} is not valid CSV: {error}.") from error
    if len(rows) < 2:
        raise InputError(f"{path} needs a header and at least one row.")
    return {"columns": rows[0], "rows": rows[1:]}
