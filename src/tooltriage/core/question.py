"""What the user asks, and what was said before it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Literal

from tooltriage.core.answers import chosen_option
from tooltriage.core.errors import InputError
from tooltriage.core.table import Data, given_data

_LEANS_BACK = re.compile(
    r"^\W*(?:and|but|also|then|now|what about|how about)\b"
    r"|\b(?:he|she|it|they|him|his|her|its|them|their|those|these|same|(?<!\bis )(?<!\bare )there)\b"
    r"|\b(?:is|was|does|did|of|in|for|about) that\b|\bthat\W*$",
    re.IGNORECASE,
)
_FRAGMENT_WORDS = 2

Role = Literal["system", "user", "assistant", "tool", "unreadable"]
_QUERY_CHARACTERS_A_TURN = 200
_EARLIER_MESSAGES = 3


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


def leans_back(text: str) -> bool:
    """A sign, in English, that a text needs what was said before it. It only ever adds context."""
    return bool(_LEANS_BACK.search(text)) or len(text.split()) <= _FRAGMENT_WORDS


def referred_to(text: str, history: Sequence[Said]) -> list[Said]:
    """The latest turns that a follow-up such as "And in Oslo?" leans on."""
    start = len(history)
    while start and leans_back(text):
        start -= 1
        if history[start].role == "user":
            text = history[start].content
    return [each for each in history[start:] if each.role != "tool"]


@dataclass(frozen=True)
class Question:
    text: str
    choices: tuple[str, ...] = ()
    table: Data | None = None
    """One table, or several by name."""
    history: tuple[Said, ...] = ()
    instructions: str = ""
    """A system text, which every answer must obey."""
    steps: tuple[Said, ...] = ()
    """The calls and results of an agent's tool loop, since the user spoke."""

    @classmethod
    def of(
        cls,
        text: object,
        choices: object = None,
        table: object = None,
        history: object = None,
        instructions: object = None,
        tables: object = None,
    ) -> "Question":
        """A question from a caller's values, checked."""
        if not isinstance(text, str):
            raise InputError(f"A question must be text, not {type(text).__name__}.")
        if not text.strip():
            raise InputError("The question is empty.")
        if isinstance(choices, Mapping):
            choices = choices.get("text", list(choices.values()))
        if choices is None:
            choices = ()
        if isinstance(choices, str) or not isinstance(choices, Sequence):
            raise InputError("The choices must be a list.")
        if any(isinstance(choice, list | tuple | Mapping) for choice in choices):
            raise InputError("Each choice must be a text or a number.")
        if len(choices) > len(ascii_uppercase):
            raise InputError(f"A question can have {len(ascii_uppercase)} choices, not {len(choices)}.")
        if not isinstance(instructions, str | None):
            raise InputError(f"The instructions must be text, not {type(instructions).__name__}.")
        return cls(
            text.strip(),
            tuple(map(str, choices)),
            given_data(table, tables),
            read_history(history),
            (instructions or "").strip(),
        )

    @property
    def query(self) -> str:
        """What to search for: the text, and for a follow-up the turns that it leans on."""
        earlier = (turn.content[:_QUERY_CHARACTERS_A_TURN] for turn in referred_to(self.text, self.history))
        return " ".join([*earlier, self.text])

    @property
    def earlier(self) -> list[str]:
        """The user's latest messages before this one."""
        return [each.content for each in self.history if each.role == "user"][-_EARLIER_MESSAGES:]

    @property
    def with_choices(self) -> str:
        """The text, then each choice on a line behind its letter, unless the text already ends so."""
        lettered = zip(ascii_uppercase, self.choices, strict=False)
        options = "".join(f"\n({letter}) {choice}" for letter, choice in lettered)
        return self.text if self.text.endswith(options) else self.text + options

    @property
    def in_full(self) -> str:
        """The question as a model reads it, after as much of its table as a prompt can hold."""
        parts = (self.table.as_text() if self.table else "", self.with_choices, transcript(self.steps))
        return "\n\n".join(filter(None, parts))

    def as_choice(self, answer: str) -> str:
        """The text of the choice that an answer picks, or the answer itself if it picks none."""
        option = chosen_option(answer, self.choices) if self.choices else None
        return answer if option is None else self.choices[option]

    def letter_of(self, answer: str) -> str | None:
        return ascii_uppercase[self.choices.index(answer)] if answer in self.choices else None


def read_question(messages: Sequence[Said]) -> Question | None:
    """The user's last message and all around it, or None if only the agent can take the turn."""
    chat = [each for each in messages if each.role != "system"]
    asked_at = max((at for at, each in enumerate(chat) if each.role == "user"), default=None)
    if asked_at is None or any(each.role == "unreadable" for each in chat):
        return None
    earlier, text, steps = chat[:asked_at], chat[asked_at].content.strip(), chat[asked_at + 1 :]
    # After anything but an answer, some earlier request is still open.
    if not text or (earlier and not (earlier[-1].role == "assistant" and earlier[-1].content)):
        return None
    if steps and (steps[-1].role != "tool" or steps[-1].calls):
        return None
    rules = (each.content.strip() for each in messages if each.role == "system")
    return Question(
        text,
        history=tuple(each for each in earlier if each.content),
        instructions="\n\n".join(dict.fromkeys(filter(None, rules))),
        steps=tuple(steps),
    )


@dataclass(frozen=True)
class Example:
    """A row of a question file."""

    id: str
    question: Question
    answers: tuple[str, ...] = ()
    group: str | None = None
