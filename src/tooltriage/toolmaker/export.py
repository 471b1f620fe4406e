"""A toolbox as an ordinary Python package, with its tests and JSON schemas."""

import inspect
import json
import keyword
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from tooltriage.core.errors import InputError
from tooltriage.core.files import write_atomically, write_failure
from tooltriage.core.table import Tables
from tooltriage.sandbox import calculator
from tooltriage.toolmaker.code import TABLE_PARAMETER
from tooltriage.toolmaker.records import MadeTool
from tooltriage.toolmaker.shelf import Shelf
from tooltriage.toolmaker.signature import Parameter, signature
from tooltriage.toolmaker.verification import Check

_CALCULATOR = f"from {calculator.__name__} import"
_JSON_TYPES = {"int": "integer", "float": "number", "str": "string", "bool": "boolean", "date": "string"}
_TESTS = '''"""Each tool gives the results that it gave when it was verified."""

import datetime
import importlib
import json
from pathlib import Path

import pytest

CASES = json.loads(Path(__file__).with_name("cases.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", CASES, ids=[case["tool"] for case in CASES])
def test_tool(case):
    given = case["arguments"].get("rows", [])
    for table, rows in given.items() if isinstance(given, dict) else [("", given)]:
        for row in rows:
            for name, cell in row.items():
                if cell and (f"{table}.{name}" if table else name) in case["dates"]:
                    row[name] = datetime.date.fromisoformat(cell)
    for name in case["arguments"].keys() & set(case["date_parameters"]):
        case["arguments"][name] = datetime.date.fromisoformat(case["arguments"][name])
    tool = getattr(importlib.import_module(__package__), case["tool"])
    assert str(tool(**case["arguments"])) == case["result"]
'''


def export(shelf: Shelf, package: Path) -> list[str]:
    """Every tool is verified again first, since outside the toolbox nothing confines it."""
    if not package.name.isidentifier() or keyword.iskeyword(package.name):
        raise InputError(f"{package.name!r} cannot be imported. Name the folder like a Python module.")
    if package.exists() and (not package.is_dir() or any(package.iterdir())):
        raise InputError(f"{package} already exists. Export to a new folder.")
    tools = [shelf.trusted(tool.name) for tool in shelf.active]
    if not tools:
        raise InputError(f"The toolbox {shelf.folder.path} has no tools in use.")
    for tool in tools:
        if problem := shelf.flaw(tool):
            raise InputError(f"The tool {tool.name} fails verification: {problem}.")
    files = {
        f"{tool.name}.py": tool.source.replace(_CALCULATOR, "from ._calculator import") for tool in tools
    }
    if any(_CALCULATOR in tool.source for tool in tools):
        files["_calculator.py"] = inspect.getsource(calculator)
    cases = [_case(tool, check, shelf) for tool in tools for check in shelf.checks(tool)]
    names = [tool.name for tool in tools]
    imports = "".join(f"from .{name} import {name}\n" for name in names)
    files |= {
        "test_tools.py": _TESTS,
        "cases.json": json.dumps(cases, default=str) + "\n",
        "schemas.json": json.dumps([described(tool, shelf) for tool in tools], indent=1) + "\n",
        "__init__.py": f'"""Verified tools."""\n\n{imports}\n__all__ = {names!r}\n',
    }
    _write_all(package, files)
    return names


def _write_all(package: Path, files: dict[str, str]) -> None:
    """Half a package would make the next export refuse the folder."""
    try:
        package.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise write_failure(package, error) from error
    with ExitStack() as undo:
        for name, text in files.items():
            undo.callback((package / name).unlink, missing_ok=True)
            write_atomically(package / name, text)
        undo.pop_all()


def described(tool: MadeTool, shelf: Shelf) -> dict[str, Any]:
    """Its name, description and JSON schema, as a model's API takes them."""
    declared = signature(tool.function)
    properties = {name: _parameter_schema(each) for name, each in declared.parameters.items()}
    required = [name for name, each in declared.parameters.items() if each.is_required]
    if tool.record.takes_table:
        is_several = isinstance(shelf.folder.question_of(tool.record.cases[0]).table, Tables)
        rows: dict[str, object] = (
            {"type": "object"} if is_several else {"type": "array", "items": {"type": "object"}}
        )
        properties, required = {TABLE_PARAMETER: rows, **properties}, [TABLE_PARAMETER, *required]
    schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    return {
        "name": tool.name,
        "description": f"{declared.summary} {declared.returns}".strip(),
        "parameters": schema,
    }


def _parameter_schema(parameter: Parameter) -> dict[str, object]:
    item: dict[str, object] = {"type": _JSON_TYPES[parameter.type]} if parameter.type else {}
    if parameter.type == "date":
        item["format"] = "date"
    if parameter.choices:
        item["enum"] = list(parameter.choices)
    schema: dict[str, object] = {"type": "array", "items": item} if parameter.is_list else item
    return schema | ({"description": parameter.description} if parameter.description else {})


def _case(tool: MadeTool, check: Check, shelf: Shelf) -> dict[str, object]:
    table = check.question.table if tool.record.takes_table else None
    parameters = signature(tool.function).parameters.values()
    return {
        "tool": tool.name,
        "question": check.question.text,
        "arguments": {**({TABLE_PARAMETER: table.records()} if table else {}), **check.arguments},
        "dates": [
            name for name, each in zip(table.columns, table.data, strict=True) if each.type_name == "date"
        ]
        if table
        else [],
        "date_parameters": [each.name for each in parameters if each.type == "date" and not each.is_list],
        "result": str(shelf.runner.call(tool.function, check.arguments, table).value),
    }
