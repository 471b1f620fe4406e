"""From the names on a command line to tools."""

import inspect
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

from tooltriage.core.errors import InputError
from tooltriage.core.plugins import load_file, load_object
from tooltriage.tools import builtin
from tooltriage.tools.record import Tool, tool

_REMOTE = re.compile(r"(?:^|,)\s*(?=mcp:)")


def load_tools(specs: Iterable[str]) -> list[Tool]:
    """Each spec holds built-in names, `module:attribute` references or Python files, between commas.

    It may end in MCP servers, each as `mcp:URL` or `mcp:COMMAND`.
    """
    parts = dict.fromkeys(part for spec in specs for part in split_spec(spec))
    return [each for part in parts for each in _load(part)]


def split_spec(spec: str, folder: Path = Path()) -> list[str]:
    """A URL, a command or the name of a file in `folder` may hold a comma."""
    local, *remote = _REMOTE.split(spec)
    parts = [*([local] if _names_a_file(local, folder) else local.split(",")), *remote]
    return [part.strip() for part in parts if part.strip()]


def _names_a_file(spec: str, folder: Path) -> bool:
    name, has_setting, setting = spec.partition("=")
    path = setting if has_setting and name in builtin.NAMES else spec
    return os.path.isfile(folder / os.path.expanduser(path))  # noqa: PTH111, PTH113 (these never raise)


def _load(spec: str) -> list[Tool]:
    if spec.startswith("mcp:"):
        from tooltriage.tools.remote import MCPTools

        if tools := list(MCPTools(spec.removeprefix("mcp:"))):
            return tools
        raise InputError("The MCP server has no tools.")
    if spec.partition("=")[0] in builtin.NAMES:
        return builtin.load(spec)
    if spec.endswith(".py"):
        return _defined_in(load_file(spec), spec)
    if ":" not in spec:
        raise InputError(
            f"There is no built-in tool {spec!r}. Choose from {', '.join(builtin.NAMES)}, "
            "or give module:attribute, a .py file or mcp:URL."
        )
    found = load_object(spec)
    listed: Any = found if isinstance(found, list | tuple) or _is_remote(found) else [found]
    return [each if isinstance(each, Tool) else tool(each) for each in listed]


def _is_remote(value: object) -> bool:
    """Without importing MCP, which is slow."""
    remote = sys.modules.get("tooltriage.tools.remote")
    return remote is not None and isinstance(value, remote.MCPTools)


def _defined_in(module: ModuleType, path: str) -> list[Tool]:
    """Its Tool records or, if it has none, its public functions that have a docstring."""
    public = [value for name, value in vars(module).items() if not name.startswith("_")]
    public += [each for value in public if _is_remote(value) for each in value]
    tools = list(dict.fromkeys(each for each in public if isinstance(each, Tool))) or [
        tool(each)
        for each in public
        if inspect.isfunction(each) and each.__module__ == module.__name__ and each.__doc__
    ]
    if not tools:
        raise InputError(f"{path} has no tools. Mark its functions with @tool.")
    return tools
