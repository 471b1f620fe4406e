"""Numbers as people and models write them."""

import re
from collections.abc import Sequence
from fractions import Fraction
from itertools import groupby

_DIGITS = r"(?:\d{1,3}(?:,\d{3}){1,100}(?!\d)|\d{1,400})"
NUMBER = re.compile(
    rf"(?:(?<![\w)])(?P<minus>[-\N{{MINUS SIGN}}]))?[$€£¥]?"
    rf"(?P<value>{_DIGITS}(?:\.\d{{1,400}})?|(?<![\w.])\.\d{{1,400}})"
    r"(?:(?P<exponent>[eE][-+]?\d{1,3}(?!\d))|/(?P<divisor>[1-9]\d{0,99}))?%?"
)
_WORDS = (
    "zero one two three four five six seven eight nine ten "
    "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty"
)
_TENS = "thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = {word: value for value, word in enumerate(_WORDS.split())}
NUMBER_WORDS |= {word: 10 * tens for tens, word in enumerate(_TENS.split(), start=3)}
SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9}


def parse_number(text: str) -> Fraction | None:
    """The value of a text that is one number and nothing else, such as `-$1,250.50` or `3/4`."""
    found = NUMBER.fullmatch(text.strip().removesuffix("."))
    return number_value(found) if found else None


def find_numbers(text: str) -> list[Fraction]:
    """Every number written in digits, in order."""
    return [number_value(found) for found in NUMBER.finditer(text)]


def spelt_numbers(words: Sequence[str]) -> list[Fraction]:
    """Every whole number written in words, such as "two hundred and twenty one", in order."""
    joined = re.sub(r"(hundred|thousand|llion) and ", r"\1 ", " ".join(words)).split()
    numbers = []
    for is_number, run in groupby(joined, lambda word: word in NUMBER_WORDS or word in (*SCALES, "hundred")):
        if is_number:
            total = group = 0
            for word in run:
                if word in SCALES:
                    total, group = total + (group or 1) * SCALES[word], 0
                else:
                    group = (group or 1) * 100 if word == "hundred" else group + NUMBER_WORDS[word]
            numbers.append(Fraction(total + group))
    return numbers


def number_value(found: re.Match[str]) -> Fraction:
    value = Fraction(found["value"].replace(",", "") + (found["exponent"] or "")) / int(found["divisor"] or 1)
    return -value if found["minus"] else value
