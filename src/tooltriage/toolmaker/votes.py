"""The vote between programs' answers."""

from collections.abc import Sequence

from tooltriage.core.numbers import find_numbers, parse_number
from tooltriage.grading.short import same_answer


def majority(answers: Sequence[str]) -> list[int]:
    """The indexes of the most common answer. A tie goes to the earliest."""
    backers = ([at for at, other in enumerate(answers) if agree(answer, other)] for answer in answers)
    return max(backers, key=len)


def agree(left: str, right: str) -> bool:
    """Stricter than for prose: "North" is not "North East", and the order of a list matters."""
    if left.casefold().split() == right.casefold().split():
        return True
    has_bare_number = any(parse_number(answer) is not None for answer in (left, right))
    return (
        has_bare_number and len(find_numbers(left)) == len(find_numbers(right)) and same_answer(left, right)
    )
