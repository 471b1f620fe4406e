"""The values that a question mentions: numbers, lists, expressions, and its table's cells and columns."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Any, Literal

from tooltriage.core.numbers import NUMBER_WORDS, parse_number
from tooltriage.core.question import Question
from tooltriage.core.table import Data
from tooltriage.toolmaker.tables import column_kinds
from tooltriage.toolmaker.wording.vocabulary import CUES, FILLERS, SAME_AS

Kind = Literal["number", "numbers", "date", "expression", "text", "words", "cell", "column"]

_NUMBER = (
    r"(?:(?<![\w)])[-\N{MINUS SIGN}])?[$€£¥]?(?<![\w.])"
    r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d{1,300}(?!\d)|(?=\.\d))(?:\.\d{1,300})?(?:/[1-9]\d{0,20})?"
)
_NUMBERS = re.compile(rf"\[?{_NUMBER}(?:(?:,? and |[,;] ?| ){_NUMBER}){{2,}}\]?")
_ONE_NUMBER = re.compile(rf"{_NUMBER}|\b(?ai:{'|'.join(NUMBER_WORDS)})\b")
_DATE = re.compile(r"\b\d{1,4}([-/.])\d{1,2}\1\d{1,4}\b|\b\d{1,2}:\d\d(?::\d\d)?\b")
_ARITHMETIC = re.compile(
    r"(?<![\w.])[-(]{0,50}\d(?:[\d +*/^()\N{MULTIPLICATION SIGN}÷-]|\.\d)*(?<=[\d)])(?!\w)"
)
_OPERATION = re.compile(r"[\d)] ?[+*^\N{MULTIPLICATION SIGN}÷]|[\d)] [-/] |\)[-/]|[-/]\(")
_QUOTED = re.compile(r"""(?<!\w)(?:"([^"\n]+)"|'([^'\n]+)'|\u201c([^\u201c\u201d\n]+)\u201d)(?!\w)""")
_AFTER_COLON = re.compile(r":\s+((?:[^:?.!\n]|\.(?=\w))+?)\.?$")
_COMMA_LIST = re.compile(r"\b[^\W\d]+(?:, (?!and\b)[^\W\d]+){2,}(?:,? and [^\W\d]+)?\b")
_SEPARATOR = re.compile(r",? and |[,;] ?")
_RUN = re.compile(r"[^\W_]+")


@dataclass(frozen=True)
class Mention:
    kind: Kind
    value: Any
    text: str
    start: int
    end: int


def find_mentions(question: Question) -> list[Mention]:
    """In order of appearance. Where two overlap, the more specific kind wins."""
    found: list[Mention] = []
    taken: set[int] = set()
    for mention in _candidates(question):
        if taken.isdisjoint(span := range(mention.start, mention.end)):
            taken.update(span)
            found.append(mention)
    return sorted(found, key=lambda mention: mention.start)


def plain_number(value: Fraction) -> int | float:
    return int(value) if value.denominator == 1 else float(value)


def _candidates(question: Question) -> Iterator[Mention]:
    text = question.text
    if question.table:
        yield from sorted(_in_table(text, question.table), key=lambda each: each.start - each.end)
    for found in _QUOTED.finditer(text):
        yield Mention("text", found[0][1:-1], found[0][1:-1], *found.span())
    for found in _DATE.finditer(text):
        yield Mention("date", [int(part) for part in _RUN.findall(found[0])], found[0], *found.span())
    yield from _expressions(text)
    for found in _NUMBERS.finditer(text):
        items = re.findall(_NUMBER, found[0])
        if re.search(r"\d,\d", re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", found[0])):
            items = re.findall(_NUMBER, found[0].replace(",", " "))  # Bare commas part this list.
        numbers = [_number(each) for each in items]
        yield Mention("numbers", numbers, found[0], *found.span())
    if not question.table:
        yield from _word_lists(text)
    for found in _ONE_NUMBER.finditer(text):
        yield Mention("number", _number(found[0]), found[0], *found.span())


def _number(text: str) -> int | float:
    value = parse_number(text)
    return NUMBER_WORDS[text.casefold()] if value is None else plain_number(value)


def _expressions(text: str) -> Iterator[Mention]:
    for found in _ARITHMETIC.finditer(text):
        if _OPERATION.search(found[0]) and found[0].count("(") == found[0].count(")"):
            yield Mention("expression", found[0], found[0], *found.span())


def _word_lists(text: str) -> Iterator[Mention]:
    if (found := _AFTER_COLON.search(text)) and not _ONE_NUMBER.fullmatch(found[1]):
        items = _SEPARATOR.split(found[1]) if re.search("[,;]", found[1]) else found[1].split()
        if not _reads_as_prose(found[1], items):
            yield Mention("words", items, found[1], *found.span(1))
    for found in _COMMA_LIST.finditer(text):
        yield Mention("words", _SEPARATOR.split(found[0]), found[0], *found.span())


def _reads_as_prose(text: str, items: list[str]) -> bool:
    """So that "b a c in reverse order" is not taken for a list of six words."""
    if any(_ONE_NUMBER.fullmatch(word) and word[-1].isdigit() for word in text.split()):
        return True
    phrases = [item.casefold().split() for item in items] if "," in text else [text.casefold().split()]
    common = [[word.isalpha() and _is_common(word) for word in phrase] for phrase in phrases]
    if "," in text:
        return any(len(flags) > 1 and any(flags) for flags in common)
    return any(left and right for left, right in pairwise(common[0]))


def _is_common(word: str) -> bool:
    return len(word) > 1 and (word in FILLERS or word in CUES or word in SAME_AS)


def _in_table(text: str, table: Data) -> Iterator[Mention]:
    kinds = column_kinds(table)
    counts = Counter(kinds)
    # Naming the only column of its kind chooses nothing.
    names: dict[str, Kind] = {
        name: "column" for name, kind in zip(table.columns, kinds, strict=True) if counts[kind] > 1
    }
    for at, kind in enumerate(kinds):
        if kind == "text":
            names |= {cell: "cell" for cell in table.data[at].distinct if isinstance(cell, str)}
    lowered = text.lower()
    for name, role in names.items():
        runs = _RUN.findall(name)
        if runs and all(run.lower() in lowered for run in runs) and parse_number(name) is None:
            # "A" may be a cell, but "a" is an article.
            flags = re.NOFLAG if name.lower() in FILLERS else re.IGNORECASE
            spelling = r"(?<!\w)" + r"\W{0,3}".join(runs) + r"(?:e?s)?(?!\w)"
            for found in re.finditer(spelling, text, flags):
                yield Mention(role, name, name, *found.span())
