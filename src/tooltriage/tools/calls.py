"""A call to a tool, and reading calls from a model's reply."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import json_repair

from tooltriage.models.protocol import Completion
from tooltriage.tools.record import Tool
from tooltriage.tools.schemas import MOST_CALLS, REFERENCE, argument_problems, typed

_COMPOUND_NUMBER = re.compile(r"-\d|\d+/\d+$")


class BadCallsError(Exception):
    """The message tells the model what to correct."""


@dataclass(frozen=True)
class Call:
    tool: Tool
    arguments: dict[str, Any]

    def __str__(self) -> str:
        pairs = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in self.arguments.items())
        return f"{self.tool.name}({', '.join(pairs)})"

    @property
    def references(self) -> set[int]:
        return {int(number) for number in REFERENCE.findall(json.dumps(self.arguments))}

    def filled(self, results: Mapping[int, Any]) -> "Call":
        """With results in place of the references to them."""
        in_text = {number: self._inside_text(result) for number, result in results.items()}
        arguments = _fill(self.arguments, results, in_text)
        for name, schema in self._properties.items():
            if name in arguments and schema.get("type") == "string":
                arguments[name] = as_text(arguments[name])
        return Call(self.tool, arguments)

    def repeats(self, other: "Call") -> bool:
        """Whether the two differ at most in spelling out a default."""
        defaults = {name: each["default"] for name, each in self._properties.items() if "default" in each}
        return self.tool == other.tool and defaults | self.arguments == defaults | other.arguments

    @property
    def _properties(self) -> dict[str, dict[str, Any]]:
        properties = self.tool.parameters.get("properties", {})
        return {name: schema for name, schema in properties.items() if isinstance(schema, dict)}

    def _inside_text(self, result: Any) -> str:
        """Without brackets, the square of -3 would be -9."""
        text = as_text(result)
        return f"({text})" if self.tool.kind == "computes" and _COMPOUND_NUMBER.match(text) else text


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _fill(value: Any, results: Mapping[int, Any], in_text: Mapping[int, str]) -> Any:
    if isinstance(value, dict):
        return {key: _fill(each, results, in_text) for key, each in value.items()}
    if isinstance(value, list):
        return [_fill(each, results, in_text) for each in value]
    if not isinstance(value, str):
        return value
    if whole := REFERENCE.fullmatch(value):
        return results[int(whole[1])]
    return REFERENCE.sub(lambda found: in_text[int(found[1])], value)


def read_calls(
    reply: Completion, tools: Mapping[str, Tool], *, references: bool = False, most: int = MOST_CALLS
) -> list[Call]:
    """Calls that are all valid for their schemas. Prose without any JSON is no call."""
    written = [{"name": each.name, "arguments": each.arguments} for each in reply.calls] or _listed(
        reply.text
    )
    # Repairing JSON that was cut off would turn 1500 into 15.
    if written and reply.finish == "length":
        raise BadCallsError("The calls were too long, and were cut off.")
    if len(written) > most:
        raise BadCallsError(f"Make at most {most} calls at a time.")
    calls = [_as_call(each, tools) for each in written]
    for number, call in enumerate(calls, start=1):
        if problems := argument_problems(call.tool, call.arguments, references=references):
            raise BadCallsError(f"{'; '.join(problems[:3])}.")
        if references and max(call.references, default=0) >= number:
            raise BadCallsError(f"Call {number} can use only the results of calls before it.")
    return calls


def _listed(text: str) -> list[Any]:
    start = re.search(r"(?:\[\s*)?\{", text)
    found = _parse(text[start.start() :]) if start else []
    if isinstance(found, dict):
        found = found.get("tool_calls", found.get("calls", found))
    return found if isinstance(found, list) else [found]


def _parse(text: str) -> Any:
    try:
        return json_repair.loads(text)
    except (ValueError, RecursionError):
        raise BadCallsError("That is not valid JSON.") from None


def _as_call(written: Any, tools: Mapping[str, Tool]) -> Call:
    if not isinstance(written, dict) or not isinstance(name := written.get("name"), str):
        raise BadCallsError('Each call must be {"name": ..., "arguments": {...}}.')
    if name not in tools:
        raise BadCallsError(f"There is no tool {name[:80]!r}, only {', '.join(tools)}.")
    arguments = written.get("arguments", written.get("parameters")) or {}
    if isinstance(arguments, str):
        arguments = _parse(arguments)
    try:
        json.dumps(arguments, allow_nan=False)
    except ValueError:
        raise BadCallsError(f"The arguments of {name} hold a number that is not finite.") from None
    if not isinstance(arguments, dict):
        raise BadCallsError(f"The arguments of {name} must be a JSON object.")
    return Call(tools[name], typed(tools[name], arguments))
