"""Excel workbooks. calamine reads 7% as 0.07, 00123 as 123, and a formula with no saved value as empty."""

import datetime
import functools
import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from tooltriage.core.errors import InputError
from tooltriage.core.units import CURRENCY_SIGNS, UNITS
from tooltriage.readers import limits
from tooltriage.readers.amounts import Amount, is_amount, is_name
from tooltriage.readers.grid import Grid, Uncalculated, filled_rows, tidy

_ESCAPES = re.compile(r"(?:_x[0-9A-Fa-f]{4}_)+")  # As Excel writes a carriage return: _x000D_.
# In a number format: [$€-407], "kg", \k\r or a bare sign. Other brackets, and padding, show nothing.
_LITERAL = re.compile(rf'\[\$([^-\]]*)|\[.*?\]|[_*].|"([^"]*)"|\\(.)|([{CURRENCY_SIGNS}])')
_SHARED_SIGN = re.compile(r"\[\$(\$|kr\.?|¥)-(?!0?409|en-US)([\w-]+)\]")  # Canada's dollar is [$$-1009].
_PADDED = re.compile(r'(?=.*00)(?:"[^"0%]*"|\\[^0%]|[-0 ])*0')  # 00000, 000-00-0000 or "INV-"0000.
_SCALED = re.compile(r"[0#],(?![0#])")  # Shown in thousands or millions, so that its K or M is no unit.
# SUM(B2:B9), AVERAGE(B2:B9), B5+B9 or SUBTOTAL(109,Sales[Units]), with the cell's own column as @.
_SUMMARY = re.compile(r"[A-Z]+\((?:\d+,)?@(?:[:,]@)+\)|@(?:\+@)+|SUBTOTAL\(\d+,\w*\[[^@]+\]\)")


def read_workbook(data: bytes, path: str | Path, wanted: str | None) -> dict[str, Grid]:
    """The wanted sheet, or all that are visible."""
    with limits.parsing("openpyxl", path, "an .xlsx workbook"):
        from openpyxl.reader.excel import ExcelReader

        limits.check_archive(path, data, limits.FILE_BYTES)
        reader = ExcelReader(io.BytesIO(data), read_only=True, keep_links=False)
        # openpyxl refuses a workbook over a fill, a font or a property that Excel takes, so it is shown none.
        reader.archive = _OnlyNumberFormats(io.BytesIO(data))
        reader.valid_files = [name for name in reader.valid_files if not name.startswith("docProps/")]
        reader.read()
        sheets = {sheet.title: sheet for sheet in reader.wb.worksheets}
        visible = [title for title, sheet in sheets.items() if sheet.sheet_state == "visible"]
        titles = chosen(list(sheets), wanted, path) if wanted else visible or sheets
        where = "{}, sheet {!r}" if len(titles) > 1 else "{}"
        return {title: _grid(sheets[title], where.format(path, title)) for title in titles}


def chosen(names: list[str], wanted: str, path: str | Path) -> list[str]:
    if not (named := [name for name in names if name.strip().casefold() == wanted.strip().casefold()]):
        raise InputError(
            f"{path} has no sheet {wanted!r}. Give --sheet one of {', '.join(map(repr, names))}."
        )
    return named[:1]


class _OnlyNumberFormats(zipfile.ZipFile):
    def read(self, name: str | zipfile.ZipInfo, pwd: bytes | None = None) -> bytes:
        if name != "xl/styles.xml":
            return super().read(name, pwd)
        styles = ElementTree.fromstring(super().read(name, pwd))
        styles[:] = [*styles.iterfind("{*}numFmts"), *styles.iterfind("{*}cellXfs")]
        for style in styles.iterfind("*/{*}xf"):
            style.attrib, style[:] = {"numFmtId": style.get("numFmtId", "0")}, []
        return bytes(ElementTree.tostring(styles))


