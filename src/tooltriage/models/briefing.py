"""Putting a conversation and the user's instructions into a prompt."""

from collections.abc import Sequence
from dataclasses import replace

from tooltriage.core.conversation import Said, transcript
from tooltriage.models.prompt import Prompt
from tooltriage.models.protocol import Message

# Only these obey the instructions. The others have a format to keep, so they get them as background.
_ANSWERING = {"draft", "work", "read", "combine", "respond"}
_INSTRUCTED_TOKENS = 256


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
