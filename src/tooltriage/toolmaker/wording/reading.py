"""A question as a row of tokens, in which each mentioned value is one token."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from tooltriage.core.question import Question
from tooltriage.toolmaker.wording.mentions import Mention, find_mentions
from tooltriage.toolmaker.wording.vocabulary import CONDITIONS, CUES, PHRASES, SAME_AS, topic_stems

_TOKEN = re.compile(r"\w+n['\u2019]t|\w+(?:-\w+)*|[^\w\s,;:'\"\u2019\u201c\u201d()$]")
_NO_SCENE = CONDITIONS | {"most", "least", "than"}
_SENTENCE_ENDS = (".", "?")


@dataclass(frozen=True)
class Token:
    word: str
    """In lower case, with one spelling for synonymous cues. A mention is `<kind>`."""
    start: int
    end: int
    mention: Mention | None = None

    @property
    def is_structural(self) -> bool:
        return self.mention is not None or self.word in CUES


@dataclass(frozen=True)
class Reading:
    question: Question
    tokens: tuple[Token, ...]
    has_scene: bool
    """Whether sentences that only introduce the table were left out."""

    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(token.word for token in self.tokens)

    @cached_property
    def mentions(self) -> tuple[Mention, ...]:
        return tuple(token.mention for token in self.tokens if token.mention)

    @cached_property
    def skeleton(self) -> tuple[str, ...]:
        """The cues and the kinds of value, in order. A family's questions share it."""
        return tuple(token.word for token in self.tokens if token.is_structural)

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return frozenset(self.words)

    @cached_property
    def cues(self) -> frozenset[str]:
        """Without those that open or close a question and do not change it."""
        return (self.vocabulary & CUES) - {"=", "how-much"}

    @cached_property
    def stems(self) -> frozenset[str]:
        return topic_stems(self.words)


def read(question: Question) -> Reading:
    sentences: list[list[Token]] = [[]]
    asking = 0
    for token in _tokens(question):
        if token.word not in _SENTENCE_ENDS:
            sentences[-1].append(token)
        elif sentences[-1]:
            asking = asking or (len(sentences) if token.word == "?" else 0)
            sentences.append([])
    before = sentences[: max(asking - 1, 0)] if question.table else []
    scene = [sentence for sentence in before if _sets_the_scene(sentence, question)]
    kept = tuple(token for sentence in sentences if sentence not in scene for token in sentence)
    return Reading(question, kept, bool(scene))


def _tokens(question: Question) -> list[Token]:
    tokens: list[Token] = []
    at = 0
    for mention in find_mentions(question):
        tokens += _plain_tokens(question.text, at, mention.start)
        tokens.append(Token(f"<{mention.kind}>", mention.start, mention.end, mention))
        at = mention.end
    return [*tokens, *_plain_tokens(question.text, at, len(question.text))]


def _plain_tokens(text: str, start: int, end: int) -> Iterator[Token]:
    tokens: list[Token] = []
    for found in _TOKEN.finditer(text, start, end):
        word = "not" if found[0][-3:-1] in ("n'", "n\u2019") else found[0].casefold()
        if tokens and (phrase := PHRASES.get((tokens[-1].word, word))):
            tokens[-1] = Token(phrase, tokens[-1].start, found.end())
        else:
            tokens.append(Token(SAME_AS.get(word, word), *found.span()))
    yield from tokens


def _sets_the_scene(sentence: list[Token], question: Question) -> bool:
    """It sets no condition, and its only values describe the table: its size, a column, or whose it is."""
    size = question.table.height if question.table else 0

    def describes(mention: Mention) -> bool:
        if mention.kind == "cell":
            return question.text[mention.end : mention.end + 2] in ("'s", "\u2019s")
        return mention.kind == "column" or (mention.value == size and mention.text[0].isalnum())

    return all(describes(each.mention) if each.mention else each.word not in _NO_SCENE for each in sentence)
