"""What an agent did with one turn, and reading that from whatever it returned."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tooltriage.agents.messages import field_of, is_list, role_of, text_of

TEXT_FIELDS = ("answer", "content", "output", "final_output", "text", "response", "reply", "result")
_TOKEN_FIELDS = (
    ("total_tokens",),
    ("tokens",),
    ("prompt_tokens", "completion_tokens"),
    ("input_tokens", "output_tokens"),
)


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
        cost if isinstance(cost, int | float) else None,
    )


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
