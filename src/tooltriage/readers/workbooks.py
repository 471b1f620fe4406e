"""Excel workbooks. calamine reads 7% as 0.07, 00123 as 123, and a formula with no saved value as empty."""

import datetime
import io
import re
import zipfile
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from tooltriage.core.errors import InputError
from tooltriage.readers import limits
from tooltriage.readers.grid import TOP_ROWS, Grid, Row, Uncalculated, filled_rows, tidy
from tooltriage.readers.limits import parsing
from tooltriage.readers.options import ReadOptions

_ESCAPES = re.compile(r"(?:_x[0-9A-Fa-f]{4}_)+")  # As Excel writes a carriage return: _x000D_.

Suits = Callable[[list[Row]], bool]
"""Whether a sheet that starts with these rows holds what the caller wants."""


class Percent(float):
    """The number that a cell shows before its percent sign, as a CSV export would have it."""

    def __str__(self) -> str:
        return f"{float(self):.15g}%"


def read_workbook(data: bytes, path: str | Path, options: ReadOptions, suits: Suits) -> Grid:
    with parsing("openpyxl", path, "an .xlsx workbook"):
        limits.check_archive(path, data, limits.FILE_BYTES)
        book = _open(data, saved_values=False)
        sheet = _chosen(book.worksheets, path, options.sheet, suits)
        rows = filled_rows(path, _cells(sheet, path))
        if any(isinstance(cell, Uncalculated) for row in rows for cell in row.cells):
            saved = _open(data, saved_values=True)[sheet.title]
            rows = filled_rows(path, _cells(saved, path, {row.number: row for row in rows}))
    grid = Grid(str(path), rows)
    if options.sheet is None and len(book.worksheets) > 1:
        grid.tell(f"read the sheet {sheet.title!r} of {len(book.worksheets)}. --sheet picks another.")
    return grid


def _open(data: bytes, *, saved_values: bool) -> Any:
    """openpyxl refuses a workbook over a fill, a font or a property that Excel takes, so it is shown none."""
    from openpyxl.reader.excel import ExcelReader

    reader = ExcelReader(io.BytesIO(data), read_only=True, keep_links=False, data_only=saved_values)
    reader.archive = _OnlyNumberFormats(io.BytesIO(data))
    reader.valid_files = [name for name in reader.valid_files if not name.startswith("docProps/")]
    reader.read()
    return reader.wb


class _OnlyNumberFormats(zipfile.ZipFile):
    def read(self, name: str | zipfile.ZipInfo, pwd: bytes | None = None) -> bytes:
        if name != "xl/styles.xml":
            return super().read(name, pwd)
        styles = ElementTree.fromstring(super().read(name, pwd))
        styles[:] = [*styles.iterfind("{*}numFmts"), *styles.iterfind("{*}cellXfs")]
        for style in styles.iterfind("*/{*}xf"):
            style.attrib, style[:] = {"numFmtId": style.get("numFmtId", "0")}, []
        return bytes(ElementTree.tostring(styles))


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
        return tidy(_ESCAPES.sub(_unescaped, value)).replace("\r\n", "\n").strip()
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


def _unescaped(found: re.Match[str]) -> str:
    return bytes.fromhex(re.sub("[_x]", "", found[0])).decode("utf-16-be", "replace")
