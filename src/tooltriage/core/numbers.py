"""Numbers as people and models write them."""

import re
from fractions import Fraction

_DIGITS = r"(?:\d{1,3}(?:,\d{3}){1,100}(?!\d)|\d{1,400})"
_NUMBER = re.compile(
    rf"(?:(?<![\w)])(?P<minus>[-\N{{MINUS SIGN}}]))?[$€£¥]?"
    rf"(?P<value>{_DIGITS}(?:\.\d{{1,400}})?|(?<![\w.])\.\d{{1,400}})"
    r"(?:(?P<exponent>[eE][-+]?\d{1,3}(?!\d))|/(?P<divisor>[1-9]\d{0,99}))?%?"
)
_WORDS = (
    "zero one two three four five six seven eight nine ten "
    "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty"
)
NUMBER_WORDS = {word: value for value, word in enumerate(_WORDS.split())}


def parse_number(text: str) -> Fraction | None:
    """The value of a text that is one number and nothing else, such as `-$1,250.50` or `3/4`."""
    found = _NUMBER.fullmatch(text.strip().removesuffix("."))
    return _value(found) if found else None


def find_numbers(text: str) -> list[Fraction]:
    """Every number written in digits, in order."""
    return [_value(found) for found in _NUMBER.finditer(text)]


def _value(found: re.Match[str]) -> Fraction:
    value = Fraction(found["value"].replace(",", "") + (found["exponent"] or "")) / int(found["divisor"] or 1)
    return -value if found["minus"] else value
