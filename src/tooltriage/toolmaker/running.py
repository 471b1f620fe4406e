"""Running programs and tools. That is always in the sandbox, whoever wrote them."""

import datetime
import json
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from math import ceil
from typing import Any

from tooltriage.core.errors import ToolOutageError, one_line
from tooltriage.core.files import cache_dir, digest
from tooltriage.core.store import DiskStore
from tooltriage.core.table import Data
from tooltriage.sandbox import Sandbox, SandboxError, SandboxResult
from tooltriage.toolmaker.code import TABLE_PARAMETER, definition, parse_code
from tooltriage.toolmaker.records import Function
from tooltriage.toolmaker.signature import is_date, signature

_STEP_CELLS = 1_000_000
_STEP_BYTES = 16 * 2**20
_EACH = """

def each_call_of_the_tool(calls, *table):
    results = []
    for arguments in calls:
        try:
            results.append({name}(*table, **arguments))
        except Exception:
            results.append(None)
    return results
"""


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
        """A function that takes no table is given none: its arguments may be the table's cells."""
        rows = [table.records()] if table and takes_table(function) else []
        return self._call(function.source, function.name, table, rows, _typed(function, arguments))

    def each(self, function: Function, calls: Sequence[Mapping[str, Any]], table: Data | None) -> list[Any]:
        """Many calls in one process, for searching and probing. One that fails gives None."""
        rows = [table.records()] if table and takes_table(function) else []
        source, typed = (
            function.source + _EACH.format(name=function.name),
            [_typed(function, each) for each in calls],
        )
        values = self._call(source, "each_call_of_the_tool", table, [typed, *rows], {}).value if calls else []
        return values if isinstance(values, list) and len(values) == len(calls) else [None] * len(calls)

    def _call(
        self, source: str, name: str, table: Data | None, values: Sequence[Any], named: Mapping[str, Any]
    ) -> SandboxResult:
        try:
            return self.sandboxes.for_table(table).call(source, name, *values, **named)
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


@lru_cache(maxsize=4096)
def takes_table(function: Function) -> bool:
    node = definition(parse_code(function.source), function.name)
    return bool(node and node.args.args and node.args.args[0].arg == TABLE_PARAMETER)


def _typed(function: Function, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Dates are stored as text, and a whole number may come as 3.0."""
    types = {name: each.type for name, each in signature(function).parameters.items()}

    def typed(value: Any, kind: str | None) -> Any:
        if isinstance(value, list):
            return [typed(each, kind) for each in value]
        if kind == "int" and isinstance(value, float) and value.is_integer():
            return int(value)
        return datetime.date.fromisoformat(value) if kind == "date" and is_date(value) else value

    return {name: typed(value, types.get(name)) for name, value in arguments.items()}


def _as_json(value: object) -> str | None:
    """None for a value that would come back changed, such as a Fraction or a tuple."""
    try:
        text = json.dumps(value)
    except (TypeError, ValueError):
        return None
    return text if json.loads(text) == value else None
