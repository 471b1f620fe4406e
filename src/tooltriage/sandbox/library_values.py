"""Turn numpy, pandas and sympy objects into plain data, without importing those libraries."""

import sys
from fractions import Fraction
from typing import Any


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
