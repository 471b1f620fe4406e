"""Type-tagged JSON to values. The bytes may be hostile: only the constructors named here ever run."""

import json
from array import array
from collections import Counter
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from itertools import accumulate
from typing import Any

from .encode import MAX_DEPTH, MAX_FRACTION_BITS

MAX_CONTAINERS = 2_000_000  # Two bytes of JSON can become a container a hundred times that size.

_MAX_JSON_DEPTH = 4 * (MAX_DEPTH + 2)
_MAX_KEYS_PER_HASH = 256
_DEPTH_STEP = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


def decode(data: bytes) -> Any:
    """Raise ValueError, and nothing else, for bytes that are damaged or too costly to rebuild."""
    text, _, arrays = data.partition(b"\0")
    try:
        untag = _Untagger(_count_containers(text), memoryview(arrays))
        return json.loads(text.decode("utf-8", "surrogatepass"), object_hook=untag)
    except (ArithmeticError, LookupError, RecursionError, TypeError) as error:
        raise ValueError("malformed value") from error


def _count_containers(data: bytes) -> int:
    """Check the shape before parsing: the JSON parser can overflow the C stack."""
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    structure = unescaped.translate(None, _NOT_STRUCTURE).replace(b'""', b"")
    brackets = b"".join(structure.split(b'"')[::2])  # Every other piece lies inside a string.
    count = len(brackets) // 2
    _check_containers(count)
    if max(accumulate(map(_DEPTH_STEP.__getitem__, brackets)), default=0) > _MAX_JSON_DEPTH:
        raise ValueError("nested too deeply")
    return count


def _check_containers(count: int) -> None:
    if count > MAX_CONTAINERS:
        raise ValueError("too many containers")


class _Untagger:
    def __init__(self, containers: int, arrays: memoryview) -> None:
        self._containers = containers
        self._arrays = arrays

    def __call__(self, tagged: dict[str, Any]) -> Any:
        [(tag, content)] = tagged.items()
        if tag == "array":
            return self._array(*content)
        return self._rows(*content) if tag == "rows" else _BUILDERS[tag](content)

    def _array(self, typecode: str, length: int) -> "array[Any]":
        found = array(typecode)
        if not 0 <= (size := int(length) * found.itemsize) <= len(self._arrays):
            raise ValueError("malformed array")
        found.frombytes(self._arrays[:size])
        self._arrays = self._arrays[size:]
        return found

    def _rows(self, names: list[Any], columns: list[Any]) -> list[dict[str, Any]]:
        if set(map(type, names)) != {str} or len(names) != len(columns):
            raise ValueError("malformed table")
        self._containers += len(columns[0])
        _check_containers(self._containers)
        return [dict(zip(names, row, strict=False)) for row in zip(*columns, strict=True)]


def _keys(keys: list[Any]) -> list[Any]:
    """Numbers chosen to share a hash would make a set or dict take quadratic time to build."""
    if len(keys) > _MAX_KEYS_PER_HASH and max(Counter(map(hash, keys)).values()) > _MAX_KEYS_PER_HASH:
        raise ValueError("too many keys share a hash")
    return keys


def _fraction(parts: list[str]) -> Fraction:
    numerator, denominator = (int(part, 16) for part in parts)
    if max(numerator.bit_length(), denominator.bit_length()) > MAX_FRACTION_BITS:
        raise ValueError("fraction too large")
    return Fraction(numerator, denominator)


def _decimal(text: object) -> Decimal:
    if not isinstance(text, str):
        raise ValueError("malformed decimal")
    return Decimal(text)


_BUILDERS: dict[str, Callable[[Any], Any]] = {
    "int": lambda digits: int(digits, 16),
    "tuple": tuple,
    "set": lambda items: set(_keys(items)),
    "frozenset": lambda items: frozenset(_keys(items)),
    "dict": lambda parts: dict(zip(_keys(parts[0]), parts[1], strict=True)),
    "bytes": bytes.fromhex,
    "complex": lambda parts: complex(*parts),
    "fraction": _fraction,
    "decimal": _decimal,
    "datetime": datetime.fromisoformat,
    "date": date.fromordinal,
    "dates": lambda days: [None if day is None else date.fromordinal(day) for day in days],
    "time": time.fromisoformat,
    "timedelta": lambda parts: timedelta(*parts),
}
