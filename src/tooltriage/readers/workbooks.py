"""Excel workbooks. openpyxl is slower than calamine, but it shows formulas and number formats."""

import datetime
import io
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from tooltriage.core.errors import InputError
from tooltriage.readers import limits
from tooltriage.readers.grid import TOP_ROWS, Grid, Row, Uncalculated, filled_rows, tidy
from tooltriage.readers.libraries import parsing
from tooltriage.readers.options import ReadOptions

Suits = Callable[[list[Row]], bool]
"""Whether a sheet that starts with these rows holds what the caller wants."""


class Percent(float):
    """The number that a cell shows before its percent sign, as a CSV export would have it."""

    def __str__(self) -> str:
        return f"{float(self):.15g}%"


def read_workbook(data: bytes, path: str | Path, options: ReadOptions, suits: Suits) -> Grid:
    with parsing("openpyxl", path, "an .xlsx workbook"):
        from openpyxl import load_workbook

        limits.check_archive(path, data, limits.FILE_BYTES)
        book = load_workbook(io.BytesIO(data), read_only=True, keep_links=False)
        sheet = _chosen(book.worksheets, path, options.sheet, suits)
        rows = filled_rows(path, _cells(sheet, path))
        if any(isinstance(cell, Uncalculated) for row in rows for cell in row.cells):
            saved = load_workbook(io.BytesIO(data), read_only=True, keep_links=False, data_only=True)
            rows = filled_rows(path, _cells(saved[sheet.title], path, {row.number: row for row in rows}))
    grid = Grid(str(path), rows)
    if options.sheet is None and len(book.worksheets) > 1:
        grid.tell(f"read the sheet {sheet.title!r} of {len(book.worksheets)}. --sheet picks another.")
    return grid


def _chosen(sheets: list[Any], path: str | Path, wanted: str | None, suits: Suits) -> Any:
    if wanted is not None:
        named = [sheet for sheet in sheets if sheet.title.strip().casefold() == wanted.strip().casefold()]
        if not named:
            raise InputError(f"{path} has no sheet {wanted!r}. Give --sheet one of {_titles(sheets)}.")
        return named[0]
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
    tops = {sheet: filled_rows(path, islice(_cells(sheet, path), 2 * TOP_ROWS)) for sheet in visible}
    filled = [sheet for sheet in visible if tops[sheet]]
    likely = [sheet for sheet in filled if suits(tops[sheet])] or filled or visible[:1]
    if len(likely) > 1:
        raise InputError(f"{path} has several sheets: {_titles(likely)}. Pick one with --sheet.")
    return likely[0]


def _titles(sheets: list[Any]) -> str:
    return ", ".join(repr(sheet.title) for sheet in sheets)


def _cells(
    sheet: Any, path: str | Path, formulas: dict[int, Row] | None = None
) -> Iterator[tuple[int, list[Any]]]:
    """`formulas` holds the rows of an earlier reading, with each formula marked."""
    sheet.reset_dimensions()  # Many programs write wrong ones.
    seen = 0
    for number, row in enumerate(sheet.iter_rows(), start=1):
        # Blank rows and cells count too, as they cost as much to pass over.
        seen += len(row)
        limits.check_shape(path, number, seen // number)
        cells = [_value(cell) for cell in row]
        for at, earlier in enumerate(formulas[number].cells if formulas and number in formulas else ()):
            # A formula that gave an empty text has the type "str".
            if isinstance(earlier, Uncalculated) and row[at].value is None and row[at].data_type == "n":
                cells[at] = earlier
        yield number, cells


def _value(cell: Any) -> Any:
    value = cell.value
    if value is None:
        return ""
    if cell.data_type == "f":
        return Uncalculated(f"cell {cell.coordinate}")
    if isinstance(value, str):
        return tidy(value).strip()
    if isinstance(value, datetime.datetime):
        return value.isoformat(sep=" ") if value.time() != datetime.time() else value.date()
    if type(value) not in (int, float):
        return value
    shown = cell.number_format
    if "%" in shown and "%" in re.sub(r'"[^"]*"|\\.', "", shown):
        return Percent(f"{value * 100:.15g}")
    if isinstance(value, int) and shown.startswith("00") and not shown.strip("0"):
        return str(value).zfill(len(shown))
    return value
