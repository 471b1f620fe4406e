"""Agreement between two answers, where it can be settled without a judge.

Reading a value drops the rest of the text. Different values settle a pair, but equal ones do so only where
nothing that was dropped could matter.
"""

import re
from collections.abc import Sequence
from string import ascii_uppercase

from tooltriage.core.answers import ANNOUNCES, marked_option, words
from tooltriage.core.dates import certain_date
from tooltriage.core.numbers import NUMBER_WORDS, SCALES
from tooltriage.core.refusals import is_refusal
from tooltriage.core.units import UNITS
from tooltriage.grading import algebra
from tooltriage.grading.formulas import as_latex, is_formula
from tooltriage.grading.latex import is_symbolic, plain_numbers, unboxed
from tooltriage.grading.quantities import Quantity, has_one_reading, parse_quantity, same_number

_SENTENCE_END = re.compile(r"[.!?]\s|\n|,(?= so )")
_BARE_ANNOUNCEMENT = re.compile(
    r"[\s*#$]*(?:(?:so|thus|therefore|hence),? )?(?:the )?(?:final |correct )?(?:answer(?: is|:))?[\s*:$]*",
    re.IGNORECASE,
)


def exact_agreement(question_text: str, first: str, second: str, choices: Sequence[str] = ()) -> bool | None:
    """True or False for equal texts, a refusal, and plain numbers, options, dates and formulas. Else None."""
    if is_refusal(first, choices) or is_refusal(second, choices):
        return False
    if _spelling(first) == _spelling(second):
        return True
    if choices and None not in (options := {marked_option(text, choices) for text in (first, second)}):
        if len(options) > 1:
            return False
        return (
            all(_is_unqualified(text) and _marks_no_other(text, choices) for text in (first, second)) or None
        )
    same = _same_value(question_text, _value(first), _value(second))
    return same and (all(map(_is_unqualified, (first, second))) or None)


def _spelling(text: str) -> list[tuple[int, list[str]]]:
    """Each line's indent and words. Only a capital that starts a word is ignored: CO is not Co."""
    bare = text.strip().removesuffix(".")
    if not re.search(r"[\d=\\]", bare):  # 5 Mg is not 5 mg.
        bare = re.sub(r"[^\W_]{2,}", lambda word: word[0].lower() if word[0].istitle() else word[0], bare)
    return [(len(line) - len(line.lstrip()), line.split()) for line in bare.splitlines() if line.strip()]


def _marks_no_other(text: str, choices: Sequence[str]) -> bool:
    """Not so in "(A) and (C)", or where one choice's letter is followed by another's text."""
    if text.strip().removesuffix(".") in choices:
        return True
    letters = set(re.findall(r"\b[A-Z]\b", text)) & set(ascii_uppercase[: len(choices)])
    named = marked_option(re.sub(r"^\W*[A-Z]\W+", "", text), choices)
    return len(letters) <= 1 and named in (None, marked_option(text, choices))


def _value(text: str) -> str:
    """The text, or what it announces as its one answer, without decoration."""
    announced = ANNOUNCES.split(text)
    if len(announced) == 2:
        text = unboxed(text) or announced[1]
    return plain_numbers(text.strip(" \t\n:*").removesuffix(".").strip("*"))


def _is_unqualified(text: str) -> bool:
    """Whether an announced answer has its sentence to itself, unlike "For children the answer is 5"."""
    before, *announced = ANNOUNCES.split(text)
    after_box = text.rpartition(f"{{{boxed}}}")[2] if (boxed := unboxed(text)) else ""
    lead = _SENTENCE_END.split(re.sub(r"\\[(\[]", "", before[-200:]))[-1]
    return not announced or bool(_BARE_ANNOUNCEMENT.fullmatch(lead) and not after_box.strip("\\)]$*. \n"))


def _same_value(question_text: str, first: str, second: str) -> bool | None:
    if (day := certain_date(first)) and (other_day := certain_date(second)):
        return day == other_day
    left, right = _quantity(first), _quantity(second)
    if left and right:
        is_plain = first == second or (has_one_reading(first) and has_one_reading(second))
        return _same_amount(question_text, left, right) and (is_plain or None)
    if all(_is_mathematics(*each) for each in ((first, left), (second, right))) and algebra.is_installed():
        # math-verify reads an equation on one side as its result, which is fair only if it holds both ways.
        verdicts = {algebra.same_expression(first, second), algebra.same_expression(second, first)}
        if len(verdicts) == 1:
            return verdicts.pop() and (_value_is_all(first, second, bool(left or right)) or None)
    return None


def _quantity(text: str) -> Quantity | None:
    return parse_quantity(str(NUMBER_WORDS.get(text.casefold(), text)))


def _same_amount(question_text: str, left: Quantity, right: Quantity) -> bool | None:
    if left.unit and right.unit and left.unit != right.unit:
        return None  # One may be the other, converted.
    asked = words(question_text.replace("%", " percent "))
    if same_number(left.number * left.scale, right.number * right.scale):
        # A bare number is in the question's unit. If that names none, a bare 0.5 may be 50%.
        unit, named = left.unit or right.unit, {UNITS[word] for word in asked if word in UNITS}
        return left.unit == right.unit or (unit in named if named else unit != "%") or None
    if not (left.equals(right) or right.equals(left)):
        return False
    # 50% is 0.5, but 5 million is 5 only where the question asks for millions.
    return {left.scale, right.scale} <= {1, *(SCALES.get(word.removesuffix("s")) for word in asked)}


def _value_is_all(first: str, second: str, one_is_a_number: bool) -> bool:
    """math-verify drops units, and finds the resolution 1920*1080 equal to 1080*1920."""
    formulas = [as_latex(re.sub(r"^\w ?= ?", "", text)) for text in (first, second)]
    if not one_is_a_number and all(re.fullmatch(r"[\d +*\xd7]+", formula) for formula in formulas):
        return formulas[0].replace(" ", "") == formulas[1].replace(" ", "")
    return _letters(formulas[0]) == _letters(formulas[1])


def _letters(formula: str) -> set[str]:
    return set(re.findall("[a-zA-Z]", re.sub(r"\\[a-z]+|(?<=\d)e(?=-?\d)", "", formula)))


def _is_mathematics(text: str, quantity: Quantity | None) -> bool:
    if quantity:
        return quantity.unit is None and quantity.scale == 1 and not text.isalpha()
    has_words = re.search(r"(?<![\\{\w])[^\W\d]{3}", text)
    return is_formula(text) or (is_symbolic(text) and not has_words)
