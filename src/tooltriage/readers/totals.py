"""Rows that only sum up others. They are known by their arithmetic, since a label can be any word."""

import math
import re
from array import array
from collections.abc import Iterable
from typing import Any

import numpy as np

from tooltriage.core.errors import InputError
from tooltriage.core.table import Column, Table
from tooltriage.readers.amounts import is_amount
from tooltriage.readers.layout import TOTAL_WORDS, is_labelled

_IN_LABEL = re.compile(rf"(?i)\b(?:{TOTAL_WORDS}|subtotal|(?:over)?all)\b")
_GROUP_ROWS = 10_000
_ROUNDING = 2e-3
# Odds against a coincidence. Subtotals are sought everywhere, so one that stands alone needs more.
_DOUBTFUL, _LIKELY, _CERTAIN = 5, 50, 100_000
_HINT, _RARER_ELSEWHERE, _MEAN = 50, 10, 500


def shown(cells: Iterable[Any]) -> str:
    return " | ".join("" if cell is None else str(cell) for cell in cells)


def find_totals(table: Table) -> list[int]:
    """Subtotals under or over their groups, totals at the top or the end, and remarks under those."""
    numbers = [_numbers(each) for each in table.data if each.type_name in ("int", "float")]
    if not numbers:
        return []
    last = table.height - 1
    while last > max(table.height - 10, 1) and [
        type(each) for each in table.row(last) if each is not None
    ] == [str]:
        last -= 1
    # A pivot table has its subtotals over their groups, and may yet have its total at the end.
    orders = range(last + 1), range(last, -1, -1), range(last - 1, -1, -1)
    found = max((_subtotals(table, numbers, order) for order in orders), key=len)
    for row in (*range(max(last - 5, 1), last + 1), 0):
        rest = range(row) if row else range(1, last + 1)
        group = np.setdiff1d(rest, found) if found else np.arange(rest.start, rest.stop)
        if row in found or not len(group):
            continue
        is_under_total = bool(found) and found == list(range(row - len(found), row))
        if (is_under_total or row == last) and _is_statistic(table, numbers, row, group, is_under_total):
            found.append(row)
            continue
        odds = 0 if 0 < row < last - 2 else _odds(table, numbers, row, group, is_at_an_end=row in (0, last))
        odds /= 1 if row == last else _RARER_ELSEWHERE
        if odds >= _LIKELY:
            found.append(row)
        elif row in (0, last) and odds >= _DOUBTFUL:
            doubt = "adds up the others, or nearly. Delete it if it is a total, or else give --keep-totals."
            raise InputError(f"the {'last' if row else 'first'} row, {shown(table.row(row))}, {doubt}")
    return sorted([*found, *(range(last + 1, table.height) if last in found else ())])


def _subtotals(table: Table, numbers: list[Any], order: range) -> list[int]:
    """In that order, each time the row that most surely equals the sum of those since the last."""
    chain: dict[int, float] = {}
    weak = 0
    while len(order) > 1 and 2 * weak < 20 + len(chain):
        run = np.arange(order.start, order[:_GROUP_ROWS].stop, order.step)
        fits = (abs(np.cumsum(each[run]) - 2 * each[run]) < _ROUNDING * abs(each[run]) for each in numbers)
        ends = sorted({end for each in fits for end in np.flatnonzero(each)[:5].tolist()})
        odds = {end: _odds(table, numbers, order[end], run[:end]) for end in ends}
        if not any(odds.values()):
            break
        end = next((end for end in odds if odds[end] >= _CERTAIN), max(odds, key=odds.__getitem__))
        chain[order[end]], order, weak = odds[end], order[end + 1 :], weak + (odds[end] <= 1)
    # Groups that leave no row over, or only their own total, bear each other out.
    closing = _odds(table, numbers, order[0], np.array(list(chain), int)) if len(order) == 1 else 1
    together = math.prod([*chain.values(), closing or 1]) / _RARER_ELSEWHERE
    is_whole = len(chain) > 1 and len(order) < 2 and together >= _LIKELY
    return [row for row, odds in chain.items() if is_whole or odds >= _CERTAIN]


