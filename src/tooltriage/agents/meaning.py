"""Whether two answers to a question say the same, at any length."""

import logging
import re

from tooltriage.core.answers import same_answer, words
from tooltriage.core.errors import TooltriageError
from tooltriage.core.grading import grade
from tooltriage.core.numbers import find_numbers, parse_number, spelt_numbers
from tooltriage.core.question import Question
from tooltriage.core.refusals import is_refusal
from tooltriage.models.embeddings.loading import choose_embedder
from tooltriage.models.embeddings.protocol import Embedder
from tooltriage.tools.excerpts import terms

_SHORT_WORDS = 6
_SHARED_TERMS = 0.6
_SIMILARITY = 0.75
_SENTENCE_END = re.compile(r"(?<=[^A-Z\s][.!?])\s+|\n+")
_NEGATION = re.compile(r"\b(?:no|not|never|neither|nor|cannot|none)\b|n['\u2019]t\b", re.IGNORECASE)
_NAME = re.compile(r"\b[A-Z]\w+")


class Judge:
    """Facts are compared first, since embeddings find "yes, 30 days" close to "no, 14 days".

    Embeddings only rescue a paraphrase that shares too few words, so without them it errs toward disagreeing.
    """

    def __init__(self, embedder: str | Embedder | None = "auto") -> None:
        self._embedder = choose_embedder(embedder)

    def agree(self, question: Question, ours: str, theirs: str) -> bool:
        """It may load a model, so call it off the event loop."""
        if is_refusal(ours, question.choices) or is_refusal(theirs, question.choices):
            return False
        shorter, longer = sorted((ours, theirs), key=lambda text: len(text.split()))
        if question.choices or words(shorter) == words(longer):
            return same_answer(shorter, longer, question.choices)
        if words(shorter) in (["yes"], ["no"]):
            return _denies(shorter) == _denies(longer) and _takes_a_side(question.text, longer)
        if len(shorter.split()) <= _SHORT_WORDS and _states(question.text, longer, shorter):
            return True
        if len(longer.split()) <= _SHORT_WORDS or _conflict(question.text, shorter, longer):
            return False
        fewer, more = sorted((terms(text) - terms(question.text) for text in (shorter, longer)), key=len)
        shared = len(fewer & more)
        return bool(shared) and (shared >= _SHARED_TERMS * len(fewer) or self._close(shorter, longer))

    def _close(self, left: str, right: str) -> bool:
        if self._embedder is None:
            return False
        try:
            first, second = self._embedder.embed([left, right])
        except TooltriageError as error:
            logging.getLogger("tooltriage").warning("Comparing answers by their words only: %s", error)
            self._embedder = None
            return False
        return bool(first @ second >= _SIMILARITY * ((first @ first) * (second @ second)) ** 0.5)


def _sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text.strip()) if words(sentence)] or [text]


def _denies(text: str) -> bool:
    opening = _sentences(text)[0]
    return words(opening)[:1] != ["yes"] and bool(_NEGATION.search(opening))


def _takes_a_side(asked: str, text: str) -> bool:
    """It says yes or no, or repeats the question as a statement."""
    return words(text)[:1] in (["yes"], ["no"]) or terms(asked) <= terms(_sentences(text)[0])


def _states(asked: str, text: str, short: str) -> bool:
    """Whether a text opens or concludes with a short answer."""
    sentences = _sentences(text)
    if parse_number(short) is not None:
        new = _numbers(sentences[0]) - _numbers(asked)
        return same_answer(short, text) or (len(sentences) <= 2 and new == _numbers(short))
    if " or " in asked and terms(short) <= terms(asked):
        # An answer to "A or B?" often names both, and the chosen one first.
        options = terms(" ".join(_NAME.findall(asked)[1:])) or terms(asked)
        first = next((found for word in text.split() if (found := terms(word) & options)), set())
        if not first & terms(short):
            return False
    if _denies(short) != _denies(text):
        return False
    return any(same_answer(short, each) for each in (sentences[0], sentences[-1])) or bool(
        grade(text, [short], metric="contains")
    )


def _conflict(asked: str, left: str, right: str) -> bool:
    """One denies what the other affirms, or the shorter has a figure or a name that the longer lacks."""
    names = terms(" ".join(_NAME.findall(left.partition(" ")[2] if _is_prose(left) else left)))
    return (
        _denies(left) != _denies(right)
        or not _numbers(left) - _numbers(asked) <= _numbers(right)
        or not names - terms(asked) <= terms(right)
    )


def _is_prose(text: str) -> bool:
    """Then its first capital marks no name."""
    return len(_sentences(text)) > 1


def _numbers(text: str) -> set[object]:
    return {*find_numbers(text), *spelt_numbers([word for word in words(text) if word != "one"])}
