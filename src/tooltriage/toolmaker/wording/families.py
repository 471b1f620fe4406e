"""Grouping questions into families, by wording alone, so that answers cannot shape the test of a tool."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from difflib import SequenceMatcher
from statistics import fmean

from tooltriage.toolmaker.tables import column_kinds
from tooltriage.toolmaker.wording.pattern import Pattern, learn_pattern
from tooltriage.toolmaker.wording.reading import Reading

SMALLEST_FAMILY = 3
"""One example to make a tool from, and two that the maker did not see."""

_SAME_WORDING = 0.6
# A table's shape and the cells that are named already say much of what a question asks.
_SAME_TABLE_WORDING = 0.3
_SAME_TOPIC = 0.5


def group_by_wording(readings: Sequence[Reading]) -> list[list[int]]:
    """Indexes of questions that have one skeleton and mostly the same words, largest group first."""

    def alike(left: Reading, right: Reading) -> bool:
        return SequenceMatcher(None, left.words, right.words, autojunk=False).ratio() >= _threshold(left)

    return _group(readings, range(len(readings)), lambda each: (each.skeleton, _shape(each)), alike)


def group_by_topic(readings: Sequence[Reading], among: Iterable[int]) -> list[list[int]]:
    """Indexes of questions that hold the same kinds of value and share a topic, however they are worded."""

    def key(reading: Reading) -> Hashable:
        return tuple(sorted(mention.kind for mention in reading.mentions)), _shape(reading)

    def alike(left: Reading, right: Reading) -> bool:
        return len(left.stems & right.stems) >= _SAME_TOPIC * max(len(left.stems), len(right.stems), 1)

    return _group(readings, among, key, alike)


def regular_pattern(readings: Sequence[Reading]) -> Pattern | None:
    """The family's pattern, if enough of the wording is fixed for it to tell questions apart."""
    if len({reading.skeleton for reading in readings}) > 1:
        return None
    pattern = learn_pattern(readings)
    fixed_share = len(pattern.words) / (fmean(len(reading.words) for reading in readings) or 1)
    return pattern if fixed_share >= 0.8 * _threshold(readings[0]) else None


def _threshold(reading: Reading) -> float:
    return _SAME_TABLE_WORDING if reading.question.table and len(reading.skeleton) > 1 else _SAME_WORDING


def _shape(reading: Reading) -> Hashable:
    return column_kinds(reading.question.table) if reading.question.table else None


def _group(
    readings: Sequence[Reading],
    among: Iterable[int],
    key: Callable[[Reading], Hashable],
    alike: Callable[[Reading, Reading], bool],
) -> list[list[int]]:
    by_key: dict[Hashable, list[list[int]]] = defaultdict(list)
    for index in among:
        groups = by_key[key(readings[index])]
        home = next((group for group in groups if alike(readings[group[0]], readings[index])), None)
        if home is None:
            groups.append([index])
        else:
            home.append(index)
    return sorted((group for groups in by_key.values() for group in groups), key=len, reverse=True)
