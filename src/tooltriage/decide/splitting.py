"""Whether a question is worth splitting, and reading the model's split."""

import json
import re
from collections.abc import Sequence

from tooltriage.core.answers import words
from tooltriage.core.errors import NoAnswerError

MAX_PARTS = 5

_ITEM = re.compile(r"^[ \t*]*(?:#?\d{1,2}[.):]|[-*\N{BULLET}] )[ \t*]*(.+)$", re.MULTILINE)
_REFERENCE = re.compile(r"#(\d)\b")
_SHORT = 12
_OPENING = re.compile(
    r"(?:who|what|which|when|where|why|how)(?:'s the| (?:is|are|was|were) the(?!.*\b(?:born|die|from)\b))?\b",
    re.I,
)
_COMPOUND = re.compile(
    r"\b(?:and|or|both|same|than|between|apart|who|whose|whom|which|that|where|when|\w+ed by|the \w+ of)\b"
    r"|['\u2019]s\b|[,;?.] ",
    re.I,
)
_NAME = re.compile(r"(?<=[^.?!:] )[A-Z][a-z]")
_LOWER_CASE_WORD = re.compile(r"\b[^\WA-Z\d]+\b")
_FILLERS = {"what", "when", "wher", "whic", "that", "this", "with", "were", "does"}
_PRONOUN = re.compile(r"\b(?:he|she|it|they|him|them|(his|its|their|her(?= \w))|her)\b")


def asks_one_fact(question: str) -> bool:
    """Whether a question is plainly simple: short, with one clause and no chain of relations.

    Asked to split such a question, a small model invents parts. Only English is ever judged simple.
    """
    opening = _OPENING.match(question)
    return bool(opening and len(question.split()) <= _SHORT and not _COMPOUND.search(question, opening.end()))


def read_split(reply: str, asked: Sequence[str]) -> list[str]:
    """The sub-questions in a reply. `asked` holds the question and those above it, which must not recur."""
    parts = _json_items(reply) or [item.strip(" *") for item in _ITEM.findall(reply)]
    if len(parts) == 1 or (not parts and "simple" in words(reply)):
        raise NoAnswerError("The question does not split.")
    if not parts or not all(map(words, parts)):
        raise NoAnswerError("The model's split was malformed.")
    if len(parts) > MAX_PARTS:
        raise NoAnswerError(f"The model's split had more than {MAX_PARTS} parts.")
    seen = [words(question) for question in asked]
    for number, part in enumerate(parts, start=1):
        if words(part) in seen or _restates(part, asked[-1]):
            raise NoAnswerError("The model's split repeated a question.")
        if not references(part, asked[-1]) <= set(range(1, number)):
            raise NoAnswerError(
                "The model's split was malformed: a part needs an answer that comes after it."
            )
        seen.append(words(part))
    parts = [_with_reference(part, before, asked[-1]) for before, part in enumerate(parts)]
    if _is_padded(parts, asked[-1]):
        raise NoAnswerError("The model's split had a part that the question does not ask for.")
    if _loses_the_subject(parts, asked[-1]):
        raise NoAnswerError("The model's split left out every name in the question.")
    return parts


def _loses_the_subject(parts: Sequence[str], question: str) -> bool:
    """Each part is asked on its own, where "Who is the artist?" finds any artist."""
    names_and_numbers = _key_words(_LOWER_CASE_WORD.sub("", question))
    return bool(_NAME.search(question)) and names_and_numbers.isdisjoint(_key_words(" ".join(["", *parts])))


def _key_words(text: str) -> set[str]:
    """The starts of long words, names and numbers."""
    found = re.finditer(r"\w{4,}|\d\w*|(?<= )[A-Z]\w*", text)
    return {word[0].casefold() if word[0].isdigit() else word[0].casefold()[:4] for word in found} - _FILLERS


def _restates(part: str, question: str) -> bool:
    """Small models often repeat a simple question in other words, then add one of their own."""
    wanted = {word for word in _key_words(question) if word.isalpha()}
    return len(wanted) > 2 and wanted <= _key_words(part) and not references(part, question)


def _is_padded(parts: Sequence[str], question: str) -> bool:
    """Whether a later part is linked to no other, and takes up nothing of the question that is still open."""
    still_open = _key_words(question)
    if len(still_open) < 2:
        return False
    needed = set().union(*(references(part, question) for part in parts))
    for number, part in enumerate(parts, start=1):
        if (
            number > 1
            and number not in needed
            and not references(part, question)
            and not still_open & _key_words(part)
        ):
            return True
        still_open -= _key_words(part)
    return False


def _with_reference(part: str, before: int, question: str) -> str:
    """In "Where was she born?", the pronoun stands for the answer to the part before."""
    if not before or references(part, question) or _PRONOUN.search(question):
        return part
    return _PRONOUN.sub(lambda found: f"#{before}'s" if found[1] else f"#{before}", part, count=1)


def references(part: str, question: str) -> set[int]:
    """The numbers of the parts whose answers this one needs. A "#1" in the question itself is just text."""
    return {int(number) for number in _REFERENCE.findall(part) if number not in _REFERENCE.findall(question)}


def fill_in(part: str, answers: dict[int, str]) -> str:
    return _REFERENCE.sub(lambda found: answers.get(int(found[1]), found[0]).removesuffix("."), part)


def _json_items(reply: str) -> list[str]:
    """Some models write a JSON list whatever they are asked for."""
    try:
        items = json.loads(reply[reply.index("[") : reply.rindex("]") + 1])
    except (ValueError, RecursionError):
        return []
    return items if all(isinstance(item, str) for item in items) else []
