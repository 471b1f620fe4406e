"""Giving the columns of a table file their types."""

import datetime
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from tooltriage.core.dates import parse_dates
from tooltriage.core.errors import InputError, one_line
from tooltriage.core.table import Cell, Table, distinct_names, plain_cell
from tooltriage.core.units import CURRENCIES
from tooltriage.readers.amounts import is_amount, parse_amounts
from tooltriage.readers.grid import tidy
from tooltriage.readers.options import ReadOptions

_GAP = re.compile(
    r"n/?a|nan|null|none|[-\u2013\u2014]+|#(?:n/a|div/0!|value!|ref!|name\?|num!|null!)", re.IGNORECASE
)
_BOOLEANS = {"true": True, "false": False}
_SERIAL_DAYS = range(25_569, 55_000)  # 1970 to 2050, as spreadsheets count.


@dataclass
class _Column:
    name: str
    cells: list[Cell]
    texts: list[str] = field(default_factory=list)
    """The distinct ones, without gaps such as n/a."""
    gaps: list[str] = field(default_factory=list)
    readings: dict[str, dict[str, Any]] = field(default_factory=dict)
    """What the texts mean under each decimal mark or date order that fits them all."""


def typed_table(
    header: Sequence[Any], rows: Sequence[Sequence[Any]], options: ReadOptions, separator: str | None
) -> tuple[Table, list[str]]:
    """The table, and what the user should be told about it."""
    columns = [
        _survey(name, [row[at] if at < len(row) else None for row in rows], options)
        for at, name in enumerate(distinct_names(header))
    ]
    # A column that can be read in only one way speaks for those that can be read in two.
    evident = {way for column in columns if len(column.readings) == 1 for way in column.readings}
    notes: list[str] = []
    if "comma" in evident and separator != ";" and not options.decimal:
        notes.append("read commas in numbers as decimal marks. If they are not, give --decimal point.")
    if separator != ";":  # Semicolons often come with decimal commas.
        evident.add("point")
    for column in columns:
        _convert(column, _settled(column, evident), notes.append)
    names = distinct_names([column.name for column in columns])
    return Table(names, tuple(zip(*(column.cells for column in columns), strict=True))), notes


def _survey(name: str, values: list[Any], options: ReadOptions) -> _Column:
    column = _Column(name, [plain_cell(value) for value in values])
    for cell in dict.fromkeys(column.cells):
        if isinstance(cell, str):
            (column.gaps if _GAP.fullmatch(cell) else column.texts).append(cell)
    marked = any("." in text or "," in text for text in column.texts)
    for decimal in [options.decimal] if options.decimal else ["point", "comma"] if marked else ["plain"]:
        amounts = parse_amounts(column.texts, "comma" if decimal == "comma" else "point")
        # As bare numbers, dollars would be added to euros.
        if amounts and len({amount.unit for amount in amounts.values()} - {None}) <= 1:
            column.readings[decimal] = amounts
    for order in [options.date_order] if options.date_order else ["dmy", "mdy"]:
        if moments := parse_dates(column.texts, order):
            column.readings[order] = moments
    return column


def _settled(column: _Column, evident: set[str]) -> dict[str, Any]:
    ways = list(column.readings)
    if len(likely := [way for way in ways if way in evident]) == 1:
        ways = likely
    if len(ways) == 2:
        one, other = column.readings.values()
        for text in (text for text in column.texts if one[text] != other[text]):
            doubt = (
                "could hold thousands or decimals. Give --decimal point or --decimal comma."
                if "point" in ways
                else "could have the day or the month first. Give --date-order dmy or --date-order mdy."
            )
            raise InputError(f"in the column {column.name!r}, {text} {doubt}")
    return column.readings[ways[0]] if ways else {}


def _convert(column: _Column, reading: dict[str, Any], tell: Callable[[str], None]) -> None:
    values = _values(column, reading)
    if all(text.lower() in _BOOLEANS for text in column.texts):
        values = {text: _BOOLEANS[text.lower()] for text in column.texts}
    stored = bool(set(map(type, column.cells)) - {str, type(None)})
    if column.texts and not values:
        _explain_text(column, tell)
        if stored or not all(map(str.isascii, column.texts)):
            column.cells = [None if cell is None else tidy(str(cell)) for cell in column.cells]
    elif values or stored:
        if column.gaps:
            tell(f"in the column {column.name!r}, {', '.join(column.gaps[:5])} counts as an empty cell.")
        values |= dict.fromkeys(column.gaps)
        column.cells = [values[cell] if isinstance(cell, str) else cell for cell in column.cells]
        if re.search(r"\b(?:date|day)\b", column.name.replace("_", " "), re.IGNORECASE) and all(
            cell is None or (isinstance(cell, int) and cell in _SERIAL_DAYS) for cell in column.cells
        ):
            tell(
                f"the column {column.name!r} holds numbers. If they are dates, format them so and save again."
            )


def _values(column: _Column, reading: dict[str, Any]) -> dict[str, Cell]:
    if not isinstance(next(iter(reading.values()), None), datetime.datetime):
        for unit in {amount.unit for amount in reading.values()} - {None, "%", *CURRENCIES}:
            column.name += f" ({unit})"
        return {text: amount.value for text, amount in reading.items()}
    if all(moment.time() == datetime.time() for moment in reading.values()):
        return {text: moment.date() for text, moment in reading.items()}
    # A workbook's cells at midnight came as dates, and the column should have one type.
    column.cells = [f"{cell} 00:00:00" if isinstance(cell, datetime.date) else cell for cell in column.cells]
    texts: Iterable[str] = (cell for cell in column.cells if isinstance(cell, str))
    return {text: str(reading.get(text, text)) for text in texts}


def _explain_text(column: _Column, tell: Callable[[str], None]) -> None:
    sample = [cell for cell in column.cells[:200] if cell is not None]
    if 2 * sum(map(is_amount, sample)) <= len(sample):
        return
    odd = next((text for text in column.texts if not is_amount(text)), None)
    if odd is None:
        tell(f"the column {column.name!r} stays text, as its numbers differ in unit or decimal mark.")
    elif not odd.isdecimal():  # Leading zeros make identifiers, which is no surprise.
        tell(f"the column {column.name!r} stays text, as {one_line(odd, 40)!r} is not a number.")
