"""Whether two short answers say the same, without a model."""

from collections.abc import Sequence
from fractions import Fraction

from tooltriage.core.answers import chosen_option, stated_number, words
from tooltriage.core.numbers import NUMBER_WORDS, find_numbers, parse_number
from tooltriage.core.refusals import is_refusal
from tooltriage.grading.quantities import same_number

_NEGATIONS = {"no", "not", "never", "neither", "nor", "isnt", "wasnt", "arent", "doesnt", "didnt", "cannot"}


def same_answer(left: str, right: str, choices: Sequence[str] = ()) -> bool:
    """Whether two short answers mean the same, as "Lincoln" and "It was Abraham Lincoln." do."""
    if is_refusal(left, choices) or is_refusal(right, choices):
        return False
    if choices and (option := chosen_option(left, choices)) is not None:
        return option == chosen_option(right, choices)
    if left.split() == right.split():
        return True
    if parse_number(left) is not None or parse_number(right) is not None:
        first, second = stated_number(left), stated_number(right)
        return first is not None and second is not None and same_number(first, second)
    fewer, more = sorted(({*_numerals(words(left))}, {*_numerals(words(right))}), key=len)
    return (
        bool(fewer)
        and fewer <= more
        and not (more - fewer) & _NEGATIONS
        and _in_order(find_numbers(left), find_numbers(right))
    )


def _numerals(spelt: list[str]) -> list[str]:
    return [str(NUMBER_WORDS.get(word, word)) for word in spelt]


def _in_order(left: list[Fraction], right: list[Fraction]) -> bool:
    """Words alone cannot tell "3.5 m" from "5.3 m", or "-4 C" from "4 C"."""
    fewer, more = sorted((left, right), key=len)
    rest = iter(more)
    return all(number in rest for number in fewer)


def cluster(answers: Sequence[str], choices: Sequence[str] = ()) -> list[list[int]]:
    """The answers' indexes, grouped by meaning in order of first appearance. Each refusal stands alone."""
    clusters: list[list[int]] = []
    for index, answer in enumerate(answers):
        home = next((each for each in clusters if same_answer(answers[each[0]], answer, choices)), None)
        if home is None:
            clusters.append([index])
        else:
            home.append(index)
    return clusters
