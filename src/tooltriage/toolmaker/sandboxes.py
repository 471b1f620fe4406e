"""Where programs and tools run. Loading a table counts against the limits, so they grow with it."""

import json
from math import ceil

from tooltriage.core.table import Table
from tooltriage.sandbox import Sandbox

_STEP_CELLS = 1_000_000
_STEP_BYTES = 16 * 2**20


class Sandboxes:
    """A sandbox that the user gave is used as it is, whatever the table."""

    def __init__(self, given: Sandbox | None = None) -> None:
        self.given = given
        self._by_steps: dict[int, Sandbox] = {}

    def for_table(self, table: Table | None) -> Sandbox:
        if self.given:
            return self.given
        steps = _further_steps(table) if table else 0
        if sandbox := self._by_steps.get(steps):
            return sandbox
        return self._by_steps.setdefault(steps, Sandbox(timeout=5 + 5 * steps, memory_mb=512 + 256 * steps))


def _further_steps(table: Table) -> int:
    sample = table.rows[:: len(table.rows) // 1000 + 1]
    size = len(json.dumps(sample, default=str)) * len(table.rows) / max(len(sample), 1)
    return max(ceil(max(len(table.rows) * len(table.columns) / _STEP_CELLS, size / _STEP_BYTES)) - 1, 0)
