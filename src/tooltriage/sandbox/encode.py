"""Values to type-tagged JSON. Every JSON object is `{tag: content}`; `decode` lists the tags.

The bytes of arrays, which hold long columns, follow the JSON in their order, after a NUL.
"""

import json
import sys
from array import array
from collections import deque
from collections.abc import ItemsView, Iterable, KeysView, Mapping, ValuesView
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from types import NoneType
from typing import Any

MAX_DEPTH = 100
MAX_FRACTION_BITS = 2**17  # Reducing a fraction takes quadratic time, and the host would pay it.

_JSON_INT_BOUND = 2**64  # Larger integers go as hexadecimal, which converts in linear time at any size.
_JSON_SCALARS = {NoneType, bool, int, float, str}


def to_plain(value: Any) -> Any:
    """Convert the outermost object if one of the libraries made it; its items may need converting in turn."""
    for name, convert in (("pandas", _from_pandas), ("numpy", _from_numpy), ("sympy", _from_sympy)):
        if (library := sys.modules.get(name)) is not None:
            value = convert(library, value)
    return value


def _from_numpy(numpy: Any, value: Any) -> Any:
    if isinstance(value, numpy.dtype):
        return str(value)
    if not isinstance(value, numpy.ndarray | numpy.generic):
        return value
    kind = value.dtype.kind
    if kind in "mM" and numpy.datetime_data(value.dtype)[0] in ("ns", "ps", "fs", "as"):
        value = value.astype(f"{kind}8[us]")  # Finer units would come out as bare integers.
    elif kind in "fc":
        value = value.astype(float if kind == "f" else complex)  # Long doubles have no Python type.
    return value.tolist()


def _from_pandas(pandas: Any, value: Any) -> Any:
    if value is pandas.NA or value is pandas.NaT:
        return None
    if isinstance(value, pandas.DataFrame):
        return _frame_rows(value)
    if isinstance(value, pandas.Series):
        pairs = list(zip(value.index.tolist(), value.tolist(), strict=True))
        return dict(pairs) if value.index.is_unique else pairs
    if isinstance(value, pandas.Index | pandas.api.extensions.ExtensionArray):
        return value.tolist()
    if isinstance(value, pandas.Timestamp):
        return value.to_pydatetime(warn=False)
    if isinstance(value, pandas.Timedelta):
        return value.to_pytimedelta()
    if isinstance(value, pandas.Period | pandas.Interval | pandas.api.extensions.ExtensionDtype):
        return str(value)
    return value


def _frame_rows(frame: Any) -> list[dict[Any, Any]]:
    only_numbers_rows = frame.index.names == [None] and frame.index.dtype.kind in "iu"
    if not only_numbers_rows:
        frame = frame.reset_index(allow_duplicates=True)
    if not frame.columns.is_unique:
        raise ValueError("the DataFrame has two columns with one name; rename or drop one")
    names = frame.columns.tolist()
    columns = [column.tolist() for _, column in frame.items()]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _from_sympy(sympy: Any, value: Any) -> Any:
    if isinstance(value, sympy.MatrixBase | sympy.NDimArray):
        return value.tolist()
    if not isinstance(value, sympy.Basic):
        return value
    if value is sympy.true or value is sympy.false:
        return bool(value)
    if isinstance(value, sympy.Integer):
        return int(value)
    if isinstance(value, sympy.Rational):
        return Fraction(int(value.p), int(value.q))
    if isinstance(value, sympy.Number):
        return float(value)
    if isinstance(value, sympy.Tuple):
        return tuple(value)
    if isinstance(value, sympy.Dict):
        return dict(value.items())
    if isinstance(value, sympy.FiniteSet) or value is sympy.EmptySet:
        return set(value)
    return str(value)


def encode(value: object) -> bytes:
    """Raise TypeError for what is not data, and ValueError for data beyond the limits."""
    arrays: list[array[Any]] = []

    def set_aside(each: "array[Any]") -> object:
        arrays.append(each)
        return {"array": [each.typecode, len(each)]}

    text = json.dumps(
        _tag(value, 0), ensure_ascii=False, check_circular=False, separators=(",", ":"), default=set_aside
    )
    return b"".join([text.encode("utf-8", "surrogatepass"), b"\0" * bool(arrays), *arrays])


def _tag(value: Any, depth: int) -> Any:
    if type(value) not in _JSON_SCALARS:
        value = to_plain(value)
    match value:
        case None | bool() | float() | str() | array():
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
