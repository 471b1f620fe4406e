"""A number with its unit, read from an answer."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction

from tooltriage.core.answers import stated_digits, stated_number
from tooltriage.core.numbers import NUMBER, SCALES, number_value
from tooltriage.core.units import CURRENCY_SIGNS, UNITS

_SIGN = re.compile(f"[{CURRENCY_SIGNS}%]")
_UNIT = "|".join(map(re.escape, sorted(UNITS, key=len, reverse=True)))
# A lone s that touches its number makes a decade, as in 1980s.
_AFTER = re.compile(
    rf"(?: (?P<scale>{'|'.join(SCALES)})\b)?(?:(?!s\b) ?(?:degrees (?=[cf]))?(?P<unit>{_UNIT})(?![\w/]))?",
    re.IGNORECASE,
)
# As in a postcode, in version 3.10, and in the German 12.000.
_SIGNIFICANT_ZEROS = re.compile(r"0\d+|[1-9]\d*\.(?!00$)\d+0")
# The end of a range, a time, a decimal comma or a bound.
_STARTS_EARLIER = re.compile(r"(?:\d[-\u2013:,]|(?<![-=\w])[<>≤≥] ?)$")


def same_number(left: Fraction, right: Fraction) -> bool:
    """Equal, but for floating-point error, which shrinks with the number."""
    return abs(left - right) <= min(abs(right) / 10**9, Fraction(1, 1000))


@dataclass(frozen=True)
class Quantity:
    number: Fraction
    scale: int = 1
    unit: str | None = None

    def equals(self, gold: "Quantity") -> bool:
        """Units are never converted. Where only one side has a unit, the question is taken to supply it."""
        if self.unit and gold.unit and self.unit != gold.unit:
            return False
        said, wanted = self.number * self.scale, gold.number * gold.scale
        readings = [said]
        if gold.scale == 1 and gold.unit is None:
            readings.append(self.number)  # The question may have asked "how many million".
        if (self.unit, gold.unit) == ("%", None):
            readings.append(said / 100)
        if (self.unit, gold.unit) == (None, "%") and abs(said) < 1:
            readings.append(said * 100)
        return any(same_number(reading, wanted) for reading in readings)


def parse_quantity(text: str) -> Quantity | None:
    """The quantity in a text that is nothing else, such as `$3.5 million` or `12 km`."""
    bare = text.strip().removesuffix(".")
    found = NUMBER.match(bare, 1 if bare.startswith(tuple("₹₩₽")) else 0)
    return _quantity(found) if found and _AFTER.fullmatch(bare, found.end()) else None


def has_one_reading(text: str) -> bool:
    """Whether a quantity's value and unit are all that its text can mean."""
    if not (found := NUMBER.search(text)):
        return True
    sign, unit = _SIGN.search(text), text[found.end() :].strip()
    return not (
        _SIGNIFICANT_ZEROS.fullmatch(found["value"])
        or (found["divisor"] and math.gcd(int(re.sub(r"\D", "", found["value"])), int(found["divisor"])) > 1)
        or (sign and UNITS.get(unit.lower(), sign[0]) != sign[0])  # $5m, $5 CAD
        or (unit.isalpha() and len(unit) <= 2 and not unit.islower())  # 5M, 5 Mg
    )


def stated_quantity(text: str) -> Quantity | None:
    if found := stated_digits(text):
        is_a_part = _STARTS_EARLIER.search(found.string, max(found.start() - 3, 0), found.start())
        return None if is_a_part else _quantity(found)
    number = stated_number(text)
    return None if number is None else Quantity(number)


def _quantity(found: re.Match[str]) -> Quantity:
    after = _AFTER.match(found.string, found.end())
    scale, unit = (after["scale"] or "", after["unit"] or "") if after else ("", "")
    sign = _SIGN.search(found.string, max(found.start() - 1, 0), found.end())
    return Quantity(
        number_value(found), SCALES.get(scale.lower(), 1), sign[0] if sign else UNITS.get(unit.lower())
    )
