"""What was said before a question."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from tooltriage.core.errors import InputError

_LEANS_BACK = re.compile(
    r"^\W*(?:and|but|also|then|now|what about|how about)\b"
    r"|\b(?:he|she|it|they|him|his|her|its|them|their|those|these|same|(?<!\bis )(?<!\bare )there)\b"
    r"|\b(?:is|was|does|did|of|in|for|about) that\b|\bthat\W*$",
    re.IGNORECASE,
)
_FRAGMENT_WORDS = 2

Role = Literal["system", "user", "assistant", "tool", "unreadable"]


@dataclass(frozen=True)
class Said:
    """A message of any framework. The role `tool` covers calls as well as their results."""

    role: Role
    content: str = ""
    calls: tuple[str, ...] = ()
    """The tools that it calls. In an assistant's message, the provider has run them already."""
    tokens: int | None = 0
    """Of the model call that wrote it. None if unknown."""


def transcript(messages: Sequence[Said]) -> str:
    return "\n".join(f"{each.role.capitalize()}: {each.content}" for each in messages)


def read_history(history: object) -> tuple[Said, ...]:
    """Messages from a caller's chat messages, checked."""
    if history is None:
        return ()
    if isinstance(history, str) or not isinstance(history, Sequence):
        raise InputError('The history must be a list of {"role", "content"} messages.')
    return tuple(_read_turn(number, message) for number, message in enumerate(history, start=1))


def _read_turn(number: int, message: object) -> Said:
    fields = message if isinstance(message, Mapping) else getattr(message, "__dict__", {})
    role, content = fields.get("role"), fields.get("content")
    if role not in ("user", "assistant") or not isinstance(content, str):
        raise InputError(
            f'Message {number} of the history needs the role "user" or "assistant", and text as its content. '
            "A system message goes in instructions."
        )
    return Said(role, content)


def referred_to(text: str, history: Sequence[Said]) -> list[Said]:
    """The latest turns that a follow-up such as "And in Oslo?" leans on. It knows English only."""
    start = len(history)
    while start and (_LEANS_BACK.search(text) or len(text.split()) <= _FRAGMENT_WORDS):
        start -= 1
        if history[start].role == "user":
            text = history[start].content
    return [each for each in history[start:] if each.role != "tool"]
