"""Comparing answers by what they say."""

import re
import unicodedata
from collections.abc import Sequence
from fractions import Fraction
from string import ascii_uppercase

from tooltriage.core.numbers import NUMBER_WORDS, find_numbers, parse_number

_ARTICLES = {"a", "an", "the"}
_NEGATIONS = {"no", "not", "never", "neither", "nor", "isnt", "wasnt", "arent", "doesnt", "didnt", "cannot"}
_REFUSAL = re.compile(
    r"^\W*(?:unknown|unsure|not sure|no idea|no answer|n/a|not known|unanswerable|sorry)\W*$"
    r"|^\W*(?:sorry,|i(?:'m| am) sorry,|i apologi[sz]e|as an ai\b|(?:not enough|insufficient) information)"
    r"|\b(?:i|we) (?:really )?(?:do not|don't|dont) (?:know\b|have (?:\w+ ){0,3}"
    r"(?:information|access|data|knowledge|context|details))"
    r"|\bi(?:'m| am) (?:not (?:sure|certain|able|aware)|unsure|unable)\b|\bi have no (?:idea|information|way)"
    r"|\bi (?:cannot|can't|can not|won't|couldn't|could not) "
    r"(?:answer|assist|provide|determine|say|tell|find|comply|access|verify|help (?:you )?with)"
    r"|\b(?:cannot|can't) be (?:determined|answered)"
    r"|\b(?:passages?|text|context) (?:do|does)(?: not|n't) (?:say|mention|contain|provide|state|specify)"
)
_LETTER = re.compile(
    r"\W*(?:(?i:(?:the )?(?:correct )?(?:answer|option|choice)(?: is)?)\W*)?"
    r"(?:\(([A-Za-z])\)|([A-Z])(?:[):]|\.(?! ?[A-Z]\.)|\W*$))"
)


def words(text: str) -> list[str]:
    """Lower-case words without accents, punctuation or articles."""
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    bare = re.sub(r"[\u0300-\u036f'\u2019]|(?<=\d),(?=\d{3})|(?<=\b[a-z])\.(?=[a-z]\b)", "", decomposed)
    # Marks stay with their letters, since in many scripts they are the vowels.
    spaced = "".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in bare)
    return [word for word in spaced.split() if word not in _ARTICLES]


def contains(haystack: Sequence[str], needle: Sequence[str]) -> bool:
    """Whether `needle` is a run of whole words in `haystack`. An empty needle never is."""
    return bool(needle) and f" {' '.join(needle)} " in f" {' '.join(haystack)} "


def is_refusal(text: str) -> bool:
    """Whether a reply is empty, declines, or says that it does not know."""
    return not text.strip(" \t\n.?") or bool(_REFUSAL.search(text[:200].casefold().replace("\u2019", "'")))


def stated_number(text: str) -> Fraction | None:
    """The number that an answer gives: the first after its last `=` or "answer is", else its last."""
    *working, conclusion = re.split(r"=|####|(?i:answer(?: is|:))|\\boxed", text)
    if working and (numbers := find_numbers(conclusion)):
        return numbers[0]
    spelt = [Fraction(NUMBER_WORDS[word]) for word in words(conclusion) if word in NUMBER_WORDS]
    numbers = find_numbers(re.sub(r"\s\([^()]*\)", "", text)) or find_numbers(text) or spelt
    return numbers[-1] if numbers else None


def same_number(left: Fraction, right: Fraction) -> bool:
    """Equal, but for floating-point error."""
    return abs(left - right) <= max(Fraction(1, 10**9), min(abs(right) / 10**9, Fraction(1, 1000)))


def chosen_option(text: str, choices: Sequence[str]) -> int | None:
    """The index of the one choice that an answer picks, by its text or its letter."""
    bare = text.strip().removesuffix(".")
    for same in (str.__eq__, lambda a, b: a.casefold() == b.casefold()):
        if verbatim := [
            at for at, choice in enumerate(choices) if same(choice.strip().removesuffix("."), bare)
        ]:
            return verbatim[0]
    if letter := _LETTER.match(text[:200]):
        index = ascii_uppercase.index((letter[1] or letter[2]).upper())
        if index < len(choices):
            return index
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


def same_answer(left: str, right: str, choices: Sequence[str] = ()) -> bool:
    """Whether two short answers mean the same, as "Lincoln" and "It was Abraham Lincoln." do."""
    if is_refusal(left) or is_refusal(right):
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
