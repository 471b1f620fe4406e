"""Values to type-tagged JSON. Every JSON object is `{tag: content}`; `decode` lists the tags."""

import json
from collections import deque
from collections.abc import ItemsView, Iterable, KeysView, Mapping, ValuesView
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from types import NoneType
from typing import Any

from .library_values import to_plain

MAX_DEPTH = 100
MAX_FRACTION_BITS = 2**17  # Reducing a fraction takes quadratic time, and the host would pay it.

_JSON_INT_BOUND = 2**64  # Larger integers go as hexadecimal, which converts in linear time at any size.
_JSON_SCALARS = {NoneType, bool, int, float, str}


def encode(value: object) -> bytes:
    """Raise TypeError for what is not data, and ValueError for data beyond the limits."""
    text = json.dumps(_tag(value, 0), ensure_ascii=False, check_circular=False, separators=(",", ":"))
    return text.encode("utf-8", "surrogatepass")


def _tag(value: Any, depth: int) -> Any:
    if type(value) not in _JSON_SCALARS:
        value = to_plain(value)
    match value:
        case None | bool() | float() | str():
            return value
        case int():
            return value if abs(value) < _JSON_INT_BOUND else {"int": hex(value)}
        case tuple():
            return {"tuple": _tag_items(value, depth)}
        case list() | deque() | range() | KeysView() | ValuesView() | ItemsView():
            return _tag_items(value, depth)
        case set():
            return {"set": _tag_items(value, depth)}
        case frozenset():
            return {"frozenset": _tag_items(value, depth)}
        case Mapping():
            return {"dict": [_tag_items(value.keys(), depth), _tag_items(value.values(), depth)]}
    return _tag_scalar(value)


def _tag_scalar(value: object) -> Any:
    match value:
        case bytes() | bytearray():
            return {"bytes": value.hex()}
        case complex():
            return {"complex": [value.real, value.imag]}
        case Fraction():
            if max(value.numerator.bit_length(), value.denominator.bit_length()) > MAX_FRACTION_BITS:
                raise ValueError("the Fraction has too many digits; convert it to a float")
            return {"fraction": [hex(value.numerator), hex(value.denominator)]}
        case Decimal():
            return {"decimal": str(value)}
        case datetime():
            return {"datetime": value.isoformat()}
        case date():
            return {"date": value.toordinal()}
        case time():
            return {"time": value.isoformat()}
        case timedelta():
            return {"timedelta": [value.days, value.seconds, value.microseconds]}
    raise TypeError(
        f"a value of type {type(value).__name__} cannot enter or leave the sandbox; "
        "convert it to a number, string, list or dict"
    )


def _tag_items(values: Iterable[Any], depth: int) -> Any:
    """Tag a sequence. Tables and their columns skip the work per cell."""
    if depth > MAX_DEPTH:
        raise ValueError(f"the value contains itself or is nested more than {MAX_DEPTH} deep")
    items = list(values)
    kinds = set(map(type, items))
    if kinds <= _JSON_SCALARS and (int not in kinds or _ints_fit_json(items)):
        return items
    if kinds <= {date, NoneType}:
        return {"dates": [day and day.toordinal() for day in items]}
    if kinds == {dict} and _is_table(items):
        columns = zip(*map(dict.values, items), strict=True)
        return {"rows": [list(items[0]), [_tag_items(column, depth + 1) for column in columns]]}
    return [_tag(item, depth + 1) for item in items]


def _ints_fit_json(items: list[Any]) -> bool:
    return max(abs(item) for item in items if type(item) is int) < _JSON_INT_BOUND


def _is_table(rows: list[dict[Any, Any]]) -> bool:
    names = list(rows[0])
    return len(rows) > 1 and set(map(type, names)) == {str} and all(list(row) == names for row in rows)
