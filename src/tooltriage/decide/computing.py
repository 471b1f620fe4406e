"""Clear signs that a question holds something to work out. They choose a prompt or a kind of help."""

import re

from tooltriage.core.answers import words
from tooltriage.core.numbers import NUMBER_WORDS
from tooltriage.core.question import Question

_FORMULA = re.compile(
    r"[\d)] ?(?:[+*^=\N{MULTIPLICATION SIGN}÷]|\*\*) ?[-(\d]|[\d)] [/x] [-(\d]|\bis \d+ - \d"
    r"|\b\d*[a-z] ?[+*^=] ?[\d(]|\\[a-z]{2,}\b|\$[^\s\d$][^$]*\$"
    r"|(?:^|[.?!:]\s+)(?:calculate|compute|evaluate|solve|simplify|sort)\b"
)
_NUMBER = re.compile(r"(?<![\w.])\d+(?:[.,:]\d+)*(?!st\b|nd\b|rd\b|th\b|s\b|\d)")
_YEAR = re.compile(r"\b(?:1[5-9]|20)\d\d(?:[-\N{EN DASH}/]\d{2,4})?\b")


def surely_computes(question: Question) -> bool:
    return bool(question.table or _FORMULA.search(question.text.lower()))


def may_compute(question: Question) -> bool:
    """Whether it is worth asking the model."""
    return any(map(str.isdigit, question.text)) or _amounts(question.text) > 1


def looks_computed(question: Question) -> bool:
    """The best guess without a model."""
    return surely_computes(question) or _amounts(question.text) > 1


def _amounts(text: str) -> int:
    """A year usually names an event."""
    return len(_NUMBER.findall(_YEAR.sub("", text))) + sum(word in NUMBER_WORDS for word in words(text))
