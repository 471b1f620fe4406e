"""Looking for trouble: running a function beside another on inputs that no example has."""

import datetime
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, groupby
from math import isclose
from typing import Any

from tooltriage.core.numbers import parse_number
from tooltriage.core.question import Question
from tooltriage.core.table import Column, Data, Table, Tables
from tooltriage.sandbox import SandboxResult
from tooltriage.toolmaker.making.examples import Arguments
from tooltriage.toolmaker.records import Function
from tooltriage.toolmaker.running import Runner, takes_table
from tooltriage.toolmaker.scope import ANY_LENGTH
from tooltriage.toolmaker.signature import is_date
from tooltriage.toolmaker.values import is_number, plain
from tooltriage.toolmaker.verification import is_easily_hit, is_right, tool_answer

_ROWS = 200
_LARGE = 10_000
"""From this size, a hundredfold shows nothing new, and a loop may not end in time."""


@dataclass(frozen=True)
class Probe:
    arguments: Arguments
    table: Data | None
    shows: tuple[str, str] | None = None
    """A parameter, and the form of value that it takes if the probe passes."""


@dataclass(frozen=True)
class Witness:
    """A function that was written independently, and the parameter of ours for each of its own."""

    function: Function
    names: Mapping[str, str]

    def answers(self, probes: Sequence[Probe], runner: Runner) -> list[str | None]:
        named = ({own: each.arguments[ours] for own, ours in self.names.items()} for each in probes)
        return answers(self.function, list(map(Probe, named, (each.table for each in probes))), runner)


def answers(function: Function, probes: Sequence[Probe], runner: Runner) -> list[str | None]:
    values = []
    for _, run in groupby(probes, lambda probe: id(probe.table) if takes_table(function) else None):
        batch = list(run)
        values += runner.each(function, [probe.arguments for probe in batch], batch[0].table)
    return [tool_answer(SandboxResult(ok=True, value=value), Question("")) for value in values]


def same(ours: str | None, theirs: str | None) -> bool | None:
    """None if either failed, which shows nothing."""
    if ours is None or theirs is None:
        return None
    return is_right(ours, [theirs], ()) or is_right(theirs, [ours], ())


def behave_alike(function: Function, witness: Witness, probes: Sequence[Probe], runner: Runner) -> bool:
    ours = answers(function, probes, runner)
    verdicts = list(map(same, ours, witness.answers(probes, runner)))
    agreed = set(map(str, compress(ours, verdicts)))
    return False not in verdicts and (len(agreed) > 1 or not all(map(is_easily_hit, agreed)))


def ordinary_probes(function: Function, arguments: Arguments, table: Data | None) -> list[Probe]:
    """Other sizes, orders and lengths. A tool must be right on all of them."""
    table = table if takes_table(function) else None
    varied = [nudged(arguments, turn, keep_texts=bool(table)) for turn in (1, 2)]
    numbers = [name for name, value in arguments.items() if is_number(value)]
    if numbers:
        if max(abs(arguments[name]) for name in numbers) < _LARGE:
            varied.append(arguments | {name: arguments[name] * 100 for name in numbers})
        varied.append(
            arguments | dict(zip(numbers, [arguments[name] for name in numbers][::-1], strict=True))
        )
    return [Probe(each, table) for each in varied if each != arguments] + _resized(function, arguments, table)


def with_new_rows(function: Function, arguments: Arguments, table: Data | None) -> list[Probe]:
    """Dropping a row leaves most of a table's coincidences, such as a median that is also the mode."""
    if not (isinstance(table, Table) and takes_table(function)):
        return []
    columns = []
    for cells in (each.cells[:_ROWS] for each in table.data):
        top = max((cell for cell in cells if isinstance(cell, int | float)), default=0)
        new = [top + at**2 if is_number(cell) else _nudge(cell, 1) for at, cell in enumerate(cells, 1)]
        columns.append(Column([*cells, *new]))
    return [Probe(arguments, Table(table.columns, tuple(columns)))]


