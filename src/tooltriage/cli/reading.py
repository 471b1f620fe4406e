"""The flags that say how to read a table or a question file."""

import inspect
from typing import Annotated, Any

from tooltriage.cli.flags import Command, option, with_flags
from tooltriage.readers.options import ReadOptions


def _flag(kind: Any, help: str, *names: str) -> Any:
    return Annotated[kind, option("Reading the file", help, *names)]


_SHARED = {
    "encoding": _flag(str | None, "Such as cp1252 or shift_jis."),
    "separator": _flag(str | None, "One character, tab, or none for a single column."),
    "sheet": _flag(str | None, "The name of the workbook's sheet."),
    "header_row": _flag(int | None, "The row that names the columns, from 1; 0 if there is none."),
    "decimal": _flag(str | None, "The decimal mark: point or comma."),
}
_TABLE = {
    "date_order": _flag(str | None, "dmy or mdy, for dates such as 01/02/2024."),
    "keep_totals": _flag(bool, "Keep totals, remarks and a row of units as rows.", "--keep-totals"),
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


def _with_flags(command: Command, flags: dict[str, Any]) -> Command:
    fields = inspect.signature(ReadOptions).parameters
    shown = [fields[name].replace(annotation=flag) for name, flag in flags.items()]
    return with_flags(command, "reading", ReadOptions, shown)
