"""Scoring an answer against gold answers. Every score lies in [0, 1]."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from tooltriage.core.answers import chosen_option, contains, same_number, stated_number, words
from tooltriage.core.errors import InputError
from tooltriage.core.numbers import parse_number
from tooltriage.core.refusals import is_refusal

Metric = Callable[[str, str, Sequence[str]], float]
"""From the answer, one gold answer and the choices."""

_WORDS_READ = 30
# Answers that are made of what normalising removes: option A, brackets and operators.
_SYMBOLIC = re.compile(r"\(?A\)?|[\[\](){}<>+*/=^&|~\s-]+")


def grade(answer: str, golds: Sequence[str], choices: Sequence[str] = (), metric: str = "auto") -> float:
    """The best score against any gold answer."""
    check_metric(metric)
    if is_refusal(answer, choices):  # "No idea" is not "no", but a title can sound like a refusal.
        golds = [gold for gold in golds if is_refusal(gold)]
    return max((METRICS[metric](answer, gold, choices) for gold in golds), default=0.0)


def check_metric(metric: str) -> None:
    if metric not in METRICS:
        raise InputError(f"Unknown metric {metric!r}. Choose from {', '.join(METRICS)}.")


def _auto(answer: str, gold: str, choices: Sequence[str]) -> float:
    if choices and chosen_option(gold, choices) is not None:
        return _choices(answer, gold, choices)
    return (_contains if parse_number(gold) is None else _numeric)(answer, gold, choices)


def _exact_match(answer: str, gold: str, choices: Sequence[str]) -> float:
    return float(_terms(answer) == _terms(gold) != [])


def _f1(answer: str, gold: str, choices: Sequence[str]) -> float:
    said, wanted = Counter(_terms(answer)), Counter(_terms(gold))
    shared = (said & wanted).total()
    return 2 * shared / (said.total() + wanted.total()) if shared else 0.0


def _contains(answer: str, gold: str, choices: Sequence[str]) -> float:
    # Only the opening counts, so that listing many guesses does not pay.
    opening = " ".join(answer.split()[:_WORDS_READ])
    if gold.strip() == "(A)" and "(A)" in opening:
        return 1.0
    readings = (words(opening), words(opening, keep_articles=True))
    return float(any(contains(said, words(gold)) for said in readings)) or _exact_match(answer, gold, choices)


def _numeric(answer: str, gold: str, choices: Sequence[str]) -> float:
    said, wanted = stated_number(answer), stated_number(gold)
    return float(said is not None and wanted is not None and same_number(said, wanted))


def _choices(answer: str, gold: str, choices: Sequence[str]) -> float:
    wanted = chosen_option(gold, choices)
    return float(wanted is not None and chosen_option(answer, choices) == wanted)


def _terms(text: str) -> list[str]:
    if not _SYMBOLIC.fullmatch(text.strip()):
        return words(text)
    return ["a"] if "A" in text else list("".join(text.split()))


METRICS: dict[str, Metric] = {
    "auto": _auto,
    "exact_match": _exact_match,
    "f1": _f1,
    "contains": _contains,
    "numeric": _numeric,
    "choices": _choices,
}
