"""A tool's parameters and description, read from its source without running it."""

import ast
from typing import Any

from tooltriage.toolmaker.code import parse_code
from tooltriage.toolmaker.records import Function

TABLE_PARAMETER = "rows"
_JSON_TYPES = {"int": "integer", "float": "number", "str": "string", "bool": "boolean", "dict": "object"}


def definition(tree: ast.Module | None, name: str) -> ast.FunctionDef | None:
    found = [node for node in tree.body if isinstance(node, ast.FunctionDef)] if tree else []
    return next((node for node in reversed(found) if node.name == name), None)


def parameters(function: Function) -> dict[str, str]:
    """Each parameter but the table, with its annotation."""
    node = definition(parse_code(function.source), function.name)
    return {
        each.arg: ast.unparse(each.annotation) if each.annotation else ""
        for each in ([*node.args.args, *node.args.kwonlyargs] if node else [])
        if each.arg != TABLE_PARAMETER
    }


def required_parameters(function: Function) -> set[str]:
    """A user who edits a tool may give a parameter a default."""
    node = definition(parse_code(function.source), function.name)
    positional = node.args.args[: len(node.args.args) - len(node.args.defaults)] if node else []
    return {each.arg for each in positional} - {TABLE_PARAMETER}


def description(function: Function) -> str:
    node = definition(parse_code(function.source), function.name)
    return " ".join(((node and ast.get_docstring(node)) or function.name).split())


def json_schema(function: Function, *, takes_table: bool) -> dict[str, Any]:
    annotations = {TABLE_PARAMETER: "list[dict]"} if takes_table else {}
    properties = {name: _schema(text) for name, text in (annotations | parameters(function)).items()}
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def annotation_for(value: object) -> str:
    """Whole numbers count as floats, since the next question may hold a fraction."""
    if isinstance(value, list):
        return f"list[{annotation_for(value[0])}]" if value else "list"
    if isinstance(value, bool | str | dict):
        return type(value).__name__
    return "float" if isinstance(value, int | float) else "object"


def _schema(annotation: str) -> dict[str, Any]:
    outer, _, inner = annotation.removesuffix("]").partition("[")
    if outer.lower() in ("list", "sequence"):
        return {"type": "array", "items": _schema(inner)}
    return {"type": _JSON_TYPES[outer]} if outer in _JSON_TYPES else {}
