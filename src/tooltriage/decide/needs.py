"""Whether a question is one to compute or one to look up. It takes no model call, and knows English only."""

import re

from tooltriage.core.answers import words
from tooltriage.core.numbers import NUMBER_WORDS
from tooltriage.core.question import Question

_FORMULA = re.compile(
    r"[\d)] ?(?:[+*^=\N{MULTIPLICATION SIGN}÷]|\*\*) ?[-(\d]|[\d)] [-/x] [-(\d]"
    r"|\b\d*[a-z] ?[+*^=] ?[\d(]|\d ?(?:%|percent) of \$?\d|\d!\s*[?=/]"
    r"|\d (?:plus|minus|times|divided by|mod) -?\d"
    r"|\d (?:multiplied by|to the power|squared|cubed|factorial)|(?:root|factorial|log\w{0,20}) of \d"
    r"|\\(?:frac|sqrt|sum|times|cdot|le|ge|pi|binom|log|sin|cos)\b|\$[^\s\d$][^$]*\$"
)
_COMMAND = re.compile(
    r"(?:^|[.?!:,]\s+|\bplease |\byou )"
    r"(?:calculate|compute|evaluate|solve|simplify|sort|alphabeti[sz]e|reverse|multiply|divide|subtract|convert)\b"
)
_MATH_TERM = re.compile(
    r"\b(?:sum|product|average|mean|median|mode|remainder|quotient|ratio|probability|percentage|primes?|divisors?"
    r"|divisible|multiple|factors?|digits?|integers?|area|perimeter|volume|interest|difference|fibonacci)\b"
)
_ASKS_AMOUNT = re.compile(
    r"\b(?:how (?:many|much|long|far|old|fast|tall|high)"
    r"|total|altogether|cost|price|profit|balance|height|weight|distance|maximum number)\b"
)
_STATEMENT = re.compile(r"[a-z\d%]{2}[.:]\s+\w|\d[.:]\s+\w|^if\b|\bif\b(?:(?!\bif\b)[^?])*\d")
_TIME_SPAN = re.compile(
    r"\bhow many (?:days|weeks|months|years|hours|minutes)\b.{0,30}\b(?:between|from|after|before)\b"
)
_DIGITS = re.compile(r"(?<![\w.])\d+(?:[.,:]\d+)*(?!st\b|nd\b|rd\b|th\b|s\b|\d)")
_YEAR = re.compile(r"\b(?:1[5-9]|20)\d\d(?:[-\N{EN DASH}/]\d{2,4})?\b")
_RANGE = re.compile(r"\b(from|in|between) \d+ - \d+\b(?! ?[-+*/])")
_QUANTITY_WORDS = {*NUMBER_WORDS, "half", "twice", "double", "triple", "dozen", "thrice", "quarter"}


def needs_computing(question: Question) -> bool:
    """True where the question itself holds the data to work on."""
    if question.table:
        return True
    text = question.text.lower()
    if _FORMULA.search(_RANGE.sub(r"\1", text)) or _COMMAND.search(text):
        return True
    # A year usually names an event, where other numbers are amounts.
    years = len(_YEAR.findall(text))
    amounts = len(_DIGITS.findall(_YEAR.sub("", text))) + sum(word in _QUANTITY_WORDS for word in words(text))
    if _TIME_SPAN.search(text) and amounts + years >= 2 and (years or "between" in text):
        return True
    # Amounts in a bare question, as in "What do tickets for 2 adults cost?", need facts from elsewhere.
    states_facts = bool(_STATEMENT.search(text))
    if _MATH_TERM.search(text):
        return amounts >= (1 if states_facts else 2)
    if _ASKS_AMOUNT.search(text):
        return amounts >= (1 if states_facts else 3)
    return states_facts and amounts >= 4
