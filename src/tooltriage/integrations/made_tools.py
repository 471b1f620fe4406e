"""A toolbox's tools for other programs to call. They still run only in the sandbox."""

import json
from itertools import takewhile
from typing import Any

from tooltriage.core.errors import InputError, one_line
from tooltriage.toolmaker import Toolbox
from tooltriage.toolmaker.code import TABLE_PARAMETER
from tooltriage.toolmaker.export import described
from tooltriage.toolmaker.records import MadeTool
from tooltriage.toolmaker.signature import signature
from tooltriage.tools import Tool, ToolError
from tooltriage.tools.schemas import argument_problems


def made_tools(toolbox: Toolbox) -> list[Tool]:
    """Those in use now. Each checks its arguments, and returns plain JSON data."""
    if not isinstance(toolbox, Toolbox):
        raise InputError(f"Expected a Toolbox, not {type(toolbox).__name__}.")
    return [_as_tool(toolbox, made) for made in toolbox._shelf.active]


def check_arguments(tool: Tool, arguments: dict[str, Any]) -> None:
    if problems := argument_problems(tool, arguments):
        raise InputError(f"{'; '.join(problems[:3])}.")


def as_json(value: object) -> Any:
    """What JSON cannot hold, such as a Fraction or infinity, becomes text."""
    try:
        text = json.dumps(value, ensure_ascii=False, default=_plain)
    except (TypeError, ValueError) as error:
        raise ToolError(f"The result cannot be sent as JSON: {one_line(error, 100)}") from None
    return json.loads(text.encode(errors="replace"), parse_constant=str)


def _plain(value: object) -> object:
    return sorted(value, key=str) if isinstance(value, set | frozenset) else str(value)


def _as_tool(toolbox: Toolbox, made: MadeTool) -> Tool:
    def run(**arguments: Any) -> Any:
        check_arguments(tool, arguments)
        table = arguments.pop(TABLE_PARAMETER, None)
        # By position where it can be, since a parameter may itself be named `table`.
        leading = list(takewhile(arguments.__contains__, signature(made.function).parameters))
        values = [arguments.pop(name) for name in leading]
        return as_json(toolbox.call(made.name, *values, table=table, **arguments))

    spec = described(made, toolbox._shelf)
    tool = Tool(made.name, spec["description"], _with_hints(spec["parameters"], made), run, kind="computes")
    return tool


def _with_hints(schema: dict[str, Any], made: MadeTool) -> dict[str, Any]:
    """A parameter that the docstring leaves out gets a value from a verified call."""
    family = made.record.families[0]
    for name, each in schema["properties"].items():
        if name == TABLE_PARAMETER:
            columns = ", ".join(f"{column.name or 'any name'} ({column.kind})" for column in family.columns)
            what = "Each table under its name" if each["type"] == "object" else "The table"
            each["description"] = f"{what}, as one object for each row, with the columns: {columns}."
        elif name in family.example_arguments:
            example = json.dumps(family.example_arguments[name], ensure_ascii=False, default=str)
            each.setdefault("description", f"For example: {one_line(example, 80)}")
    return schema
