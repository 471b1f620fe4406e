"""Rows that only sum up others. They are known by their arithmetic, since a label can be any word."""

import math
import re
from array import array
from collections.abc import Iterable
from typing import Any

from tooltriage.core.errors import InputError
from tooltriage.core.table import Column, Table

_LABEL = re.compile(
    r"(?i)(?:grand |sub-? ?)?(?:totals?|sum|totale|totaal|totalt|total général|summe|gesamt\w*|suma"
    r"|итого|合計|合计|总计)(?: ?\(.*\))? ?:?"
)
_GROUP_ROWS = 10_000
_ROUNDING = 2e-3
# Odds against a coincidence. Subtotals are sought everywhere, so one that stands alone needs more.
_DOUBTFUL, _LIKELY, _CERTAIN = 5, 20, 100_000
_HINT = 50


def is_labelled(cells: Iterable[Any]) -> bool:
    return any(isinstance(cell, str) and len(cell) < 60 and _LABEL.fullmatch(cell) for cell in cells)


def shown(cells: Iterable[Any]) -> str:
    return " | ".join("" if cell is None else str(cell) for cell in cells)


def find_totals(table: Table) -> list[int]:
    """Subtotals under their groups, and totals at the top or the end."""
    import numpy as np

    numbers = [_numbers(each) for each in table.data if each.type_name in ("int", "float")]
    found, last = _subtotals(table, numbers), table.height - 1
    for row in (*range(max(last - 2, 1), last + 1), 0) if numbers else ():
        group = np.delete(np.arange(row or last + 1), [at for at in (row, *found) if at < row or not row])
        if row in found or not len(group):
            continue
        odds = _odds(table, numbers, row, group)
        if (
            found and len(group) > 1 and found == list(range(row - len(found), row))
        ):  # A mean under the total.
            odds += _CERTAIN * any(
                abs(each[row] - each[group].mean()) < abs(each[row]) / 100 for each in numbers
            )
        if odds >= (_LIKELY if row == last else _LIKELY**2):
            found.append(row)
        elif row == last and odds >= _DOUBTFUL:
            doubt = "adds up the rows above it. Delete it if it is a total, or else give --keep-totals."
            raise InputError(f"the last row, {shown(table.row(row))}, {doubt}")
    return sorted(found)


def _subtotals(table: Table, numbers: list[Any]) -> list[int]:
    """From the top, each time the row that most surely equals the sum of those since the last."""
    import numpy as np

    excess = [np.cumsum(each) - 2 * each for each in numbers]
    chain: dict[int, float] = {}
    start = weak = 0
    while start < table.height - 1 and 2 * weak < 20 + len(chain):
        run, ends = slice(start + 1, start + _GROUP_ROWS), set()
        for each, left in zip(numbers, excess, strict=True):
            fits = abs(left[run] - left[start] - each[start]) < _ROUNDING * abs(each[run])
            ends.update((np.flatnonzero(fits)[:5] + start + 1).tolist())
        odds = {end: _odds(table, numbers, end, np.arange(start, end)) for end in sorted(ends)}
        if not any(odds.values()):
            break
        end = next((end for end in odds if odds[end] >= _CERTAIN), max(odds, key=odds.__getitem__))
        chain[end], start, weak = odds[end], end + 1, weak + (odds[end] <= 1)
    is_whole = len(chain) > 1 and start >= table.height - 1 and math.prod(chain.values()) >= _LIKELY**2
    return [row for row, odds in chain.items() if is_whole or odds >= _CERTAIN]


def _numbers(column: Column) -> Any:
    import numpy as np

    plain = column.map(lambda cell: cell if cell and abs(cell) < 1e100 else 0).values
    values = np.asarray(plain if isinstance(plain, array) else list(map(float, plain)), dtype=float)
    return values if column.codes is None else values[np.asarray(column.codes)]


def _odds(table: Table, numbers: list[Any], row: int, group: Any) -> float:
    """That a row equals the sum of a group by design."""
    each_odds = [_of_sum(float(each[row]), each[group]) for each in numbers if each[row]]
    sums, near = list(filter(None, each_odds)), group[-50:].tolist()
    texts = [each for each in table.data if each.type_name == "str"]
    lacks = any(each[row] is None and all(each[at] is not None for at in near) for each in table.data)
    if is_labelled(each[row] for each in texts):  # With no sum, Total may be a firm.
        return _CERTAIN if sums or (lacks and row == table.height - 1) else 0
    new = [each[row] for each in texts if each[row] not in (None, *(each[at] for at in near))]
    if not sums or not (new or lacks):
        return 0
    # Its other numbers may be rates or means. But they, and above all a date, suggest a record like the rest.
    against = 10 * (len(each_odds) - len(sums)) ** 2 or 1
    against *= 1000 if any(each.type_name == "date" and each[row] for each in table.data) else 1
    hints = lacks + any("total" in text.casefold() for text in new)
    return float(math.prod(sums) * _HINT**hints / against)


def _of_sum(value: float, parts: Any) -> float:
    """The odds grow with the digits that match, and with how far the value stands out from its parts."""
    error = abs(value - parts.sum())
    parts = parts[abs(parts) > 2 * error] if len(parts) < 50 else parts[parts != 0]
    if error > _ROUNDING * abs(value) or not len(parts):
        return 0
    if len(parts) == 1 or (len(parts) == 2 and parts[1] == 2 * parts[0]):  # A repeat, or as in 1, 2, 3.
        return 1
    digits = max(
        float(f"{abs(each):.11e}".partition("e")[0].replace(".", "").rstrip("0"))
        for each in (value, parts.sum())
    )
    precision = min(digits, abs(value) / (2 * error or 1e-99))
    return float(precision * max(abs(value) / abs(parts).mean() - 1, 0.1) ** 2)
