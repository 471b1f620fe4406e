"""Whether two answers to a question say the same, at any length."""

import logging
import re

from tooltriage.core.answers import words
from tooltriage.core.errors import TooltriageError
from tooltriage.core.numbers import find_numbers, parse_number, spelt_numbers
from tooltriage.core.question import Question
from tooltriage.core.refusals import is_refusal
from tooltriage.grading.metrics import grade
from tooltriage.grading.short import same_answer
from tooltriage.models.embeddings.loading import choose_embedder
from tooltriage.models.embeddings.protocol import Embedder
from tooltriage.tools.excerpts import terms

_PHRASE_WORDS = 3
_SHORT_WORDS = 6
_SHARED_TERMS = 0.6
_SIMILARITY = 0.75
_SENTENCE_END = re.compile(r"(?<=[^A-Z\s][.!?])\s+|\n+")
_NEGATION = re.compile(r"\b(?:no|not|never|neither|nor|cannot|none)\b|n['\u2019]t\b", re.IGNORECASE)
_ASIDE = re.compile(r",\s*(?:and |but )?not [^,.;]*")
# A sentence's first capital marks a name only where that word is its subject.
_NAME_IN_SENTENCE = re.compile(r"(?<!^)\b[A-Z]\w+|^[A-Z]\w+(?= (?:is|was|has|had|wrote|won|\w+ed)\b)")
_CONCLUSION = re.compile(r"\W*(?:so|therefore|thus|in short|(?:the )?answer)\b", re.IGNORECASE)
_OPPOSITES = (
    ("raise increase rise higher larger gain", "lower decrease fall reduce smaller lose"),
    ("faster shorter", "slower longer"),
    ("earlier", "later"),
    ("allowed permitted legal", "forbidden prohibited banned illegal"),
    ("safe harmless", "unsafe dangerous harmful toxic"),
    ("true correct possible", "false incorrect wrong impossible"),
    ("north east", "south west"),
)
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
        if len(shorter.split()) <= _PHRASE_WORDS or len(longer.split()) <= _SHORT_WORDS:
            return False
        if _conflict(question.text, shorter, longer):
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


def sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text.strip()) if words(sentence)] or [text]


def _denies(text: str) -> bool:
    opening = sentences(text)[0]
    return words(opening)[:1] != ["yes"] and bool(_NEGATION.search(opening))


def _takes_a_side(asked: str, text: str) -> bool:
    """It says yes or no, or repeats the question as a statement."""
    return words(text)[:1] in (["yes"], ["no"]) or terms(asked) <= terms(sentences(text)[0])


def _states(asked: str, text: str, short: str) -> bool:
    """Whether a text gives a short answer as its own, and does not merely mention it."""
    opening, *rest = sentences(_ASIDE.sub("", text))
    if parse_number(short) is not None:
        figures = numbers_in(opening) - numbers_in(asked)
        return same_answer(short, text) or figures == numbers_in(short)
    if " or " in asked and terms(short) <= terms(asked):
        # An answer to "A or B?" often names both, and the chosen one first.
        options = terms(" ".join(_NAME.findall(asked)[1:])) or terms(asked)
        first = next((found for word in text.split() if (found := terms(word) & options)), set())
        if not first & terms(short):
            return False
    # The answer is in the opening, or after a preamble in the first sentence that takes up the question.
    subject = terms(asked)
    on_topic = max([opening, *rest], key=lambda sentence: len(terms(sentence) & subject))
    return any(
        _denies(short) == _denies(each) and (same_answer(short, each) or grade(each, [short], (), "contains"))
        for each in (opening, on_topic, *filter(_CONCLUSION.match, rest))
    )


def _conflict(asked: str, left: str, right: str) -> bool:
    """They say opposite things, or the shorter has a figure or a name that the longer lacks."""
    names = terms(" ".join(name for each in sentences(left) for name in _NAME_IN_SENTENCE.findall(each)))
    return (
        _denies(left) != _denies(right)
        or not numbers_in(left) - numbers_in(asked) <= numbers_in(right)
        or not names - terms(asked) <= terms(right)
        or any(_side(left, pair) * _side(right, pair) < 0 for pair in _OPPOSITES)
    )


def _side(text: str, pair: tuple[str, str]) -> int:
    """1 or -1 if the text has words from only one side of the pair."""
    said = terms(text)
    return bool(said & terms(pair[0])) - bool(said & terms(pair[1]))


def numbers_in(text: str) -> set[object]:
    return {*find_numbers(text), *spelt_numbers([word for word in words(text) if word != "one"])}
