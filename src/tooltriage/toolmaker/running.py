"""Calling a tool. It always runs in the sandbox, whoever wrote it."""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from tooltriage.core.errors import ToolOutageError, one_line
from tooltriage.core.files import cache_dir, digest
from tooltriage.core.store import DiskStore
from tooltriage.core.table import Table
from tooltriage.sandbox import Sandbox, SandboxError, SandboxResult
from tooltriage.toolmaker.records import Function
from tooltriage.toolmaker.sandboxes import Sandboxes


class Runner:
    def __init__(self, sandbox: Sandbox | None) -> None:
        self.sandboxes = Sandboxes(sandbox)

    def call(self, function: Function, arguments: Mapping[str, Any], table: Table | None) -> SandboxResult:
        rows = [table.records()] if table else []
        try:
            return self.sandboxes.for_table(table).call(function.source, function.name, *rows, **arguments)
        except SandboxError as error:
            raise ToolOutageError(one_line(error)) from error

    def cached_call(
        self, function: Function, arguments: Mapping[str, Any], table: Table | None
    ) -> SandboxResult:
        """Only for a verified tool, since verification is what shows that it is pure."""
        key = digest(repr((function, sorted(arguments.items()), table)))
        if stored := self._results.get(key):
            try:
                return SandboxResult(ok=True, value=json.loads(stored))
            except ValueError:
                pass  # A damaged entry is a miss.
        result = self.call(function, arguments, table)
        if result.ok and (text := _as_json(result.value)):
            self._results.set(key, text.encode())
        return result

    @cached_property
    def _results(self) -> DiskStore:
        return DiskStore(cache_dir("toolbox"), "cache of tool results")


def _as_json(value: object) -> str | None:
    """None for a value that would come back changed, such as a Fraction or a tuple."""
    try:
        text = json.dumps(value)
    except (TypeError, ValueError):
        return None
    return text if json.loads(text) == value else None
