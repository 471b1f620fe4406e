"""Agreement between two answers, where it can be settled without a judge."""

from collections.abc import Sequence

from tooltriage.core.answers import chosen_option
from tooltriage.core.refusals import is_refusal
from tooltriage.grading.latex import plain_numbers
from tooltriage.grading.quantities import parse_quantity


def exact_agreement(question_text: str, first: str, second: str, choices: Sequence[str] = ()) -> bool | None:
    """True or False for equal texts and for plain numbers, options, dates and formulas. Otherwise None."""
    if is_refusal(first, choices) or is_refusal(second, choices):
        return False
    if first.split() == second.split():
        return True
    one, other = (chosen_option(text, choices) if choices else None for text in (first, second))
    if one is not None and other is not None:
        return one == other
    left, right = (parse_quantity(plain_numbers(text)) for text in (first, second))
    return left.equals(right) or right.equals(left) if left and right else None
