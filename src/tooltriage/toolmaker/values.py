"""The values that a question's text holds, each with its place and the form that it is written in."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from tooltriage.core.dates import certain_date
from tooltriage.core.numbers import NUMBER_WORDS, SCALES, spelt_numbers
from tooltriage.core.table import Data
from tooltriage.core.units import CURRENCY_SIGNS
from tooltriage.readers.amounts import parse_amount

Kind = Literal["number", "numbers", "date", "date parts", "expression", "text", "words", "word", "name"]
LONGEST_QUESTION = 16_000
_LOWER, _CAPITALS = "in lower case", "in capitals"
LETTER_CASES = frozenset({_LOWER, _CAPITALS})

_MARKS = ("point", "comma")
_RUN = re.compile(r"(?<![\dA-Za-z^])(?:\d+|(?<![\w.])\.\d+)(?:[.,]\d+|['\u2019\u00a0\u202f ]\d{3}(?!\d))*")
_SIGN = re.compile(rf"(?:(?<![\w)%])([-\N{{MINUS SIGN}}]))?([{CURRENCY_SIGNS}] ?)?(?(2)(-)?)$")
_TAIL = re.compile(rf"/(?P<under>[1-9]\d{{0,9}})(?![\d/])| (?P<scale>{'|'.join(SCALES)})\b|(?P<k>[kK])\b")
_WORD = "|".join([*NUMBER_WORDS, *SCALES, "hundred"])
_JOINT = "(?:[ -]|(?<=red|and|ion) and )"
_SPELT = re.compile(rf"\b(?:{_WORD})(?:{_JOINT}(?:{_WORD}))*\b( and a half\b)?", re.I | re.A)
_DATE = re.compile(
    r"(?<![\d/.-])(?:\d{1,4}([-/.])\d\d?\1\d{2,4}(?![./]?\d)"
    r"|\d\d?(?:st|nd|rd|th)? [A-Za-z]{3,9},? \d{4}\b|\b[A-Za-z]{3,9}\.? \d\d?(?:st|nd|rd|th)?,? \d{4}\b)"
)
_TIME = re.compile(r"\b\d\d?:\d\d(?::\d\d)?\b")
_ARITHMETIC = re.compile(
    r"(?<![\w.])[-(]{0,50}\d(?:[\d +*/^()\N{MULTIPLICATION SIGN}÷-]|\.\d){0,2000}(?<=[\d)])(?!\w)"
)
_OPERATION = re.compile(r"[\d)] ?[+*^\N{MULTIPLICATION SIGN}÷]|[\d)] [-/] |\)[-/]|[-/]\(")
_BY_A_FRACTION = re.compile(r"(?:÷ ?| / )\d+/\d")
_QUOTED = re.compile(r"""(?<!\w)(?:"[^"\n]+"|'[^'\n]+'|\u201c[^\u201c\u201d\n]+\u201d)(?!\w)""")
_AFTER_COLON = re.compile(r":\s((?:[^:?.!\n]|\.(?=\w))+)[.?]?$")
_COMMA_LIST = re.compile(r"\b[^\W\d]+(?:, (?!and\b)[^\W\d]+){2,}(?:,? and [^\W\d]+)?\b")
_SEPARATOR = re.compile(r",? and |[,;] ?")


@dataclass(frozen=True)
class Value:
    kind: Kind
    value: Any
    start: int
    end: int
    forms: frozenset[str] = frozenset()
    """How it differs from plain positive digits, as by being `decimal`, `negative` or `grouped`."""
    other: float | None = None
    """What the number is under the other decimal mark."""
    is_ambiguous: bool = False
    currency: str = ""

    def holds(self, other: "Value") -> bool:
        return self.start <= other.start and other.end <= self.end


def find_values(text: str, table: Data | None = None) -> list[Value]:
    """In order, the longest first. They overlap: a list is a value, and so is each number in it."""
    if len(text) > LONGEST_QUESTION:
        return []
    dates = list(_dates(text))
    numbers = [each for each in _numbers(text) if not any(date.holds(each) for date in dates)]
    found = [*dates, *numbers, *_lists(text, numbers), *_expressions(text, [*dates, *numbers])]
    found += [
        Value("text", each[0][1:-1], each.start() + 1, each.end() - 1) for each in _QUOTED.finditer(text)
    ]
    found += _names(text, table) if table else _word_lists(text)
    return sorted(found, key=lambda each: (each.start, -each.end))


