"""CSV and its relatives."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from tooltriage.core.errors import InputError
from tooltriage.readers import limits
from tooltriage.readers.grid import TOP_ROWS, Grid, filled_rows, tidy
from tooltriage.readers.options import ReadOptions

# In a tie the comma loses, since it is the one that also turns up in names and numbers.
_SEPARATORS = "\t;,|"
_NAMED = {"tab": "\t", "none": "\x1f"}
_EXCEL_HINT = re.compile(r'"?sep=([^"\n])"?[,;]*(?=\n)', re.IGNORECASE)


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
