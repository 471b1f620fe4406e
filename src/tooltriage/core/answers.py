"""Reading an answer: its words, its number, the option that it picks."""

import re
import unicodedata
from collections.abc import Sequence
from fractions import Fraction
from string import ascii_uppercase

from tooltriage.core.numbers import (
    NUMBER,
    number_value,
    parse_number,
    spelt_numbers,
)
from tooltriage.core.refusals import is_refusal

ANNOUNCES = re.compile(r"####|(?i:answer(?: is|:))(?!\W{0,9}boxed)|\\boxed")
CONCLUDES = re.compile(f"=|{ANNOUNCES.pattern}")

_ARTICLES = {"a", "an", "the"}
_JOINED = re.compile(r"[\u0300-\u036f'\u2019]|(?<=\d),(?=\d{3})|(?<=\b[a-z])\.(?=[a-z]\b)")
_MEANINGFUL = re.compile(r"(?<=\d)\.(?=\d)|(?<![^\s(=])-(?=\d)|(?<=\b[a-z])[+#]+(?!\w)")
_LETTER = re.compile(
    r"\W*(?:(?i:(?:the )?(?:correct )?(?:answer|option|choice)(?: is)?)\W*)?"
    r"(?:\(([A-Za-z])\)|([A-Z])(?:[):]|\.(?! ?[A-Z]\.)|\W*$))"
)
# Once announced, a letter needs no bracket or stop. It is none in "C. S. Lewis", and no choice in "A or B".
_ANNOUNCED_LETTER = re.compile(
    r"\W*(?:(?<=\\)[a-z]+\{\W*)?(?:(?i:option|choice) \W*)?(?:(?<=\()([a-z])(?=\))|([A-Z]))"
    r"(?![-\w'\u2019]|\. ?[A-Z]\.|\)?[,/ ]+(?:or |and )?\(?[A-Z]\b)"
)


def words(text: str, *, keep_articles: bool = False) -> list[str]:
    """Lower-case words without accents, punctuation or articles. `-3.5`, `c++` and `vitamin a` stay whole."""
    bare = _JOINED.sub("", unicodedata.normalize("NFKD", text.casefold().replace("\N{MINUS SIGN}", "-")))
    meaningful = {at for found in _MEANINGFUL.finditer(bare) for at in range(*found.span())}
    # Marks stay with their letters, since in many scripts they are the vowels.
    spelt = "".join(
        c if unicodedata.category(c)[0] in "LNM" or at in meaningful else " " for at, c in enumerate(bare)
    ).split()
    kept = [word for word in spelt if keep_articles or word not in _ARTICLES]
    return [*kept, "a"] if kept and spelt[-1] == "a" and not keep_articles else kept


def contains(haystack: Sequence[str], needle: Sequence[str]) -> bool:
    """Whether `needle` is a run of whole words in `haystack`. An empty needle never is."""
    return bool(needle) and f" {' '.join(needle)} " in f" {' '.join(haystack)} "


def stated_number(text: str) -> Fraction | None:
    """The number that an answer gives: the first after its last `=` or "answer is", else its last."""
    if found := stated_digits(text):
        return number_value(found)
    numbers = spelt_numbers(words(CONCLUDES.split(text)[-1]))
    return numbers[-1] if numbers else None


def stated_digits(text: str) -> re.Match[str] | None:
    """The stated number among the text around it, if it is written in digits."""
    *working, conclusion = CONCLUDES.split(text)
    if working and (found := NUMBER.search(conclusion)):
        return found
    without_asides = re.sub(r"\s\([^()]*\)", "", text)
    numbers = list(NUMBER.finditer(without_asides)) or list(NUMBER.finditer(text))
    return numbers[-1] if numbers else None


def marked_option(text: str, choices: Sequence[str]) -> int | None:
    """The choice that an answer is, or announces, or opens with by letter. Its reasons may name others."""
    if (verbatim := _verbatim(text, choices)) is not None or is_refusal(text, choices):
        return verbatim
    *reasons, conclusion = ANNOUNCES.split(text)
    announced = _ANNOUNCED_LETTER.match(conclusion[:200]) if reasons else None
    # In "the answer is B vitamins" the letter begins a choice's text.
    opening = words(conclusion, keep_articles=True)[:2]
    if len(opening) == 2 and any(words(choice, keep_articles=True)[:2] == opening for choice in choices):
        announced = None
    for letter in filter(None, (announced, _LETTER.match(text[:200]))):
        if (index := ascii_uppercase.index((letter[1] or letter[2]).upper())) < len(choices):
            return index
    return _verbatim(conclusion, choices)


def _verbatim(text: str, choices: Sequence[str]) -> int | None:
    for fold in (str, str.casefold):
        bare, *spellings = (fold(each.strip().removesuffix(".")) for each in (text, *choices))
        if bare in spellings:
            return spellings.index(bare)
    return None


def chosen_option(text: str, choices: Sequence[str]) -> int | None:
    """The index of the one choice that an answer picks: by marking it, or by naming no other."""
    if (marked := marked_option(text, choices)) is not None or is_refusal(text, choices):
        return marked
    values = [parse_number(choice) for choice in choices]
    if None not in values:
        stated = stated_number(text)
        return values.index(stated) if stated in values else None
    said = words(text)
    named = {at: spelt for at, choice in enumerate(choices) if contains(said, spelt := words(choice))}
    # "non-linear" names one choice, even where "linear" is another.
    longest = [
        at for at in named if not any(contains(named[other], named[at]) for other in named if other != at)
    ]
    return longest[0] if len(longest) == 1 else None
