"""Chat messages in the shapes that agents use: dicts, objects and (role, text) pairs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, cast, get_args

from tooltriage.core.conversation import Turn, referred_to
from tooltriage.core.question import Question

Role = Literal["system", "user", "assistant", "tool"]

_ROLES = {"human": "user", "ai": "assistant", "developer": "system", "function": "tool"}
_TEXT_PARTS = ("text", "input_text", "output_text")


@dataclass(frozen=True)
class Said:
    """A message of any framework. The role `tool` covers calls as well as their results."""

    role: Role
    text: str | None = ""
    """None for what the gate cannot read, such as an image."""
    tool_calls: int = 0
    tokens: int | None = 0
    """Of the model call that wrote it. None if unknown."""


UNREADABLE = Said("user", None)


def field_of(record: object, name: str) -> Any:
    return record.get(name) if isinstance(record, Mapping) else getattr(record, name, None)


def is_list(value: object) -> bool:
    return isinstance(value, list | tuple)


def role_of(message: Any) -> Role | None:
    role = message[0] if _is_pair(message) else field_of(message, "role") or field_of(message, "type")
    role = getattr(role, "value", role)
    role = _ROLES.get(role, role) if isinstance(role, str) else None
    return cast(Role, role) if role in get_args(Role) else None


def content_text(content: object) -> str | None:
    """Of a text, or a list of texts and `{"type", "text"}` blocks. None if it holds anything else."""
    parts: Any = content if is_list(content) else [content]
    texts = [field_of(part, "text") if field_of(part, "type") in _TEXT_PARTS else part for part in parts]
    return "\n".join(texts) if all(isinstance(text, str) for text in texts) else None


def text_of(message: Any) -> str | None:
    return content_text(_content(message))


def read_message(message: Any) -> Said:
    role = role_of(message)
    if role == "tool" or (role and (field_of(message, "tool_calls") or field_of(message, "function_call"))):
        return Said("tool", content_text(_content(message) or ""))
    return Said(role, text_of(message)) if role else UNREADABLE


def read_question(messages: Sequence[Said], *, sees_tool_results: bool = False) -> Question | None:
    """The fresh user turn that ends a conversation, or None if only the agent can take it.

    Earlier tool loops are left out of its history. `sees_tool_results` says that the draft gets them anyway.
    """
    if any(each.text is None for each in messages if sees_tool_results or each.role != "tool"):
        return None
    chat = [each for each in messages if each.role != "system"]
    if not chat or chat[-1].role != "user" or not (text := (chat[-1].text or "").strip()):
        return None
    earlier = chat[:-1]
    # After anything but an answer, some earlier request is still open.
    if earlier and not (earlier[-1].role == "assistant" and earlier[-1].text):
        return None
    history = tuple(
        Turn(each.role, each.text) for each in earlier if each.role in ("user", "assistant") and each.text
    )
    used_tools = any(each.role == "tool" or each.tool_calls for each in earlier)
    if used_tools and not sees_tool_results and referred_to(text, history):
        return None
    rules = (each.text.strip() for each in messages if each.role == "system" and each.text)
    return Question(text, history=history, instructions="\n\n".join(dict.fromkeys(filter(None, rules))))


def _content(message: Any) -> Any:
    return message[1] if _is_pair(message) else field_of(message, "content")


def _is_pair(message: Any) -> bool:
    return is_list(message) and len(message) == 2
