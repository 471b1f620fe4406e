"""Reading agents' messages and replies, in the shapes that they use: dicts, objects and pairs."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any, cast

from tooltriage.core.outcomes import RouteOutcome
from tooltriage.core.question import Role, Said
from tooltriage.core.turn import AGENT, Offer

UNREADABLE = Said("unreadable")
"""What a draft would not see, such as an image."""

_ROLES = {"human": "user", "ai": "assistant", "developer": "system", "function": "tool"}
_TEXT_PARTS = ("text", "input_text", "output_text")
TEXT_FIELDS = ("answer", "content", "output", "final_output", "text", "response", "reply", "result")
_TOKEN_FIELDS = (
    ("total_tokens",),
    ("tokens",),
    ("prompt_tokens", "completion_tokens"),
    ("input_tokens", "output_tokens"),
)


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


def _content(message: Any) -> Any:
    return message[1] if _is_pair(message) else field_of(message, "content")


def _is_pair(message: Any) -> bool:
    return is_list(message) and len(message) == 2


@dataclass(frozen=True)
class AgentTurn:
    """A whole turn, with its tool loop. None means unknown."""

    answer: str
    tool_calls: int = 1
    """As many as the agent reports, else one."""
    tokens: int | None = None
    model_calls: int | None = None
    seconds: float | None = None
    cost: float | None = None
    called: tuple[str, ...] | None = None
    """The name of the tool in each call."""

    def outcome(self, offered: Sequence[Offer]) -> RouteOutcome:
        """A call without a name may have been to any tool. One that was not on offer may act."""
        called = self.called if self.tool_calls or self.called else ()
        is_named = called is not None and len(called) >= self.tool_calls
        names = (called or ()) if is_named else [each.name for each in offered] or [AGENT]
        used = [
            tool
            for name in names
            for tool in [each for each in offered if each.name == name] or [Offer(name)]
        ]
        own = [not each.public for each in used]
        return RouteOutcome(
            score=1,
            answer=self.answer,
            tool_calls=self.tool_calls,
            tool_calls_by_kind={AGENT: self.tool_calls} if self.tool_calls else {},
            tools=Counter(names) if is_named else None,
            own=any(own) if is_named or not any(own) else None,
            acted=any(each.may_act for each in used),
            tokens=self.tokens,
            model_calls=self.model_calls,
            seconds=None if self.seconds is None else round(self.seconds, 3),
            cost=self.cost,
        )


def read_turn(returned: Any, seconds: float | None = None) -> AgentTurn:
    """The answer is empty if there is no text to be found."""
    usage, added = field_of(returned, "usage"), added_messages(returned)
    calls = _count(field_of(usage, "tool_calls"))
    # A final message has no tool calls of its own, however many came before it.
    if calls is None and role_of(returned) is None:
        calls = _count(field_of(returned, "tool_calls"))
    if calls is None and (len(added) > 1 or len(added) < len(messages_in(returned))):
        calls = sum(_count(field_of(message, "tool_calls")) or 0 for message in added)
    counts = [_tokens(field_of(each, "usage_metadata")) for each in added if role_of(each) == "assistant"]
    summed = sum(filter(None, counts)) if counts and None not in counts else None
    cost = field_of(usage, "cost")
    return AgentTurn(
        answer_in(returned),
        1 if calls is None else calls,
        _tokens(usage) or _tokens(returned) or _tokens(field_of(returned, "usage_metadata")) or summed,
        _count(field_of(usage, "model_calls")),
        seconds,
        cost if isinstance(cost, int | float) and 0 <= cost < inf else None,
        _called(added or [returned]),
    )


def _called(messages: Sequence[Any]) -> tuple[str, ...]:
    """Those calls that show their names."""
    lists = filter(is_list, (field_of(each, "tool_calls") for each in messages))
    names = (field_of(field_of(call, "function") or call, "name") for calls in lists for call in calls)
    return tuple(name for name in names if isinstance(name, str))


def answer_in(returned: Any) -> str:
    if isinstance(returned, str) or type(returned) in (int, float):
        return str(returned)
    if added := added_messages(returned):
        return answer_in(added[-1])
    if role_of(returned):
        is_final = role_of(returned) == "assistant" and not field_of(returned, "tool_calls")
        return (text_of(returned) or "") if is_final else ""
    if is_list(choices := field_of(returned, "choices")) and choices:
        return answer_in(field_of(choices[0], "message"))
    return next((text for name in TEXT_FIELDS if isinstance(text := field_of(returned, name), str)), "")


def messages_in(returned: Any) -> Sequence[Any]:
    messages = returned if is_list(returned) else field_of(returned, "messages")
    return messages if is_list(messages) and all(map(role_of, messages)) else ()


def added_messages(returned: Any) -> Sequence[Any]:
    """Those after the user's last."""
    messages = messages_in(returned)
    asked = [at for at, message in enumerate(messages) if role_of(message) == "user"]
    return messages[asked[-1] + 1 :] if asked else messages


def _count(value: Any) -> int | None:
    return len(value) if is_list(value) else value if type(value) is int and value >= 0 else None


def _tokens(usage: Any) -> int | None:
    for names in _TOKEN_FIELDS:
        counts = [field_of(usage, name) for name in names]
        if all(type(count) is int and count >= 0 for count in counts):
            return int(sum(counts))
    return None
