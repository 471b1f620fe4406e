"""Agreement between two answers, where it can be settled without a judge."""

import re
from collections.abc import Sequence

from tooltriage.core.answers import ANNOUNCES, marked_option, words
from tooltriage.core.dates import certain_date
from tooltriage.core.numbers import NUMBER_WORDS, SCALES
from tooltriage.core.refusals import is_refusal
from tooltriage.grading import algebra
from tooltriage.grading.formulas import is_formula
from tooltriage.grading.latex import is_symbolic, plain_numbers, unboxed
from tooltriage.grading.quantities import Quantity, parse_quantity, same_number


def exact_agreement(question_text: str, first: str, second: str, choices: Sequence[str] = ()) -> bool | None:
    """True or False for equal texts, a refusal, and plain numbers, options, dates and formulas. Else None."""
    if is_refusal(first, choices) or is_refusal(second, choices):
        return False
    if _spelling(first) == _spelling(second):
        return True
    if choices:
        options = [marked_option(text, choices) for text in (first, second)]
        if None not in options:
            return options[0] == options[1]
    first, second = _value(first), _value(second)
    if (day := certain_date(first)) and (other_day := certain_date(second)):
        return day == other_day
    left, right = _quantity(first), _quantity(second)
    if left and right:
        return _same_amount(question_text, left, right)
    if all(_is_mathematics(*each) for each in ((first, left), (second, right))) and algebra.is_installed():
        # math-verify reads an equation on one side as its result, which is fair only if it holds both ways.
        verdicts = {algebra.same_expression(first, second), algebra.same_expression(second, first)}
        return verdicts.pop() if len(verdicts) == 1 else None
    return None


def _spelling(text: str) -> list[str]:
    """Case counts beside a number or in a formula, where 5 mW is not 5 MW."""
    bare = text.strip().removesuffix(".")
    return (bare if re.search(r"[\d=\\]", bare) else bare.casefold()).split()


def _value(text: str) -> str:
    """The text, or what it announces as its one answer, without decoration."""
    announced = ANNOUNCES.split(text)
    if len(announced) == 2:
        text = unboxed(text) or announced[1]
    return plain_numbers(text.strip(" \t\n:*").removesuffix(".").strip("*"))


def _quantity(text: str) -> Quantity | None:
    return parse_quantity(str(NUMBER_WORDS.get(text.casefold(), text)))


def _same_amount(question_text: str, left: Quantity, right: Quantity) -> bool | None:
    if left.unit and right.unit and left.unit != right.unit:
        return None  # One may be the other, converted.
    if same_number(left.number * left.scale, right.number * right.scale):
        return True
    if not (left.equals(right) or right.equals(left)):
        return False
    # 50% is 0.5, but 5 million is 5 only where the question asks for millions.
    asked = {1, *(SCALES.get(word.removesuffix("s")) for word in words(question_text))}
    return {left.scale, right.scale} <= asked


def _is_mathematics(text: str, quantity: Quantity | None) -> bool:
    if quantity:
        return quantity.unit is None and quantity.scale == 1 and not text.isalpha()
    has_words = re.search(r"(?<![\\{\w])[^\W\d]{3}", text)
    return is_formula(text) or (is_symbolic(text) and not has_words)