def _numbers(column: Column) -> Any:
    plain = column.map(lambda cell: cell if cell and abs(cell) < 1e100 else 0).values
    values = np.asarray(plain if isinstance(plain, array) else list(map(float, plain)), dtype=float)
    return values if column.codes is None else values[np.asarray(column.codes)]


def _odds(table: Table, numbers: list[Any], row: int, group: Any, *, is_at_an_end: bool = False) -> float:
    """That a row equals the sum of a group by design."""
    each_odds = [_of_sum(float(each[row]), each[group], is_at_an_end) for each in numbers if each[row]]
    sums, near = list(filter(None, each_odds)), group[-50:].tolist()
    texts = [each for each in table.data if each.type_name == "str"]
    lacks = any(each[row] is None and all(each[at] is not None for at in near) for each in table.data)
    new = [each[row] for each in texts if each[row] not in (None, *(each[at] for at in near))]
    # Its other numbers may be rates or means. But they, more texts than a label, and above all a date suggest
    # a record like the rest.
    against = 10 * (len(each_odds) - len(sums)) ** 2 or 1
    against *= 20 ** min(max(sum(not is_amount(text) for text in new) - 1, 0), 9)
    against *= 1000 if any(each.type_name == "date" and each[row] for each in table.data) else 1
    # Total may also be a firm, or a kind of eclipse.
    if is_labelled(each[row] for each in texts) and (is_at_an_end or against < 1000):
        if sums or (lacks and is_at_an_end and row):
            return _CERTAIN
        # Rows may have been added or removed since it was worked out.
        return _DOUBTFUL * (is_at_an_end and all(each[row] > each[group].max() for each in numbers))
    # Among many columns of small numbers, a few add up by chance somewhere.
    if not sums or not (new or lacks) or (not is_at_an_end and 3 * len(sums) < 2 * len(each_odds) - 1):
        return 0
    if max(sums) == 1:  # A group of one row can lie between others, but is no evidence.
        return 1
    return float(math.prod(sums) * _HINT ** (lacks + any(map(_IN_LABEL.search, new))) / against)


def _is_statistic(table: Table, numbers: list[Any], row: int, group: Any, is_under_total: bool) -> bool:
    """Under a total, any usual one. Alone, a mean that has too many digits right for chance."""
    odds = []
    for value, parts in ((float(each[row]), each[group]) for each in numbers if each[row]):
        step = 10.0 ** -len(f"{value:.6f}".rstrip("0").partition(".")[2])
        usual = (np.median(parts), parts.min(), parts.max(), len(parts)) if is_under_total else ()
        if abs(value - parts.mean()) > 0.51 * step and value not in usual:
            return False
        # 50,000 between 40,000 and 60,000 matches in one digit.
        grain = math.gcd(*(round(each / step) for each in (value, *parts[:50]))) or 1
        odds.append(parts.std() / step / grain)
    labels = [each for each in table.data if each.type_name in ("str", "date") and each[row] is not None]
    if len(group) < 2 or not odds or [each.type_name for each in labels] != ["str"]:
        return False
    return labels[0].cells.count(labels[0][row]) == 1 and (is_under_total or math.prod(odds) >= _MEAN)


def _of_sum(value: float, parts: Any, is_at_an_end: bool) -> float:
    """The odds grow with the digits that match, and with how far the value stands out from its parts."""
    if (error := abs(value - parts.sum())) > _ROUNDING * abs(value):
        return 0
    parts = parts[abs(parts) > 2 * error] if len(parts) < 50 else parts[parts != 0]
    if len(parts) < 2:  # Only a repeat.
        return float(len(parts) if error == 0 else 0)
    # 100, 200 and 300 match in no more digits than 1, 2 and 3.
    scale = 10.0 ** (math.floor(math.log10(abs(parts).max())) - 9)
    steps = abs(np.rint(np.append(parts, value) / scale)).astype(int)
    step = np.gcd.reduce(steps)
    digits = steps[-1] / (step if step in steps else np.gcd(step, 10**10))
    precision = min(digits, abs(value) / (2 * error or 1e-99))
    return float(precision * max(abs(value) / abs(parts).mean() - 1, 1 if is_at_an_end else 0.1) ** 2)
