"""What a programmer is shown of a table, and what a made tool expects of one."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal

from pydantic import BaseModel

from tooltriage.core.answers import contains, words
from tooltriage.core.table import Cell, Table

_ROWS_IN_FULL = 12
_SAMPLE_ROWS = 5
_CELL_CHARACTERS = 60
_FEW_VALUES = 12
_MOST_VALUES = 5_000
ColumnKind = Literal["number", "text", "date", "empty"]
_KINDS: dict[str, ColumnKind] = {"int": "number", "float": "number", "date": "date", "None": "empty"}


def shows_every_row(table: Table) -> bool:
    return len(table.rows) <= _ROWS_IN_FULL


def describe_table(table: Table, question: str) -> str:
    shown = table.rows if shows_every_row(table) else table.rows[:_SAMPLE_ROWS]
    lines = ["Columns: " + ", ".join(_describe_column(table, index) for index in range(len(table.columns)))]
    lines += [" | ".join(map(_cell, row)) for row in shown]
    if not shows_every_row(table):
        lines.append(f"... and {len(table.rows) - len(shown):,} more rows")
        for index, name in enumerate(table.columns):
            if values := _filter_values(table, index, question):
                lines.append(f"{name!r} includes {', '.join(repr(_cell(value)) for value in values)}")
    return "\n".join(lines)


def _describe_column(table: Table, index: int) -> str:
    has_gaps = any(row[index] is None for row in table.rows)
    return f"{table.columns[index]!r} ({table.column_type(index)}{' or None' if has_gaps else ''})"


def _filter_values(table: Table, index: int, question: str) -> list[str]:
    """The spelling of values that a program may filter on: all of a few, or those that the question names."""
    values = list(dict.fromkeys(cell for row in table.rows if isinstance(cell := row[index], str)))
    if len(values) <= _FEW_VALUES:
        return values
    asked = words(question)
    return [value for value in values[:_MOST_VALUES] if contains(asked, words(value))][:_FEW_VALUES]


def _cell(cell: Cell) -> str:
    text = " ".join(str(cell).splitlines())
    return text if len(text) <= _CELL_CHARACTERS else text[: _CELL_CHARACTERS - 3] + "..."


def column_kinds(table: Table) -> tuple[ColumnKind, ...]:
    return tuple(_KINDS.get(table.column_type(at), "text") for at in range(len(table.columns)))


class Column(BaseModel):
    name: str | None = None
    """None where the examples' headers differ, so that the tool goes by position."""
    kind: ColumnKind
    values: list[str] = []
    """Cells that the tool's code names."""
    categories: list[str] = []
    """If it names any, all that the examples had: a new one may be meant to count too."""
    has_blanks: bool = False
    filters: list[str] = []
    """Parameters whose argument is one of this column's cells."""


def expected_columns(
    tables: Sequence[Table], arguments: Sequence[Mapping[str, Any]], literals: Collection[object]
) -> list[Column]:
    """What all the examples' tables have in common."""
    first = tables[0]
    named = all(table.columns == first.columns for table in tables)
    columns = []
    for at, kind in enumerate(column_kinds(first)):
        cells = [{row[at] for row in table.rows} for table in tables]
        seen = set.union(*cells)
        filters = [
            name
            for name in arguments[0]
            if all(_is_among(given.get(name), held) for given, held in zip(arguments, cells, strict=True))
        ]
        values = sorted(
            cell for cell in set.intersection(*cells) if isinstance(cell, str) and cell in literals
        )
        columns.append(
            Column(
                name=first.columns[at] if named else None,
                kind=kind,
                values=values,
                filters=filters,
                categories=sorted(map(str, seen - {None})) if values else [],
                has_blanks=None in seen,
            )
        )
    return columns


def table_problem(columns: Sequence[Column], table: Table | None, arguments: Mapping[str, Any]) -> str | None:
    """How the table differs from what a tool expects, in words."""
    if table is None or not columns:
        return None if table is None and not columns else f"it takes {'a' if columns else 'no'} table"
    if not table.rows:
        return "the table has no rows"
    if columns[0].name is None and len(columns) != len(table.columns):
        return f"it expects {len(columns)} columns, and the table has {len(table.columns)}"
    kinds = column_kinds(table)
    for position, column in enumerate(columns):
        name = table.columns[position] if column.name is None else column.name
        if name not in table.columns:
            return f"the table has no column {name!r}"
        at = table.columns.index(name)
        if kinds[at] != column.kind:
            return f"it expects the column {name!r} to be {column.kind}, and it is {kinds[at]}"
        wanted = [*column.values, *(arguments[each] for each in column.filters if each in arguments)]
        cells = {row[at] for row in table.rows}
        if problem := _filter_problem(wanted, cells) or _new_cell(column, cells):
            return f"the column {name!r} {problem}"
    return None


def _filter_problem(wanted: Sequence[object], cells: Collection[object]) -> str | None:
    for value in wanted:
        if not _is_among(value, cells):
            return f"has no {value!r}"
        for cell in cells if isinstance(value, str) else ():
            if cell != value and str(cell).casefold() == str(value).casefold():
                return f"has both {value!r} and {cell!r}"
    return None


def _new_cell(column: Column, cells: Collection[object]) -> str | None:
    if column.kind == "number" and None in cells and not column.has_blanks:
        return "has an empty cell"
    new = sorted({str(cell) for cell in cells if cell is not None}.difference(column.categories))
    return f"has the new value {new[0]!r}" if column.categories and new else None


def _is_among(value: object, cells: Collection[object]) -> bool:
    return isinstance(value, str | int | float) and value in cells
