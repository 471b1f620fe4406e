"""Telling a sheet's table from the titles, totals and notes around it."""

import math
import re
from itertools import zip_longest
from statistics import median_high
from typing import Any

from tooltriage.core.errors import InputError
from tooltriage.core.table import Table
from tooltriage.core.units import UNITS
from tooltriage.readers.amounts import is_amount, parse_amount
from tooltriage.readers.grid import TOP_ROWS, Grid, Row, Uncalculated

_TOTAL = re.compile(
    r"(?:grand |sub-? ?)?(?:totals?|sum|totale|totaal|totalt|total général|summe|gesamt\w*|suma"
    r"|итого|合計|合计|总计)(?: ?\(.*\))? ?:?",
    re.IGNORECASE,
)


def header_index(grid: Grid) -> int:
    """The first row that spans the table, unless it is one of the details that exports start with."""
    top = grid.rows[:TOP_ROWS]
    width = median_high(len(row.filled) for row in top[len(top) // 2 :])
    # An index column has no name.
    spans = [len(row.filled) + (len(row.cells) == width == 2 and row.cells[0] == "") for row in top]
    index = next(at for at, span in enumerate(spans) if 2 * span > width)
    for at in range(index + 1, len(top) - 1):
        if spans[at] > max(spans[:at]) and not any(map(is_amount, top[at].filled)):
            set_apart = top[at].number > top[at - 1].number + 1 and len(top[at].cells) > len(top[index].cells)
            if set_apart or _is_detail(top[index]):
                index = at
            break
    names = top[index].filled
    if index and any(is_amount(name) and not re.fullmatch(r"(?:19|20)\d\d", str(name)) for name in names):
        advice = "--header-row, or --separator none for a single column" if grid.separator else "--header-row"
        raise InputError(f"{grid.name}: cannot tell which row names the columns. Give {advice}.")
    if not index and all(map(is_amount, names)):
        grid.tell("took a row of numbers as the header. If there is none, give --header-row 0.")
    return index


def _is_detail(row: Row) -> bool:
    first = row.filled[0]
    return isinstance(first, str) and (first.endswith(":") or first.startswith("# "))


def is_units(row: Row, below: Row) -> bool:
    """Whether a row only gives the units of the numbers under it. Over a text, L or M is data."""
    found = False
    for cell, under in zip_longest(row.cells, below.cells, fillvalue=""):
        if cell in ("", "-"):
            continue
        if not isinstance(cell, str) or is_amount(cell):
            return False
        over_a_number = is_amount(under)
        is_unit = cell.lower() in UNITS and (over_a_number or under == "")
        if not (is_unit or re.fullmatch(r"[(\[].{1,20}[)\]]", cell)):
            return False
        found |= over_a_number
    return found


def footnotes(rows: list[Row], width: int) -> int:
    """How many of the last rows are remarks: lone texts, under a blank row or a total."""
    for count, (above, row) in enumerate(zip(rows[-2::-1], rows[:-10:-1], strict=False), start=1):
        lone = row.filled[0]
        if width < 2 or len(row.filled) > 1 or not isinstance(lone, str) or " " not in lone:
            break
        if len(above.filled) > 1 and (row.number > above.number + 1 or is_labelled_total(above)):
            return count
    return 0


def is_labelled_total(row: Row) -> bool:
    label = row.cells[0] or row.filled[0]
    return isinstance(label, str) and len(label) < 60 and bool(_TOTAL.fullmatch(label))


def totals(row: Row, table: Table, start: int) -> bool:
    """Whether a labelled row sums up the table, which begins at its cell `start`. Total is also a firm."""
    cells = [*row.cells[start:], *[""] * len(table.columns)]
    for at, cell in enumerate(cells[: len(table.columns)]):
        above = [each[at] for each in table.rows]
        numbers = [each for each in above if isinstance(each, int | float)]
        if isinstance(cell, Uncalculated) or (numbers and _is_sum(cell, numbers)):
            return True
        if cell == "" and not numbers and None not in above:
            return True  # It lacks what every real row has.
    return False


def _is_sum(cell: Any, numbers: list[int | float]) -> bool:
    amounts = (parse_amount(str(cell), decimal) for decimal in ("point", "comma"))
    try:
        return any(math.isclose(each.value, math.fsum(numbers), rel_tol=1e-3) for each in amounts if each)
    except (OverflowError, ValueError):
        return False