def _grid(sheet: Any, name: str) -> Grid:
    """Through openpyxl's parser, since its quick mode hides merged cells, and formulas beside values."""
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet._reader import WorkSheetParser

    book, lines, seen = sheet.parent, {}, 0
    summaries, records = set(), set()
    formats = book.epoch, book._date_formats, book._timedelta_formats
    parser = WorkSheetParser(sheet._get_source(), sheet._shared_strings, True, *formats)
    shown = functools.cache(lambda style: ReadOnlyCell(sheet, 1, 1, None, style_id=style).number_format)

    def parse_cell(element: Any) -> tuple[int, Any]:
        cell = WorkSheetParser.parse_cell(parser, element)
        if (formula := element.findtext("{*}f")) is not None:
            own = rf"(?<!\w)\$?{get_column_letter(cell['column'])}\$?\d+"
            if _SUMMARY.fullmatch(re.sub(own, "@", formula)):
                summaries.add(cell["row"])
            if cell["value"] is None and cell["data_type"] == "n":  # An empty text has the type "str".
                return cell["column"] - 1, Uncalculated(element.get("r", "?"))
        elif cell["value"] is not None and cell["data_type"] in "nd":  # A typed number or date.
            records.add(cell["row"])
        return cell["column"] - 1, _value(cell["value"], shown(cell["style_id"] or 0))

    parser.parse_cell = parse_cell
    for number, pairs in parser.parse():
        cells = dict(pairs)
        lines[number] = [cells.get(at, "") for at in range(max(cells, default=-1) + 1)]
        seen += len(lines[number])  # Blank cells count too, as they cost as much to pass over.
        limits.check_shape(name, number, seen // max(number, 1))
    merged = [each.bounds for each in parser.merged_cells.mergeCell] if parser.merged_cells else []
    spans: dict[int, dict[int, int]] = {}
    for number, first, last in _fill_down(lines, merged):
        spans.setdefault(number, {}).update(dict.fromkeys(range(first + 1, last), first))
    return Grid(name, filled_rows(name, sorted(lines.items())), spans=spans, summaries=summaries - records)


def _fill_down(lines: dict[int, list[Any]], merged: list[Any]) -> Iterator[tuple[int, int, int]]:
    """A merged label holds for each row, and an amount counts once."""
    end = max(lines, default=0)
    has_amounts = functools.cache(
        lambda at: not all(is_name(each) for row in lines.values() for each in row[at : at + 1])
    )
    for left, top, right, bottom in sorted(merged):
        above, at = lines.get(top, []), left - 1
        value = above[at] if at < len(above) else ""
        below = [lines[number] for number in range(top + 1, min(bottom, end) + 1) if number in lines]
        # A whole number is a label if it comes before the rows' own cells, or in a column of years.
        is_key = str(value).isdecimal() and (not has_amounts(at) or all(r[:at] == above[:at] for r in below))
        is_label = is_key or not is_amount(value) or not any(above[:at])
        for row in below if is_label else ():
            if any(cell != "" for cell in row):  # Not where a tall cell only pads its row.
                row += [""] * (left - len(row))
                row[at] = value
        if right > left and value != "":
            yield top, at, right


def _value(value: Any, shown: str) -> Any:
    if isinstance(value, str | None):
        return tidy(_ESCAPES.sub(_unescaped, value or "")).replace("\r\n", "\n").strip()
    if isinstance(value, datetime.datetime):
        return value.isoformat(sep=" ") if value.time() != datetime.time() else value.date()
    if isinstance(value, datetime.timedelta):
        return Amount(value.total_seconds() / 3600, "h")
    if type(value) not in (int, float) or shown == "General":
        return value
    if "%" in _LITERAL.sub("", shown):  # The number before the sign, as a CSV export would have it.
        return Amount(float(f"{value * 100:.15g}"), "%")
    if isinstance(value, int) and value >= 0 and _PADDED.fullmatch(shown):
        digits = str(value).zfill(places := shown.count("0"))
        return re.sub(r'["\\]', "", shown).replace("0", "%s") % (digits[: 1 - places], *digits[1 - places :])
    shown = _SHARED_SIGN.sub(r'"\1 of locale \2"', shown.partition(";")[0])
    unit = "".join(map("".join, _LITERAL.findall(shown))).strip(" +-().,")
    unit = re.sub(r"(?<![A-Za-z])[kKmMB](?![a-z]) ?", "", unit).strip() if _SCALED.search(shown) else unit
    return Amount(value, UNITS.get(unit.lower(), unit)) if unit else value


def _unescaped(found: re.Match[str]) -> str:
    return bytes.fromhex(re.sub("[_x]", "", found[0])).decode("utf-16-be", "replace")
