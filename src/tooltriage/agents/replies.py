"""Giving an answer the type that the agent would have given it."""

import dataclasses
import dis
import inspect
import re
import types
import typing
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any

import pydantic

from tooltriage.agents.callee import Asked
from tooltriage.agents.messages import TEXT_FIELDS, added_messages, field_of, messages_in, role_of
from tooltriage.core.errors import InputError

Builder = Callable[[str, Asked], Any]

_NOTHING_USED = ("tool_calls", "tokens", "total_tokens")
# Each takes a text without complaint, and makes nonsense of it: bool("No") is True.
_NOT_FROM_TEXT = (bool, list, tuple, set, frozenset, dict)
_TAKES_TEXT = {"str", "any", "object", "_empty"}
_INNERMOST = re.compile(r"(\w*)\[([^\[\]]*)\]")
_QUALIFIERS = ("annotated", "required", "notrequired", "readonly", "final")


def from_converter(convert: Callable[[str], Any]) -> Builder:
    if builder := from_type(convert):
        return builder
    firsts = [declared for declared, _ in _fields(convert).values()][:1]
    is_container = (typing.get_origin(convert) or convert) in _NOT_FROM_TEXT
    if is_container or any(not _options(each) & _TAKES_TEXT for each in firsts):
        raise InputError(
            f"An answer's text cannot be made into a {getattr(convert, '__name__', convert)}. "
            "Give returns= a function from the text to the reply."
        )
    return lambda text, _: convert(text)


def declared_by(function: Callable[..., Any]) -> Builder | None:
    """From its return annotation, or from code that plainly returns text."""
    inner = inspect.unwrap(function)
    if inspect.iscoroutinefunction(inner) != inspect.iscoroutinefunction(function):
        return None  # The annotation does not say whether the decorator awaits it.
    if inspect.isgeneratorfunction(inner) or inspect.isasyncgenfunction(inner):
        return None
    declared = getattr(function, "__annotations__", {}).get("return")
    if declared is None:
        return _text if _returns_literal_text(function) else None
    try:
        only_return = types.SimpleNamespace(__annotations__={"return": declared})
        return from_type(typing.get_type_hints(only_return, getattr(inner, "__globals__", {}))["return"])
    except (NameError, TypeError):
        return None


def from_type(kind: Any) -> Builder | None:
    if typing.get_origin(kind) in (typing.Union, types.UnionType):
        options = [each for each in typing.get_args(kind) if each is not type(None)]
        return from_type(options[0]) if len(options) == 1 else None
    return _text if kind is str else _record(kind, _fields(kind))


def _fields(kind: Any) -> dict[str, tuple[Any, bool]]:
    """Each one's type, and whether it is required. Empty for anything but a class of records."""
    if not inspect.isclass(kind):
        return {}
    if issubclass(kind, pydantic.BaseModel):
        return {name: (each.annotation, each.is_required()) for name, each in kind.model_fields.items()}
    if dataclasses.is_dataclass(kind) or hasattr(kind, "_fields"):
        parameters = inspect.signature(kind).parameters.values()
        return {each.name: (each.annotation, each.default is each.empty) for each in parameters}
    if hasattr(kind, "__required_keys__"):
        return {name: (each, name in kind.__required_keys__) for name, each in kind.__annotations__.items()}
    return {}


def from_example(returned: Any, asked: Asked) -> Builder | None:
    """From something that the agent did return."""
    if type(returned) is str:
        return _text
    if returned is asked.given:
        return None  # The caller relies on its input being changed in place.
    if type(returned) is list:
        return _conversation(returned)
    if type(returned) is not dict:
        return from_type(type(returned))
    if "messages" not in returned:
        return _record(dict, {name: (type(value), True) for name, value in returned.items()})
    given = asked.given if isinstance(asked.given, Mapping) else {}
    kept = [name for name in returned if name != "messages"]
    messages = _conversation(returned["messages"])
    if messages is None or any(name not in given or given[name] != returned[name] for name in kept):
        return None
    return lambda text, asked: (
        {name: asked.given[name] for name in kept} | {"messages": messages(text, asked)}
    )


def _text(text: str, _: Asked) -> str:
    return text


def _conversation(messages: Any) -> Builder | None:
    added = added_messages(messages)
    if not added or role_of(added[-1]) != "assistant" or not (last := from_example(added[-1], Asked())):
        return None
    echoes = len(added) < len(messages_in(messages))
    return lambda text, asked: [*(asked.messages if echoes else ()), last(text, asked)]


def _record(kind: Callable[..., Any], fields: Mapping[str, tuple[Any, bool]]) -> Builder | None:
    """No value is made up for any field."""
    options = {name: _options(declared) for name, (declared, _) in fields.items()}
    holder = next((name for name in TEXT_FIELDS if "str" in options.get(name, ())), None)
    if holder is None:
        return None
    blanks: dict[str, Callable[[], Any]] = {}
    for name, (_, required) in fields.items():
        if name == "role":
            blanks[name] = lambda: "assistant"
        elif name == holder or not required:
            continue
        elif options[name] & {"none", "nonetype"}:
            blanks[name] = lambda: None
        elif "list" in options[name] and name != "messages":
            blanks[name] = list
        elif "int" in options[name] and name in _NOTHING_USED:
            blanks[name] = int
        else:
            return None
    return lambda text, _: kind(**{name: blank() for name, blank in blanks.items()}, **{holder: text})


def _options(declared: Any) -> set[str]:
    """The outermost types that an annotation allows, so `list[str] | None` gives list and none.

    It goes by the spelling, since annotations come as types, as text and as forward references.
    """
    declared = field_of(declared, "__forward_arg__") or declared
    spelt = str(declared.__name__ if type(declared) is type else declared).lower()
    spelt = re.sub(r"forwardref\('([^']*)'[^)]*\)", r"\1", spelt)
    spelt = re.sub(r"\w+\.|['\" ]", "", spelt)
    while _INNERMOST.search(spelt):
        spelt = _INNERMOST.sub(_without_brackets, spelt)
    return set(spelt.replace("strictstr", "str").split("|"))


def _without_brackets(generic: re.Match[str]) -> str:
    name, arguments = generic[1], generic[2].split(",")
    if name in ("union", "optional"):
        return "|".join(arguments if name == "union" else [*arguments, "none"])
    return arguments[0] if name in _QUALIFIERS else name


def _returns_literal_text(function: Callable[..., Any]) -> bool:
    """Whether every `return` gives a string literal or an f-string."""
    if not hasattr(function, "__code__"):
        return False
    returns = [
        (step if step.opname == "RETURN_CONST" else before, step)
        for before, step in pairwise(dis.get_instructions(function))
        if step.opname in ("RETURN_VALUE", "RETURN_CONST")
    ]
    return bool(returns) and all(
        (value is step or not step.is_jump_target)
        and (value.opname == "BUILD_STRING" or ("CONST" in value.opname and type(value.argval) is str))
        for value, step in returns
    )
