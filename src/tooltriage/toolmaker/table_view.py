"""A table as a programmer needs to see it: its schema and a few rows, whatever its size."""

from tooltriage.core.answers import contains, words
from tooltriage.core.table import Cell, Table

_ROWS_IN_FULL = 12
_SAMPLE_ROWS = 5
_CELL_CHARACTERS = 60
_FEW_VALUES = 12
_MOST_VALUES = 5_000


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
