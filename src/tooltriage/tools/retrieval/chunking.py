"""Cutting documents into passages that are cheap to read."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from tooltriage.core.result import Passage

CHUNK_CHARACTERS = 800

_AFTER_SENTENCE = re.compile(
    r"(?<=[.!?\N{DEVANAGARI DANDA}\N{ARABIC QUESTION MARK}]\s)"
    r"|(?<=[\n\N{IDEOGRAPHIC FULL STOP}\N{FULLWIDTH EXCLAMATION MARK}\N{FULLWIDTH QUESTION MARK}])"
)


def chunk(documents: Iterable[Passage]) -> list[Passage]:
    """Passages of whole sentences. Where a document gives several, their ids end in #1, #2 and so on."""
    pieces = [
        replace(document, text=text) for document in documents for text in _pieces(document.text) if text
    ]
    totals = Counter(piece.id for piece in pieces)
    seen: Counter[str] = Counter()
    passages = []
    for piece in pieces:
        seen[piece.id] += 1
        passages.append(replace(piece, id=f"{piece.id}#{seen[piece.id]}") if totals[piece.id] > 1 else piece)
    return passages


def _pieces(text: str) -> Iterator[str]:
    current = last = ""
    for sentence in _sentences(text):
        if len(current) + len(sentence.rstrip()) > CHUNK_CHARACTERS:
            yield current.strip()
            # Repeating a short last sentence keeps a pronoun with what it refers to.
            current = (
                last if len(last) <= min(CHUNK_CHARACTERS // 4, CHUNK_CHARACTERS - len(sentence)) else ""
            )
        current, last = current + sentence, sentence
    yield current.strip()


def _sentences(text: str) -> Iterator[str]:
    for sentence in _AFTER_SENTENCE.split(text):
        if len(sentence) <= CHUNK_CHARACTERS:
            yield sentence
        else:
            yield from textwrap.wrap(sentence, CHUNK_CHARACTERS, drop_whitespace=False)
