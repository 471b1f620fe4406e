"""A tool's schema in its three uses: shown in a prompt, enforced while decoding, and checked afterwards."""

import ast
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import reduce
from operator import getitem
from typing import TYPE_CHECKING, Any

from tooltriage.core.errors import InputError, one_line
from tooltriage.models.protocol import closed_schema
from tooltriage.tools.record import Tool

if TYPE_CHECKING:
    from jsonschema import ValidationError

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
    for name in ("$defs", "definitions"):
        if definitions := tool.parameters.get(name):
            lines.append(f"{name}: {json.dumps(definitions, ensure_ascii=False)}")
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
        arguments = _moved(_standalone(tool), home)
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


def _standalone(tool: Tool) -> dict[str, Any]:
    """Without the labels that would make it the root of another dialect or address."""
    return {
        key: each for key, each in closed_schema(tool.parameters).items() if key not in ("$schema", "$id")
    }


def check_schema(tool: Tool) -> None:
    _dialect(tool)


def _dialect(tool: Tool) -> Any:
    """The first that the schema is valid in. Servers often name none, or another than they write."""
    import jsonschema
    import regex

    formats = jsonschema.FormatChecker(())
    formats.checks("regex", regex.error)(lambda text: not isinstance(text, str) or bool(regex.compile(text)))
    usual = (jsonschema.Draft202012Validator, jsonschema.Draft7Validator, jsonschema.Draft4Validator)
    problems = []
    for dialect in usual:
        try:
            json.dumps(tool.parameters)
            dialect.check_schema(tool.parameters, formats)
            return jsonschema.validators.extend(dialect, {"pattern": _pattern})  # type: ignore[no-untyped-call]
        except (jsonschema.SchemaError, TypeError) as error:
            problems.append(one_line(getattr(error, "message", error), 150))
    raise InputError(f"Tool {tool.name!r} has parameters that are no JSON schema: {problems[0]}.")


def _pattern(_: Any, pattern: str, value: Any, __: Any) -> "Iterator[ValidationError]":
    """Patterns are JavaScript's, whose Unicode classes and named groups `re` cannot read."""
    import regex
    from jsonschema import ValidationError

    if isinstance(value, str) and not regex.search(pattern, value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _errors(tool: Tool, arguments: Mapping[str, Any]) -> "list[ValidationError]":
    from jsonschema import FormatChecker
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    # With an empty registry, a "$ref" to a URL is never fetched.
    validator = _dialect(tool)(_standalone(tool), registry=Registry(), format_checker=FormatChecker())
    try:
        errors = list(validator.iter_errors(arguments))
    except Unresolvable as error:
        raise InputError(
            f"Tool {tool.name!r} has a schema that refers to {error.ref!r}, outside it."
        ) from None
    except re.error as error:
        raise InputError(
            f"Tool {tool.name!r} has a pattern for names that cannot be read: {error}."
        ) from None
    # OpenAPI's way to allow null.
    return [e for e in errors if not (e.instance is None and e.validator and e.schema.get("nullable"))]


def argument_problems(tool: Tool, arguments: Mapping[str, Any], *, references: bool = False) -> list[str]:
    return [
        one_line(f"{'.'.join(map(str, [tool.name, *error.path]))}: {error.message}", 200)
        for error in _errors(tool, arguments)
        if not (references and isinstance(error.instance, str) and REFERENCE.search(error.instance))
    ]


def typed(tool: Tool, arguments: dict[str, Any]) -> dict[str, Any]:
    """With each text that the schema refuses replaced by the value that it spells, such as "4" or "[1]"."""
    arguments = deepcopy(arguments)
    # Each round shortens a text, and can uncover more: a list in text form may hold numbers in text form.
    while found := next(_spelled_values(_errors(tool, arguments)), None):
        (*parents, key), value = found
        reduce(getitem, parents, arguments)[key] = value
    return arguments


def _spelled_values(errors: "Iterable[ValidationError]") -> Iterator[tuple[Sequence[Any], Any]]:
    for error in errors:
        yield from _spelled_values(error.context or ())
        text, is_a_name = error.instance, "propertyNames" in error.absolute_schema_path
        if isinstance(text, str) and error.validator in ("type", "enum", "const") and not is_a_name:
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                yield error.absolute_path, json.loads(json.dumps(_literal(text), allow_nan=False))


def _literal(text: str) -> Any:
    """JSON, or just what Python would print. To Python, "1,500" is a pair."""
    with suppress(ValueError):
        return json.loads(text)
    if repr(value := ast.literal_eval(text)) != text:
        raise ValueError(text)
    return value
