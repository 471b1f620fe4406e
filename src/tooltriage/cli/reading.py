"""The flags that say how to read a table or a question file."""

import inspect
from pathlib import Path
from typing import Annotated, Any

import typer

from tooltriage.cli.flags import Command, option, with_flags
from tooltriage.readers.options import ReadOptions

TableFiles = Annotated[
    list[Path] | None,
    typer.Option(help="A CSV, xlsx, SQLite, Parquet or JSON file of tables. Repeat it for each."),
]


def _flag(kind: Any, help: str, *names: str) -> Any:
    return Annotated[kind, option("Reading the file", help, *names)]


_SHARED = {
    "encoding": _flag(str | None, "Such as cp1252 or shift_jis."),
    "separator": _flag(str | None, "One character, tab, or none for a single column."),
    "sheet": _flag(str | None, "The one sheet of a workbook, or table of a database, to read."),
    "header_row": _flag(int | None, "The row that names the columns, from 1; 0 if there is none."),
    "decimal": _flag(str | None, "The decimal mark: point or comma."),
}
_TABLE = {
    "date_order": _flag(str | None, "dmy or mdy, for dates such as 01/02/2024."),
    "short_years": _flag(str | None, "past or future, for dates such as 13/02/55."),
    "keep_totals": _flag(bool, "Keep every row under the header as it is.", "--keep-totals"),
}
_QUESTIONS = {
    "question_column": _flag(str | None, "The column or field that holds the question."),
    "answer_column": _flag(str | None, "The column or field that holds the gold answer."),
    "first_choice": _flag(int | None, "0 or 1, if gold answers count the choices from that number."),
}


def with_table_flags(command: Command) -> Command:
    """Show typer the flags for a table in place of a command's `reading` parameter."""
    return _with_flags(command, _SHARED | _TABLE)


def with_question_flags(command: Command) -> Command:
    """The same for a question file."""
    return _with_flags(command, _SHARED | _QUESTIONS)


def with_example_flags(command: Command) -> Command:
    """The same for a question file and the table that its questions are about."""
    return _with_flags(command, _SHARED | _QUESTIONS | _TABLE)


def _with_flags(command: Command, flags: dict[str, Any]) -> Command:
    fields = inspect.signature(ReadOptions).parameters
    shown = [fields[name].replace(annotation=flag) for name, flag in flags.items()]
    return with_flags(command, "reading", ReadOptions, shown)
