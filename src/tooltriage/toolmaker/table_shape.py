"""What a table tool expects of a table, so that it stops when next month's file differs."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal

from pydantic import BaseModel

from tooltriage.core.table import Table

ColumnKind = Literal["number", "text", "date", "empty"]
_KINDS: dict[str, ColumnKind] = {"int": "number", "float": "number", "date": "date", "None": "empty"}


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
