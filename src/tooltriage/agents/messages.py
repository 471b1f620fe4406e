"""Chat messages in the shapes that agents use: dicts, objects and (role, text) pairs."""

from collections.abc import Mapping, Sequence
from typing import Any

from tooltriage.core.conversation import Turn
from tooltriage.core.question import Question

_ROLES = {"human": "user", "ai": "assistant", "developer": "system", "function": "tool"}
_TEXT_PARTS = ("text", "input_text", "output_text")


def field_of(record: object, name: str) -> Any:
    return record.get(name) if isinstance(record, Mapping) else getattr(record, name, None)


def is_list(value: object) -> bool:
    return isinstance(value, list | tuple)


def role_of(message: Any) -> str | None:
    role = message[0] if _is_pair(message) else field_of(message, "role") or field_of(message, "type")
    role = getattr(role, "value", role)
    role = _ROLES.get(role, role) if isinstance(role, str) else None
    return role if role in ("user", "assistant", "system", "tool") else None


def text_of(message: Any) -> str | None:
    """None if it holds anything but text."""
    content = message[1] if _is_pair(message) else field_of(message, "content")
    if not is_list(content):
        return content if isinstance(content, str) else None
    texts = [field_of(part, "text") if field_of(part, "type") in _TEXT_PARTS else part for part in content]
    return "\n".join(texts) if all(isinstance(text, str) for text in texts) else None


def _is_pair(message: Any) -> bool:
    return is_list(message) and len(message) == 2


def read_question(messages: Sequence[Any], instructions: Sequence[str] = ()) -> Question | None:
    """None unless they are all text and end with the user's turn. Earlier tool loops are left out."""
    system, turns = list(instructions), []
    if not messages or role_of(messages[-1]) != "user":
        return None
    for message in messages:
        role, text = role_of(message), text_of(message)
        if role == "tool" or (role == "assistant" and field_of(message, "tool_calls")):
            continue
        if role is None or text is None:
            return None
        if role == "system":
            system.append(text)
        else:
            turns.append(Turn("user" if role == "user" else "assistant", text))
    *history, asked = turns
    rules = "\n\n".join(dict.fromkeys(text.strip() for text in system if text.strip()))
    text = asked.content.strip()
    return Question(text, history=tuple(history), instructions=rules) if text else None
