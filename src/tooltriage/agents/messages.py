"""Chat messages in the shapes that agents use: dicts, objects and (role, text) pairs."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

from tooltriage.core.conversation import Role, Said
from tooltriage.core.question import Question

UNREADABLE = Said("unreadable")
"""What a draft would not see, such as an image."""

_ROLES = {"human": "user", "ai": "assistant", "developer": "system", "function": "tool"}
_TEXT_PARTS = ("text", "input_text", "output_text")


def field_of(record: object, name: str) -> Any:
    return record.get(name) if isinstance(record, Mapping) else getattr(record, name, None)


def is_list(value: object) -> bool:
    return isinstance(value, list | tuple)


def role_of(message: Any) -> Role | None:
    role = message[0] if _is_pair(message) else field_of(message, "role") or field_of(message, "type")
    role = getattr(role, "value", role)
    role = _ROLES.get(role, role) if isinstance(role, str) else None
    return cast(Role, role) if role in ("system", "user", "assistant", "tool") else None


def content_text(content: object) -> str | None:
    """Of a text, or a list of texts and `{"type", "text"}` blocks. None if it holds anything else."""
    parts: Any = content if is_list(content) else [content]
    texts = [field_of(part, "text") if field_of(part, "type") in _TEXT_PARTS else part for part in parts]
    return "\n".join(texts) if all(isinstance(text, str) for text in texts) else None


def text_of(message: Any) -> str | None:
    return content_text(_content(message))


def said(role: Role | None, content: object, tokens: int | None = 0) -> Said:
    text = content_text(content)
    return UNREADABLE if role is None or text is None else Said(role, text, tokens=tokens)


def calling(calls: Iterable[tuple[object, object]], tokens: int | None = 0) -> Said:
    """A reply that calls tools, from each one's name and arguments."""
    listed = list(calls)
    text = "; ".join(f"{name}({arguments or ''})" for name, arguments in listed)
    return Said("tool", text, tuple(str(name) for name, _ in listed), tokens)


def read_message(message: Any) -> Said:
    role = role_of(message)
    calls = field_of(message, "tool_calls") or field_of(message, "function_call")
    if role and calls:
        functions = [field_of(each, "function") or each for each in (calls if is_list(calls) else [calls])]
        return calling(
            (field_of(f, "name"), field_of(f, "arguments") or field_of(f, "args")) for f in functions
        )
    return said(role, (_content(message) or "") if role == "tool" else _content(message))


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


def _content(message: Any) -> Any:
    return message[1] if _is_pair(message) else field_of(message, "content")


def _is_pair(message: Any) -> bool:
    return is_list(message) and len(message) == 2