def outermost(values: Sequence[Value]) -> list[Value]:
    kept: list[Value] = []
    for value in values:
        if not kept or value.start >= kept[-1].end:
            kept.append(value)
    return kept


def shape(text: str, table: Data | None = None) -> tuple[str, ...]:
    """The words between the values. Questions of one shape have their values in the same places."""
    parts, at = [], 0
    for value in outermost(find_values(text, table)):
        parts += [*text[at : value.start].casefold().split(), f"<{value.kind}>"]
        at = value.end
    return (*parts, *text[at:].casefold().split())


def spellings(name: str, text: str) -> Iterator[tuple[int, int]]:
    """Where the text has this name, in any case and with any punctuation, or its plural."""
    if runs := re.findall(r"[^\W_]+", name):
        # "A" may be a cell, but "a" is an article.
        flags = re.NOFLAG if len(name) == 1 else re.IGNORECASE
        for found in re.finditer(r"(?<!\w)" + r"[\W_]{0,3}".join(runs) + r"(?:e?s)?(?!\w)", text, flags):
            yield found.span()


def words_in(text: str) -> Iterator[Value]:
    return (Value("word", found[0], *found.span()) for found in re.finditer(r"[^\W\d_]+", text))


def terms(text: str) -> list[str]:
    """The stems of its telling words."""
    from tooltriage.tools.ranking import stems  # It loads NumPy, which a verified wording does not need.

    return stems(text)


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def plain(number: float) -> int | float:
    """Without the noise of floating point, and whole if it can be."""
    if isinstance(number, int):
        return number
    short = float(f"{number:.14g}")
    return int(short) if short.is_integer() and abs(short) < 1e15 else short


def forms_of(value: object) -> frozenset[str]:
    if isinstance(value, list):
        return frozenset().union(*map(forms_of, value))
    if isinstance(value, str):
        words = (each.value for each in words_in(value))
        return frozenset(_LOWER if word == word.lower() else _CAPITALS for word in words)
    if not isinstance(value, int | float):
        return frozenset()
    found = {"negative": value < 0, "zero": value == 0, "decimal": value % 1 != 0}
    return frozenset(form for form, holds in found.items() if holds)


def _numbers(text: str) -> list[Value]:
    runs = [(found.start(), found[0]) for found in _RUN.finditer(text)]
    # A number that can be read in one way only, such as 4.5, shows the writer's decimal mark.
    shown = {mark for _, run in runs if len(read := _readings(run)) == 1 and _has_mark(run) for mark in read}
    numbers: list[Value] = []
    for start, run in runs:
        # Where the commas cannot be part of one number, they part a list.
        pieces = (
            [(0, run)]
            if _readings(run)
            else [(each.start(), each[0]) for each in re.finditer(r"[\d.]+", run)]
        )
        for offset, piece in pieces:
            if (read := _readings(piece)) and (not numbers or numbers[-1].end <= start + offset):
                if len(read) > 1 and len(shown) == 1:
                    read = {mark: read[mark] for mark in shown}
                numbers.append(_number(text, start + offset, piece, read))
    for found in _SPELT.finditer(text):
        if not any(each.start < found.start() < each.end for each in numbers):
            words = re.split("[ -]", found[0].lower().removesuffix(" and a half"))
            value = plain(int(spelt_numbers(words)[0]) + (0.5 if found[1] else 0))
            numbers.append(Value("number", value, *found.span(), forms_of(value) | {"spelt"}))
    return sorted(numbers, key=lambda each: each.start)


def _has_mark(digits: str) -> bool:
    return "." in digits or "," in digits


def _readings(digits: str) -> dict[str, float]:
    if digits.isdecimal():
        return {"point": int(digits)} if len(digits) <= 100 else {}
    read = {mark: amount.value for mark in _MARKS if (amount := parse_amount(digits, mark))}
    return read if _has_mark(digits) else dict(list(read.items())[:1])


