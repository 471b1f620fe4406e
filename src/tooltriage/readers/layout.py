"""Telling a sheet's header and body from the titles and notes around them."""

import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from statistics import median_high
from typing import Any

from tooltriage.core.errors import InputError
from tooltriage.core.units import UNITS
from tooltriage.readers.amounts import is_amount, is_name
from tooltriage.readers.columns import GAP
from tooltriage.readers.grid import TOP_ROWS, Grid, Row

_HEADER_ROWS = 4
# These only settle what the sums leave open, as for 10, 20 and 30.
TOTAL_WORDS = (
    "total(?:s|e|t)?|sum(?:a|me|ma)?|totaal|total général|(?:ins)?gesamt\\w*|razem|ogółem|celkem|összesen"
    "|yhteensä|toplam|итого|всего|合計|合计|总计|합계"
)
_LABEL = re.compile(rf"(?i)(?:grand |sub-? ?)?(?:{TOTAL_WORDS})(?: ?\(.*\))? ?:?")


def header_index(grid: Grid) -> int:
    """The first row that spans the table, or that groups its columns, but no detail of an export."""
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
    if not all(map(is_name, top[index].filled)):  # Key figures may stand over the table.
        index = next((at for at in _later_headers(top[: index + 12]) if spans[at] >= spans[index]), index)
    names = top[index].filled
    while index and index + 1 < len(top) and _groups(grid, top[index - 1 :]):
        index -= 1
    if index and not all(map(is_name, names)):
        advice = "--header-row, or --separator none for a single column" if grid.separator else "--header-row"
        raise InputError(f"{grid.name}: cannot tell which row names the columns. Give {advice}.")
    if not index and all(map(is_amount, top[0].filled)):
        grid.tell("took a row of numbers as the header. If there is none, give --header-row 0.")
    return index


def _later_headers(rows: list[Row]) -> Iterator[int]:
    """Rows of names that stand over numbers, and under a blank row or a title."""
    for at in range(1, len(rows) - 1):
        above, row, below = rows[at - 1 : at + 2]
        if row.number > above.number + 1 or len(above.cells) == 1:
            over = [name for name, cell in zip(row.cells, below.cells, strict=False) if not is_name(cell)]
            if over and all(over) and all(is_name(c) and not GAP.fullmatch(str(c)) for c in row.cells):
                yield at


def check_one_table(grid: Grid, rows: list[Row]) -> None:
    if not grid.separator and (at := next(_later_headers(rows), None)):
        raise InputError(
            f"{grid.name}: another table starts in {grid.place(rows[at])}. "
            "Move it to a sheet of its own, or give --keep-totals if that row is data."
        )


def _is_detail(row: Row) -> bool:
    first = row.filled[0]
    return isinstance(first, str) and (first.endswith(":") or first.startswith("# "))


def _groups(grid: Grid, rows: list[Row]) -> bool:
    """Whether the first row names groups of columns. A title stands over the first, or over them all."""
    row, below, start = rows[0], rows[1], _start(rows[1:])
    merged = grid.spans.get(row.number, {})
    is_title = len(row.cells) <= start + 1 or (len(row.filled) == 1 and start in merged.values())
    repeats = len(set(below.filled)) < len(below.filled)
    has_corner = "" in (row.padded(start + 1)[start], below.padded(start + 1)[start])
    is_needed = (merged or repeats or has_corner) and _continues(grid, rows, 1)
    return row.number + 1 == below.number and bool(is_needed) and not (is_title or _is_detail(row))


def _start(rows: list[Row]) -> int:
    return min(row.cells.index(row.filled[0]) for row in rows)