def _resized(function: Function, arguments: Arguments, table: Data | None) -> list[Probe]:
    table, probes = table if takes_table(function) else None, []
    for name, items in arguments.items():
        if isinstance(items, list) and items:
            more = _nudge(items, 3)
            others = [items[::-1], [*items, more[0]], [*more[-2:], *items], [*items, items[0]]]
            probes += [Probe(arguments | {name: each}, table, (name, ANY_LENGTH)) for each in others]
    return probes + [Probe(arguments, each) for each in _other_tables(table)]


def edge_probes(function: Function, arguments: Arguments, table: Data | None) -> Iterator[Probe]:
    """A tool need not take these. It does if it passes. Any figure in a statement may be a loss."""
    picks_cells = table is not None and not takes_table(function)
    for name, value in arguments.items():
        first = value[0] if isinstance(value, list) and value else value
        if is_number(first):
            edges = [("zero", 0), ("decimal", first + 0.3), ("decimal", first + 0.3000001)]
            for form, edge in edges + [("negative", -abs(first) - 1)] * picks_cells:
                changed = [edge, *value[1:]] if isinstance(value, list) else edge
                yield Probe(arguments | {name: changed}, table, (name, form))


def loses_symmetry(function: Function, cases: Sequence[Probe], runner: Runner) -> bool:
    """If negating the data negates every case's answer, it must at other lengths too.

    This needs no second program, which could share the blind spot, as medians for odd lengths do.
    """

    def verdicts(probes: Sequence[Probe]) -> set[bool | None]:
        sides = (answers(function, each, runner) for each in (probes, list(map(_negated, probes))))
        pairs = zip(*([parse_number(each or "") for each in side] for side in sides), strict=True)
        return {isclose(one, -other, abs_tol=1e-9) if one and other else None for one, other in pairs}

    if verdicts(cases) != {True}:
        return False
    return False in verdicts(
        [each for case in cases for each in _resized(function, case.arguments, case.table)]
    )


def _negated(probe: Probe) -> Probe:
    def flipped(items: Sequence[Any]) -> list[Any]:
        return [-each if is_number(each) else each for each in items]

    arguments = {
        name: flipped(each) if isinstance(each, list) else each for name, each in probe.arguments.items()
    }
    if isinstance(table := probe.table, Table):
        table = Table(table.columns, tuple(Column(flipped(each.cells)) for each in table.data))
    return Probe(arguments, table)


def is_smooth(one: str | None, other: str | None) -> bool:
    """For two inputs that hardly differ. A formula for whole numbers leaps between them, or fails."""
    try:
        return one is not None and (one == other or isclose(float(one), float(str(other)), rel_tol=1e-3))
    except ValueError:
        return False


def nudged(arguments: Arguments, turn: int, *, keep_texts: bool) -> Arguments:
    """Equal values stay equal."""
    return {
        name: value if keep_texts and isinstance(value, str) else _nudge(value, turn)
        for name, value in arguments.items()
    }


def _nudge(value: Any, turn: int) -> Any:
    if isinstance(value, list):
        return [_nudge(each, turn) for each in value]
    if is_date(value):
        return (
            datetime.date.fromisoformat(value) - datetime.timedelta(41 * turn + int(value[8:]))
        ).isoformat()
    if isinstance(value, str):
        return value + value[:turn]
    return plain(value + (int(abs(value)) ** 2 + 5 * turn) % 11 + 1) if is_number(value) else value


def _other_tables(data: Data | None) -> Iterator[Data]:
    for pick in (slice(1, _ROWS), slice(-_ROWS, -1), slice(-1, -_ROWS, -1)) if data else ():
        if isinstance(data, Tables):
            yield Tables({name: _rows(table, pick) for name, table in data.named.items()})
        elif data:
            yield _rows(data, pick)


def _rows(table: Table, pick: slice) -> Table:
    rows = [list(table.row(at)) for at in range(table.height)[pick]]
    return Table.of({"columns": list(table.columns), "rows": rows}) if rows else table
