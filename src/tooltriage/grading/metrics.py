"""Scoring an answer against gold answers. Every score lies in [0, 1]."""

import inspect
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from tooltriage.core.answers import chosen_option, contains, words
from tooltriage.core.concurrency import run_sync
from tooltriage.core.dates import certain_date, stated_date
from tooltriage.core.errors import InputError, TooltriageError, one_line
from tooltriage.core.numbers import parse_number
from tooltriage.core.plugins import function_name, load_function
from tooltriage.core.refusals import is_refusal
from tooltriage.grading.algebra import same_expression
from tooltriage.grading.formulas import is_formula
from tooltriage.grading.latex import final_expression, is_symbolic, plain_numbers, states_an_expression
from tooltriage.grading.quantities import parse_quantity, stated_quantity

Metric = Callable[[str, str, Sequence[str]], float]
"""From the answer, one gold answer and the choices."""

Grader = str | Callable[[str, str], Any]
"""A metric's name, or the user's function from an answer and a gold answer to a score, or its
`module:attribute`."""

_WORDS_READ = 30
# Answers that are made of what normalising removes: option A, brackets and operators.
_SYMBOLIC = re.compile(r"\(?A\)?|[\[\](){}<>+*/=^&|~\s-]+")
# Letters that Unicode does not take apart into a base and an accent.
_BASE_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"})
_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]")


def grade(answer: str, golds: Sequence[str], choices: Sequence[str] = (), metric: Grader = "auto") -> float:
    """The best score against any gold answer."""
    measure = _measure(metric)
    # "No idea" is not "no", but a title can sound like a refusal.
    if measure in METRICS.values() and is_refusal(answer, choices):
        golds = [gold for gold in golds if is_refusal(gold)]
    return max((measure(answer, gold, choices) for gold in golds), default=0.0)


def check_metric(metric: Grader) -> None:
    _measure(metric)


def metric_name(metric: Grader) -> str:
    return metric if isinstance(metric, str) else function_name(metric)


def _measure(metric: Grader) -> Metric:
    if callable(metric):
        return lambda answer, gold, _: _own_score(metric, answer, gold)
    if metric in METRICS:
        return METRICS[metric]
    if ":" in str(metric):
        return _measure(load_function(metric))
    raise InputError(
        f"Unknown metric {metric!r}. Choose from {', '.join(METRICS)}, judge, or give module:attribute."
    )


def _own_score(grader: Callable[[str, str], Any], answer: str, gold: str) -> float:
    if not answer.strip():
        return 0.0
    try:
        given = grader(answer, gold)
        given = run_sync(given) if inspect.iscoroutine(given) else given
    except Exception as error:
        raise TooltriageError(f"The grader {function_name(grader)} failed: {one_line(error)}") from error
    if not hasattr(given, "__float__") or not 0 <= given <= 1:
        shown = one_line(repr(given), 60)
        raise InputError(f"The grader {function_name(grader)} must give a score from 0 to 1, not {shown}.")
    return float(given)


def _auto(answer: str, gold: str, choices: Sequence[str]) -> float:
    if choices and chosen_option(gold, choices) is not None:
        return _choices(answer, gold, choices)
    plain = plain_numbers(gold)
    if parse_number(plain) is not None:
        return _numeric(answer, gold, choices)
    if is_symbolic(plain) or is_formula(plain):
        return _math(answer, gold, choices)
    # A spreadsheet rewrites a date in digits, however it was typed.
    if not re.search("[a-z]", gold) and (day := certain_date(gold)) and stated_date(answer) == day:
        return 1.0
    if parse_quantity(plain):
        # In a sentence the unit must be there too: "5 people" is not "5 km".
        said = stated_quantity(plain_numbers(answer))
        if parse_quantity(plain_numbers(answer)):
            return _numeric(answer, gold, choices)  # As words, €5 million would be $5 million.
        if said and (said.unit or said.scale > 1):
            return _numeric(answer, gold, choices) or _contains(answer, gold, choices)
    return _contains(answer, gold, choices)


def _exact_match(answer: str, gold: str, choices: Sequence[str]) -> float:
    return float(_terms(answer) == _terms(gold) != [])


def _f1(answer: str, gold: str, choices: Sequence[str]) -> float:
    said, wanted = Counter(_terms(answer)), Counter(_terms(gold))
    shared = (said & wanted).total()
    return 2 * shared / (said.total() + wanted.total()) if shared else 0.0


def _contains(answer: str, gold: str, choices: Sequence[str]) -> float:
    # Only the opening counts, so that listing many guesses does not pay.
    opening = " ".join(answer.split()[:_WORDS_READ])
    if (gold.strip() == "(A)" and "(A)" in opening) or _exact_match(answer, gold, choices):
        return 1.0
    if len(_UNSPACED.findall(gold)) > 1:  # Chinese and Japanese have no spaces; a word is about two signs.
        opening, gold = (_UNSPACED.sub(r" \g<0> ", text) for text in (opening[: 2 * _WORDS_READ], gold))
    readings = (_words(opening), _words(opening, keep_articles=True))
    return float(any(contains(said, _words(gold)) for said in readings))


def _numeric(answer: str, gold: str, choices: Sequence[str]) -> float:
    plain = plain_numbers(answer)
    if states_an_expression(plain):
        return _math(answer, gold, choices)
    said, wanted = stated_quantity(plain), stated_quantity(plain_numbers(gold))
    return float(said is not None and wanted is not None and said.equals(wanted))


def _math(answer: str, gold: str, choices: Sequence[str]) -> float:
    return float(bool(_terms(gold)) and same_expression(final_expression(answer), final_expression(gold)))


def _choices(answer: str, gold: str, choices: Sequence[str]) -> float:
    wanted = chosen_option(gold, choices)
    return float(wanted is not None and chosen_option(answer, choices) == wanted)


def _terms(text: str) -> list[str]:
    if not _SYMBOLIC.fullmatch(text.strip()):
        return _words(text)
    return ["a"] if "A" in text else list("".join(text.split()))


def _words(text: str, *, keep_articles: bool = False) -> list[str]:
    return words(text.casefold().translate(_BASE_LETTERS), keep_articles=keep_articles)


METRICS: dict[str, Metric] = {
    "auto": _auto,  # Where there is a model, evaluation/scoring.py puts unequal texts to the judge.
    "plain": _auto,
    "exact_match": _exact_match,
    "f1": _f1,
    "contains": _contains,
    "numeric": _numeric,
    "math": _math,
    "choices": _choices,
}
