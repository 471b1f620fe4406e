"""Numbers in table files, under either decimal mark."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from tooltriage.core.units import CURRENCY_SIGNS, UNITS
from tooltriage.readers.grid import Uncalculated

# Most cells have this form, which is several times quicker to read.
_USUAL = re.compile(rf"([{CURRENCY_SIGNS}])?(-?(?:0|[1-9]\d*|[1-9]\d{{0,2}}(?:,\d{{3}})+)(\.\d+)?)")
_TELEPHONE = re.compile(r"\+[\d ]{9,}")


def _pattern(mark: str, other: str) -> re.Pattern[str]:
    groups = rf"[1-9]\d{{0,2}}(?P<gap>[{other} '\u2019])(?:\d{{3}}(?P=gap)|\d\d,)*\d{{3}}"
    return re.compile(
        rf"(?P<sign>[-+])?(?:(?P<before>[{CURRENCY_SIGNS}]|(?:US|R)\$|[A-Z]{{3}}(?= )) ?)?(?P<inner>-)?"
        rf"(?P<whole>{groups}|[1-9]\d*|0|(?=[.]\d))(?:[{mark}](?P<part>\d+))?"
        # The exponent needs its sign, so that a code such as 1E5 stays text.
        rf"(?P<power>[eE][-+]\d{{1,3}})?(?P<trailing>-)?(?: ?(?P<after>[%{CURRENCY_SIGNS}])| (?P<word>\D+))?"
    )


_PATTERNS = {"point": _pattern(".", ","), "comma": _pattern(",", ".")}


class Amount(NamedTuple):
    value: int | float
    unit: str | None = None

    def __str__(self) -> str:
        return f"{self.value:.15g}{' ' * (self.unit != '%')}{self.unit or ''}"


def parse_amount(text: str, decimal: str) -> Amount | None:
    """Identifiers with leading zeros, and telephone numbers, are no amounts."""
    if len(text) > 120:
        return None
    if decimal == "point" and (found := _USUAL.fullmatch(text)):
        digits = found[2].replace(",", "")
        return Amount(float(digits) if found[3] else int(digits), found[1])
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    if not (found := _PATTERNS[decimal].fullmatch(text)) or _TELEPHONE.fullmatch(text):
        return None
    signs = [sign for sign in found.group("sign", "inner", "trailing") if sign]
    units = {UNITS.get(unit.lower(), "") for unit in found.group("before", "after", "word") if unit}
    # Alone, a capital is more often a size or a scale than a unit, as in 5 M.
    if len(signs) > 1 or len(units) > 1 or "" in units or re.fullmatch("[A-Z]", found["word"] or ""):
        return None
    digits = "".join(signs) + re.sub(r"\D", "", found["whole"])
    if not found["part"] and not found["power"]:
        return Amount(int(digits), *units)
    value = float(f"{digits}.{found['part'] or 0}{found['power'] or ''}")
    return Amount(value, *units) if math.isfinite(value) else None


def parse_amounts(texts: Iterable[str], decimal: str) -> dict[str, Amount] | None:
    """None unless every text is an amount."""
    amounts = {}
    for text in texts:
        if (amount := parse_amount(text, decimal)) is None:
            return None
        amounts[text] = amount
    return amounts


def is_amount(cell: object) -> bool:
    if isinstance(cell, str):
        return any(parse_amount(cell, decimal) for decimal in _PATTERNS)
    return isinstance(cell, int | float | Amount)


def is_name(cell: object) -> bool:
    """Whether it could head a column or label a row, as a year can."""
    if isinstance(cell, Uncalculated):
        return False
    return not is_amount(cell) or bool(re.fullmatch(r"(?:19|20)\d\d", str(cell)))
