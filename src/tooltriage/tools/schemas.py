"""A tool's schema in its three uses: shown in a prompt, enforced while decoding, and checked afterwards."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from tooltriage.core.errors import InputError, one_line
from tooltriage.tools.record import Tool

MOST_CALLS = 8
REFERENCE = re.compile(r"<result ([1-9])>")
"""Stands for the result of an earlier call in the same plan."""


def describe(tool: Tool) -> str:
    """About half the tokens of the schema as JSON."""
    lines = [f"{tool.name}: {' '.join(tool.description.split())}"]
    for name, schema in tool.parameters.get("properties", {}).items():
        optional = "" if name in tool.parameters.get("required", ()) else ", optional"
        details = dict(schema) if isinstance(schema, dict) else {}
        meaning = " ".join(details.pop("description", "").split())
        lines.append(f"- {name} ({_type(details)}{optional}): {meaning}".removesuffix(": "))
    if definitions := tool.parameters.get("$defs"):
        lines.append(f"$defs: {json.dumps(definitions, ensure_ascii=False)}")
    return "\n".join(lines)


def _type(schema: dict[str, Any]) -> str:
    rest = {key: value for key, value in schema.items() if key not in ("type", "title") and value is not None}
    kind = str(schema.get("type", "" if rest else "any"))
    return f"{kind} {json.dumps(rest, ensure_ascii=False) if rest else ''}".strip()


def calls_schema(tools: Sequence[Tool], *, references: bool, most: int = MOST_CALLS) -> dict[str, Any]:
    """The schema of a list of calls to these tools."""
    definitions, calls = {}, []
    for number, tool in enumerate(tools):
        home = f"#/$defs/tool{number}"
        arguments = _moved(_closed(tool), home)
        if references:
            reference = {"type": "string", "pattern": f"^{REFERENCE.pattern}$"}
            own = arguments.get("properties", {})
            arguments["properties"] = {name: {"anyOf": [each, reference]} for name, each in own.items()}
        definitions[f"tool{number}"] = arguments
        properties = {"name": {"const": tool.name}, "arguments": {"$ref": home}}
        calls.append(
            {
                "type": "object",
                "properties": properties,
                "required": [*properties],
                "additionalProperties": False,
            }
        )
    return {"type": "array", "items": {"anyOf": calls}, "maxItems": most, "$defs": definitions}


def _closed(tool: Tool) -> dict[str, Any]:
    """A function takes no argument that it does not name, unless its schema says so."""
    names_them_elsewhere = not tool.parameters.keys().isdisjoint({"allOf", "anyOf", "oneOf", "$ref"})
    return {"type": "object", "additionalProperties": names_them_elsewhere, **tool.parameters}


def _moved(schema: Any, home: str) -> Any:
    """The schema with its references to itself pointing at its new place."""
    if isinstance(schema, list):
        return [_moved(each, home) for each in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: re.sub("^#", home, value) if key == "$ref" and isinstance(value, str) else _moved(value, home)
        for key, value in schema.items()
    }


def check_schema(tool: Tool) -> None:
    from jsonschema import Draft202012Validator, SchemaError

    try:
        json.dumps(tool.parameters)
        Draft202012Validator.check_schema(tool.parameters)
    except (SchemaError, TypeError) as error:
        problem = one_line(getattr(error, "message", error), 150)
        raise InputError(f"Tool {tool.name!r} has parameters that are no JSON schema: {problem}.") from None


def argument_problems(tool: Tool, arguments: Mapping[str, Any], *, references: bool = False) -> list[str]:
    from jsonschema import Draft202012Validator, FormatChecker
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    # With an empty registry, a "$ref" to a URL is never fetched.
    validator = Draft202012Validator(_closed(tool), registry=Registry(), format_checker=FormatChecker())
    try:
        errors = list(validator.iter_errors(arguments))
    except Unresolvable as error:
        raise InputError(
            f"Tool {tool.name!r} has a schema that refers to {error.ref!r}, outside it."
        ) from None
    return [
        one_line(f"{'.'.join(map(str, [tool.name, *error.path]))}: {error.message}", 200)
        for error in errors
        if not (references and isinstance(error.instance, str) and REFERENCE.search(error.instance))
    ]
