"""Running programs and tools. That is always in the sandbox, whoever wrote them."""

import json
from collections.abc import Mapping
from functools import cached_property
from math import ceil
from typing import Any

from tooltriage.core.errors import ToolOutageError, one_line
from tooltriage.core.files import cache_dir, digest
from tooltriage.core.store import DiskStore
from tooltriage.core.table import Data
from tooltriage.sandbox import Sandbox, SandboxError, SandboxResult
from tooltriage.toolmaker.records import Function

_STEP_CELLS = 1_000_000
_STEP_BYTES = 16 * 2**20


class Sandboxes:
    """Loading a table counts against the limits, so they grow with it, unless the user gave a sandbox."""

    def __init__(self, given: Sandbox | None = None) -> None:
        self.given = given
        self._by_steps: dict[int, Sandbox] = {}

    def for_table(self, table: Data | None) -> Sandbox:
        if self.given:
            return self.given
        steps = _further_steps(table) if table else 0
        if sandbox := self._by_steps.get(steps):
            return sandbox
        return self._by_steps.setdefault(steps, Sandbox(timeout=5 + 5 * steps, memory_mb=512 + 256 * steps))


def _further_steps(table: Data) -> int:
    cells = size = 0.0
    for column in table.data:
        sample = [column[at] for at in range(0, len(column), len(column) // 1000 + 1)]
        size += len(json.dumps(sample, default=str)) * len(column) / max(len(sample), 1)
        cells += len(column)
    return max(ceil(max(cells / _STEP_CELLS, size / _STEP_BYTES)) - 1, 0)


class Runner:
    def __init__(self, sandbox: Sandbox | None) -> None:
        self.sandboxes = Sandboxes(sandbox)

    def call(self, function: Function, arguments: Mapping[str, Any], table: Data | None) -> SandboxResult:
        rows = [table.records()] if table else []
        try:
            return self.sandboxes.for_table(table).call(function.source, function.name, *rows, **arguments)
        except SandboxError as error:
            raise ToolOutageError(one_line(error)) from error

    def cached_call(
        self, function: Function, arguments: Mapping[str, Any], table: Data | None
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