def _number(text: str, start: int, digits: str, readings: dict[str, float]) -> Value:
    end, factor, forms = start + len(digits), 1.0, set()
    sign = _SIGN.search(text, max(start - 3, 0), start)
    assert sign is not None  # Every part of it is optional.
    if tail := _TAIL.match(text, end):
        factor = 1 / int(tail["under"]) if tail["under"] else SCALES.get(tail["scale"], 1000)
        forms.add("fraction" if tail["under"] else "scaled")
        end = tail.end()
    elif text[end : end + 1].isalpha() and (scale := unicodedata.numeric(text[end], 0)):
        factor, end = scale, end + 1
        forms.add("scaled")
    if not re.fullmatch(r"(?:0|[1-9]\d*)?(?:\.\d+)?", digits):
        forms.add("grouped" if "point" in readings else "decimal comma")
    signed = -1 if sign[1] or sign[3] else 1
    value, *others = (signed * (each if factor == 1 else each * factor) for each in readings.values())
    return Value(
        "number",
        plain(value),
        sign.start(),
        end,
        forms_of(plain(value)) | forms,
        other=plain(others[0]) if others else None,
        # Thousands are far more usual than three decimals after a comma. After a point, neither is.
        is_ambiguous=bool(others) and "." in digits,
        currency=(sign[2] or "").strip(),
    )


def _lists(text: str, numbers: Sequence[Value]) -> Iterator[Value]:
    runs: list[list[Value]] = []
    for number in numbers:
        gap = text[runs[-1][-1].end : number.start] if runs else ""
        if gap == " " or _SEPARATOR.fullmatch(gap):
            runs[-1].append(number)
        else:
            runs.append([number])
    for run in (run for run in runs if len(run) > 1):
        forms = frozenset().union(*(each.forms for each in run))
        is_ambiguous = len({each.currency for each in run}) > 1 or any(
            each.is_ambiguous or may_be_a_list(text[each.start : each.end]) for each in run
        )
        items = [each.value for each in run]
        yield Value("numbers", items, run[0].start, run[-1].end, forms, None, is_ambiguous, run[0].currency)


def may_be_a_list(written: str) -> bool:
    """Among other numbers, 1,200 is one, but 100,200,300 and 100 200 may be several."""
    return bool(re.search(r"\d,\d+,\d|\d \d", written))


def _dates(text: str) -> Iterator[Value]:
    for found in _DATE.finditer(text):
        day = certain_date(found[0])
        if day or found[1]:
            form = frozenset([re.sub(r"\w+", "_", re.sub(r"\d{4}", "Y.", found[0]))])
            date = Value("date", day and day.date().isoformat(), *found.span(), form, is_ambiguous=not day)
            yield date
            if found[1]:
                parts = [int(each) for each in found[0].split(found[1])]
                yield replace(date, kind="date parts", value=parts)
                yield replace(date, kind="text", value=found[0])
    yield from (Value("text", found[0], *found.span(), frozenset(["time"])) for found in _TIME.finditer(text))


def _expressions(text: str, others: Sequence[Value]) -> Iterator[Value]:
    """One with a date in it is no arithmetic, and "3 ÷ 1/2" is not read from left to right."""
    for found in _ARITHMETIC.finditer(text):
        if _OPERATION.search(found[0]) and found[0].count("(") == found[0].count(")"):
            value = Value("expression", found[0], *found.span())
            is_unclear = any(
                (each.is_ambiguous or each.kind == "date") and value.holds(each) for each in others
            )
            yield replace(value, is_ambiguous=is_unclear or bool(_BY_A_FRACTION.search(found[0])))


def _word_lists(text: str) -> Iterator[Value]:
    spans = [found.span() for found in _COMMA_LIST.finditer(text)]
    if (found := _AFTER_COLON.search(text)) and not re.search(r"\d", found[1]):
        spans.insert(0, found.span(1))
    for start, end in dict.fromkeys(spans):
        written = text[start:end]
        items = _SEPARATOR.split(written) if re.search(r"\w[,;]", written) else written.split()
        # "b a c in reverse order" may not be a list of six words.
        is_prose = any(
            word.isalpha() and len(word) > 1 and not terms(word) for word in " ".join(items).split()
        )
        forms = frozenset(["phrases"] if any(" " in item for item in items) else [])
        yield Value("words", items, start, end, forms, is_ambiguous=is_prose)
        yield Value("text", written, start, end, frozenset(["unquoted"]), is_ambiguous=is_prose)


def _names(text: str, table: Data) -> Iterator[Value]:
    """Its columns and cells."""
    cells = (cell for column in table.data if str in column.types for cell in column.distinct)
    lowered = text.lower()
    for name in dict.fromkeys([*table.columns, *cells]):
        first = re.search(r"[^\W_]+", name) if isinstance(name, str) else None
        if first and first[0].lower() in lowered:
            yield from (Value("name", name, *span) for span in spellings(name, text))
