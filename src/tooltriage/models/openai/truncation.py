"""Noticing that a server cut a prompt without a word, as Ollama does.

It drops the oldest turns, and then the start of what is left, but it counts only the tokens that it read.
A count that looks wrong is a cheap sign. The proof is a longer prompt that does not count for more.
"""

import re
from dataclasses import replace

from tooltriage.models.protocol import Request

_PIECE = re.compile(r"[\u2e80-\ud7ff]{1,2}|[^\W\d\u2e80-\ud7ff]{1,10}|\d{1,3}|[^\w\s]{1,8}")
"""Tokenizers seldom make fewer tokens of a text than it has of these."""
_SMALLEST_WINDOW = 512


def may_be_cut(request: Request, counted: int, *, is_ollama: bool) -> bool:
    """Other servers get the benefit of the doubt: the proof costs money there, and some count carelessly."""
    if not is_ollama and counted < _SMALLEST_WINDOW:
        return False
    pieces = sum(len(_PIECE.findall(message.content)) for message in request.messages)
    if not is_ollama:
        return pieces > 1.5 * counted
    fills_a_window = counted >= _SMALLEST_WINDOW and min(counted % 512, counted % 500) <= 2
    return fills_a_window or (pieces > counted and pieces > _SMALLEST_WINDOW / 2)


def lengthened(request: Request) -> Request:
    """With more words in the turn that would be dropped first, for a reply that nobody reads."""
    messages = list(request.messages)
    at = next((at for at, message in enumerate(messages) if message.role != "system"), 0)
    messages[at] = replace(messages[at], content=f"{messages[at].content} One two three.")
    return Request(tuple(messages), max_tokens=1, tools=request.tools)
