"""What can be told of the user's agent from the outside: how it is called, and what it is told."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from tooltriage.agents.messages import Said, field_of, is_list, read_message, read_question
from tooltriage.core.errors import InputError
from tooltriage.core.question import Question

_INPUT = ("question", "query", "prompt", "message", "user_message", "user_input", "input", "text", "task")
_HISTORY = ("history", "chat_history", "message_history", "conversation", "messages")
_INSTRUCTIONS = ("instructions", "system", "system_prompt", "system_message")
# Any of these asks for more than a text in reply to a text.
_BEYOND_TEXT = """stream streaming response_format response_model output_type schema image images audio file
files attachments document documents table choices previous_response_id""".split()  # noqa: SIM905


@dataclass(frozen=True)
class Asked:
    """One call of the agent, as far as it could be read."""

    question: Question | None = None
    given: Any = None
    """The input as the caller gave it."""
    messages: tuple[Any, ...] = ()
    """Its messages before the agent ran, which may add to them."""
    tool_names: tuple[str, ...] = ()


class Callee:
    def __init__(self, agent: Callable[..., Any]) -> None:
        if not callable(agent):
            raise InputError(
                f"An agent must be callable, and a {type(agent).__name__} is not. Give its method instead."
            )
        self.agent = agent
        target = agent
        while isinstance(target, partial):
            target = target.func
        is_function = inspect.isroutine(target) or inspect.isclass(target)
        self.function = target if is_function else target.__call__  # type: ignore[operator]
        self._owner = getattr(target, "__self__", None) if is_function else target
        self.is_async = inspect.iscoroutinefunction(target) or inspect.iscoroutinefunction(self.function)
        try:
            self.signature = inspect.signature(agent)
        except (TypeError, ValueError):
            self.signature = inspect.signature(lambda *arguments, **keywords: None)

    def read(self, arguments: tuple[Any, ...], keywords: Mapping[str, Any], instructions: str) -> Asked:
        named = self._by_name(arguments, keywords)
        inputs = [name for name in named if name in _INPUT and named[name] is not None]
        name = next(iter(inputs or (["messages"] if "messages" in named else named)), "")
        given = named.pop(name, None)
        messages = given
        if isinstance(given, Mapping):
            named |= given
            messages = named.pop("messages", None)
        elif isinstance(given, str):
            messages = [{"role": "user", "content": given}]
        if not is_list(messages):
            return Asked(given=given)
        system = [instructions] if instructions else self._own_instructions()
        system += [named[key] for key in _INSTRUCTIONS if named.get(key)]
        histories = [named[key] for key in _HISTORY if named.get(key)]
        readable = (
            len(inputs) <= 1
            and not _is_beyond_text(named)
            and all(isinstance(text, str) for text in system)
            and all(map(is_list, histories))
        )
        earlier = [message for history in histories for message in history] if readable else []
        said = [*(Said("system", text) for text in system), *map(read_message, [*earlier, *messages])]
        question = read_question(said) if readable else None
        return Asked(question, given, tuple(messages), tuple(_tool_names(named.get("tools"))))

    def arguments_for(self, question: Question) -> tuple[Any, dict[str, Any]]:
        """The input and the keywords that put a question to the agent, in the form that it declares."""
        parameters = list(self.signature.parameters.values())
        first = parameters[0] if parameters else None
        history = [{"role": turn.role, "content": turn.content} for turn in question.history]
        system = [{"role": "system", "content": question.instructions}] if question.instructions else []
        declared = (
            str(first.annotation if first else "").lower().removeprefix("<class '").rpartition("typing.")
        )
        form = declared[0] or declared[2]
        messages = [*system, *history, {"role": "user", "content": question.in_full}]
        if form.startswith("dict") or (first and first.name == "state"):
            return {"messages": messages}, {}
        if form.startswith("list") or (first and first.name == "messages"):
            return messages, {}
        keywords: dict[str, Any] = {}
        for parameter in parameters[1:]:
            required = parameter.default is parameter.empty
            if parameter.name in _HISTORY and (history or required):
                keywords[parameter.name], history = history, []
            elif parameter.name in _INSTRUCTIONS and (system or required):
                keywords[parameter.name], system = question.instructions, []
        background = "\n".join(f"{each['role'].capitalize()}: {each['content']}" for each in system + history)
        return f"{background}\nUser: {question.in_full}" if background else question.in_full, keywords

    def _by_name(self, arguments: tuple[Any, ...], keywords: Mapping[str, Any]) -> dict[str, Any]:
        """Raises TypeError if the agent would."""
        bound = self.signature.bind(*arguments, **keywords)
        bound.apply_defaults()
        named: dict[str, Any] = {}
        for name, value in bound.arguments.items():
            kind = self.signature.parameters[name].kind
            if kind is inspect.Parameter.VAR_POSITIONAL:
                named |= {f"{name}{number}": each for number, each in enumerate(value)}
            elif kind is inspect.Parameter.VAR_KEYWORD:
                named |= value
            elif name not in ("self", "cls"):
                named[name] = value
        return named

    def _own_instructions(self) -> list[Any]:
        """Read on every turn, since they may change."""
        found = (getattr(self._owner, name, None) for name in _INSTRUCTIONS)
        return [each for each in found if isinstance(each, str) or inspect.isfunction(each)]


def _is_beyond_text(named: Mapping[str, Any]) -> bool:
    return (
        any(named.get(name) for name in _BEYOND_TEXT)
        or named.get("tool_choice") not in (None, "auto")
        or isinstance(named.get("context"), str | list)
    )


def _tool_names(tools: Any) -> Iterator[str]:
    for each in tools if is_list(tools) else ():
        name = field_of(each, "name") or field_of(field_of(each, "function") or each, "name")
        if isinstance(name := name or getattr(each, "__name__", None), str):
            yield name
