"""A prompt as data, and how a conversation and the user's instructions go into one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tooltriage.core.question import Said, transcript
from tooltriage.models.protocol import Message

_FIELD = re.compile(r"\{(\w+)\}")
# Only these obey the instructions. The others have a format to keep, so they get them as background.
_ANSWERING = {"draft", "work", "read", "combine", "respond"}
_INSTRUCTED_TOKENS = 256


@dataclass(frozen=True, kw_only=True)
class Prompt:
    """Instructions and worked examples, then a template. The fixed part is first, for backends to cache."""

    instructions: str
    examples: tuple[tuple[str, str], ...] = ()
    """Pairs of a user's turn and the reply to it."""
    template: str = "{question}"
    max_tokens: int = 64

    @property
    def fields(self) -> set[str]:
        return set(_FIELD.findall(self.template))

    def messages(self, **fields: str) -> tuple[Message, ...]:
        turns = [Message("system", self.instructions)]
        for asked, replied in self.examples:
            turns += [Message("user", asked), Message("assistant", replied)]
        # Not str.format: other braces in a user's template are just text.
        filled = _FIELD.sub(lambda found: fields.get(found[1], found[0]), self.template)
        return (*turns, Message("user", filled))


def briefed(name: str, prompt: Prompt, instructions: str) -> Prompt:
    if not instructions or name not in _ANSWERING:
        return prompt
    return replace(
        prompt,
        instructions=f"{prompt.instructions}\n\nAbove all, follow these instructions:\n{instructions}",
        examples=(),  # A small model would follow them instead.
        max_tokens=max(prompt.max_tokens, _INSTRUCTED_TOKENS),
    )


def with_background(
    name: str, messages: Sequence[Message], history: Sequence[Said], instructions: str
) -> tuple[Message, ...]:
    *opening, asked = messages
    if name in ("draft", "work") and _alternates(history):
        said = (Message("user" if each.role == "user" else "assistant", each.content) for each in history)
        return (*opening, *said, asked)
    parts = [f"Background: {instructions}"] if instructions and name not in _ANSWERING else []
    if history:
        parts.append(f"Conversation so far:\n{transcript(history)}")
    return (*opening, Message("user", "\n\n".join([*parts, asked.content])))


def _alternates(history: Sequence[Said]) -> bool:
    """Many chat templates refuse any other order."""
    return [turn.role for turn in history] == ["user", "assistant"] * (len(history) // 2)
