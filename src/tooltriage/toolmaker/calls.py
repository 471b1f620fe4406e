"""Calls that the model writes. They are parsed and checked against the question, never evaluated."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import JsonValue, TypeAdapter

from tooltriage.core.errors import one_line
from tooltriage.models.context import Context
from tooltriage.toolmaker.code import TABLE_PARAMETER, description, extract_code, parameters, parse_code
from tooltriage.toolmaker.records import Function
from tooltriage.toolmaker.wording.reading import Reading

_JSON: TypeAdapter[JsonValue] = TypeAdapter(JsonValue)


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Mapping[str, Any]
    """An argument may be another Call."""

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(f'{name}={value!r}' for name, value in self.arguments.items())})"

    def walk(self) -> Iterator["Call"]:
        yield self
        for value in self.arguments.values():
            if isinstance(value, Call):
                yield from value.walk()


@dataclass(frozen=True)
class Offer:
    """A function as the model sees it, with one question that it answers."""

    function: Function
    example: str
    example_arguments: Mapping[str, Any]

    def __str__(self) -> str:
        name, purpose = self.function.name, one_line(description(self.function), 160)
        listed = ", ".join(f"{key}: {kind}" for key, kind in parameters(self.function).items())
        example = f"{one_line(self.example)} -> {Call(name, self.example_arguments)}"
        return f"{name}({listed})  # {purpose}\n  Example: {example}"


async def write_call(reading: Reading, offers: Sequence[Offer], context: Context) -> Call | None:
    """None if the model finds that no function fits, or writes something that is not a call."""
    fields = {"tools": "\n".join(map(str, offers)), "question": reading.question.text}
    (reply,) = await context.generate("toolbox_call", fields, stop=("\n\n",))
    tree = parse_code(extract_code(reply.text))
    if tree is None or not tree.body or not isinstance(first := tree.body[0], ast.Expr):
        return None
    return read_call(first.value, [offer.function for offer in offers])


def read_call(node: ast.expr, functions: Sequence[Function]) -> Call | None:
    """None unless it calls these functions, with literals for arguments."""
    try:
        call = _value(node, {function.name: list(parameters(function)) for function in functions})
    except (ValueError, TypeError, OverflowError, RecursionError):
        return None
    return call if isinstance(call, Call) else None


def _value(node: ast.expr, signatures: Mapping[str, list[str]]) -> Any:
    match node:
        case ast.Call(func=ast.Name(id="print"), args=[inner]):
            return _value(inner, signatures)
        case ast.Call(func=ast.Name(id=name), args=given, keywords=keywords) if name in signatures:
            positional = [each for each in given if ast.unparse(each) != TABLE_PARAMETER]
            named = dict(zip(signatures[name][: len(positional)], positional, strict=True))
            named |= {str(each.arg): each.value for each in keywords if each.arg != TABLE_PARAMETER}
            if not named.keys() <= set(signatures[name]):
                raise ValueError(name)
            return Call(name, {key: _value(value, signatures) for key, value in named.items()})
    value = ast.literal_eval(node)
    return _JSON.validate_python(list(value) if isinstance(value, tuple) else value)


def is_grounded(call: Call, reading: Reading, constants: Sequence[Any] = ()) -> bool:
    """Whether the arguments all come from the question, and use every value in it.

    `constants` are values that the tools have built in, so the question must have them too.
    """
    given = [item for each in call.walk() for value in each.arguments.values() for item in _items(value)]
    mentioned = [item for mention in reading.mentions for item in _items(mention.value)]
    built_in = [item for value in constants for item in _items(value)]
    text = reading.question.text.casefold()
    spelt = " ".join(value for value in given if isinstance(value, str))

    def is_in_question(value: object) -> bool:
        if isinstance(value, str):
            return value in text
        return any(value == each or _is_percentage(value, each) for each in mentioned)

    def is_used(value: object) -> bool:
        return str(value) in spelt or any(value == each or _is_percentage(each, value) for each in given)

    return (
        all(map(is_in_question, [*given, *built_in]))
        and all(value in built_in or is_used(value) for value in mentioned)
        and sum(not isinstance(each, str) for each in given) <= len(mentioned)
    )


def _is_percentage(share: object, percent: object) -> bool:
    return isinstance(share, float) and isinstance(percent, int | float) and round(share * 100, 9) == percent


def _items(value: object) -> list[object]:
    if isinstance(value, list):
        return [item for each in value for item in _items(each)]
    return [] if isinstance(value, Call) else [value.casefold() if isinstance(value, str) else value]
