"""Cutting a long result down to the parts that a question is about, with no model call."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from typing import Any

import Stemmer

from tooltriage.core.answers import words
from tooltriage.tools.calls import as_text

_PIECE = 300
_GAP = " [...] "


def terms(text: str) -> set[str]:
    """The stems of the words that carry meaning."""
    from bm25s.stopwords import STOPWORDS_EN_PLUS

    return set(Stemmer.Stemmer("english").stemWords([*{*words(text)} - {*STOPWORDS_EN_PLUS}]))


def excerpt(value: Any, question: str, characters: int) -> str:
    """The whole result if it fits, else its best pieces in their order, with the gaps marked."""
    whole = as_text(value)
    if len(whole) <= characters:
        return whole
    pieces, wanted = list(_pieces(value, "")), terms(question)
    shared = [terms(piece) & wanted for piece in pieces]
    spread = Counter(term for found in shared for term in found)
    kept, room = set(), characters
    # A term that few pieces have says more. Ties go to the earliest piece.
    for at in sorted(
        range(len(pieces)), key=lambda at: -sum(1 / spread[term] for term in sorted(shared[at]))
    ):
        if len(pieces[at]) + len(_GAP) <= room:
            kept.add(at)
            room -= len(pieces[at]) + len(_GAP)
    text = "".join((" " if at == 0 or at - 1 in kept else _GAP) + pieces[at] for at in sorted(kept))
    return (text + _GAP * (len(pieces) - 1 not in kept)).strip()


def _pieces(value: Any, label: str) -> Iterator[str]:
    text = as_text(value)
    if len(text) <= _PIECE:
        yield label + text
    elif isinstance(value, dict):
        for key, each in value.items():
            yield from _pieces(each, f"{key}: ")
    elif isinstance(value, list):
        for each in value:
            yield from _pieces(each, label)
    else:
        for sentence in re.split(r"(?<=[.!?])\s+|\n", label + text):
            yield from textwrap.wrap(sentence, _PIECE)
