"""The cells of a CSV file or a sheet, before anything is known about them."""

import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from tooltriage.core.errors import InputError
from tooltriage.readers import limits

TOP_ROWS = 50
"""A header is sought in this many rows."""


class Row(NamedTuple):
    number: int
    """As an editor or a spreadsheet shows it."""
    cells: Sequence[Any]
    """An empty cell is "", and the last cell is filled."""
    written: int = 0
    """How many cells there were, with the empty ones at the end."""

    @property
    def filled(self) -> list[Any]:
        return [cell for cell in self.cells if cell != ""]

    def padded(self, width: int) -> list[Any]:
        return [*self.cells, *[""] * (width - len(self.cells))]


@dataclass(frozen=True)
class Grid:
    name: str
    rows: list[Row]
    """Without the blank ones."""
    separator: str | None = None
    spans: dict[int, dict[int, int]] = field(default_factory=dict)
    """By row number, each cell that a merged cell to its left covers, and the place of that one."""
    summaries: set[int] = field(default_factory=set)
    """The numbers of rows whose formulas only sum up their own columns."""
    middle: tuple[int, str] | None = None
    """Of a long file, the lines that are not in `rows`, after the number of the first."""

    def place(self, row: Row) -> str:
        return f"{'line' if self.separator else 'row'} {row.number}"

    def tell(self, message: str) -> None:
        warnings.warn(f"{self.name}: {message}", stacklevel=2)

    def index_of(self, number: int) -> int:
        for index, row in enumerate(self.rows):
            if row.number == number:
                return index
        raise InputError(f"{self.name}: --header-row is {number}, but nothing starts there.")

    def tell_skipped(self, header: int) -> None:
        if header:
            took = f"took {self.place(self.rows[header])} as the header"
            self.tell(f"{took}, and skipped {header} row(s) above it. --header-row picks another.")

    def too_wide(self, row: Row, width: int) -> InputError:
        return InputError(
            f"{self.name}, {self.place(row)} has {len(row.cells)} cells, for {width} columns. "
            "Put quotes around cells that hold the separator, or give --separator or --header-row."
        )


@dataclass(frozen=True)
class Uncalculated:
    """A formula that was saved without its value. It is an error only if the cell is needed."""

    cell: str

    def __str__(self) -> str:
        raise InputError(f"The formula in cell {self.cell} has no saved value. Save it from a spreadsheet.")


def filled_rows(path: str | Path, numbered: Iterable[tuple[int, list[Any]]]) -> list[Row]:
    """Stops reading as soon as a limit is passed."""
    rows: list[Row] = []
    width = 0
    for number, cells in numbered:
        written = len(cells)
        while cells and cells[-1] == "":
            cells.pop()
        if cells:
            rows.append(Row(number, tuple(cells), written))
            if len(cells) > width or len(rows) % 1000 == 0:
                width = max(width, len(cells))
                limits.check_shape(path, len(rows) - 1, width)
    limits.check_shape(path, len(rows) - 1, width)
    return rows


def tidy(text: str) -> str:
    """Without differences that nobody can see, but that would make a program's comparison fail."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\0", "")