def header_names(grid: Grid, rows: list[Row]) -> tuple[list[str], int]:
    """From the first of these rows and those that continue it, and how many they are."""
    width = max(len(row.cells) for row in rows[:TOP_ROWS])
    count = 1
    while count < min(_HEADER_ROWS, len(rows) - 1) and _continues(grid, rows[:TOP_ROWS], count):
        count += 1
    parts: list[list[str]] = [[] for _ in range(width)]
    for row, below in zip_longest(rows[:count], rows[1:count]):
        cells, above = row.padded(width), [tuple(each) for each in parts]
        for at in range(width):
            if below and grid.spans:
                cells[at] = cells[grid.spans.get(row.number, {}).get(at, at)]
            elif below and at and cells[at] == "" and above[at] == above[at - 1]:
                # An export leaves the rest of a merged cell empty.
                cells[at] = "" if "" in below.padded(width)[at - 1 : at + 1] else cells[at - 1]
            parts[at] += [str(cells[at])] * (cells[at] != "")
    # pandas names the index in a row of its own. A statement has several such rows, to head its sections.
    if (
        count > 1
        and not parts[0]
        and [row for row in rows[count:TOP_ROWS] if len(row.cells) == 1] == [rows[count]]
    ):
        parts[0], count = [str(rows[count].cells[0])], count + 1
    return [" ".join(dict.fromkeys(each)) for each in parts], count


def _continues(grid: Grid, rows: list[Row], at: int) -> bool:
    """Whether a row of names belongs to the header above it, and is not just an odd first record."""
    start, row, width = _start(rows), rows[at], max(len(each.cells) for each in rows)
    above, cells, *body = (each.padded(width)[start:] for each in rows[at - 1 :])
    is_data = any(not is_name(cell) or GAP.fullmatch(str(cell)) for cell in row.filled)
    if is_data or not any(cells[1:]) or is_units(row, rows[at + 1]):
        return False
    if merged := grid.spans.get(rows[at - 1].number):
        return all(each < len(row.cells) and row.cells[each] for each in merged)
    so_far = list(zip(*(each.padded(width)[start + 1 :] for each in rows[:at]), strict=True))
    is_open = len(set(so_far)) < len(so_far) or not all(map(any, so_far))
    one_corner = "" in (cells[0], above[0]) or cells[0] == above[0]
    over_numbers = []
    for cell, *under in zip(cells, *body, strict=True):
        under = [each for each in under if each != "" and not (isinstance(each, str) and GAP.fullmatch(each))]
        if cell != "" and cell not in under and 2 * sum(not is_name(each) for each in under) > len(under):
            over_numbers.append(cell)
    if any(map(is_amount, row.filled)):  # Years are names only where names are lacking.
        return is_open and (len(over_numbers) > 1 or one_corner)
    if over_numbers:  # The same word in each column, such as "absent", counts once.
        words = {cell for cell in over_numbers if str(cell)[0].isalpha()}
        is_cornered = one_corner and (at > 1 or above[0] != "" or is_open)
        return is_cornered or len(words) > 1 or (is_open and len(over_numbers) > 1)
    return is_open and (cells[0] == above[0] or above[0] == "")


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


def is_labelled(cells: Iterable[Any]) -> bool:
    return any(isinstance(cell, str) and len(cell) < 60 and _LABEL.fullmatch(cell) for cell in cells)


def _is_remark(row: Row) -> bool:
    return _is_detail(row) or (len(row.filled) == 1 and " " in str(row.filled[0]))


def footnotes(grid: Grid, rows: list[Row], width: int) -> int:
    """How many of the last rows are remarks: without numbers, and under a blank row or a total."""
    for count, (above, row) in enumerate(zip(rows[-2::-1], rows[:-10:-1], strict=False), start=1):
        if width < 2 or len(row.filled) > 2 or not all(map(is_name, row.filled)):
            break
        is_total = above.number in grid.summaries or is_labelled(above.filled)
        if len(above.filled) > 1 and (is_total or row.number > above.number + 1):
            remarks = list(map(_is_remark, rows[-count:]))
            # Only beside numbers can the other rows be told from records.
            return count if all(remarks) or (any(remarks) and any(map(is_amount, above.filled))) else 0
    return 0
