"""An answer as a file: its table for a spreadsheet, or its chart. Text stays text in each."""

import csv
import datetime
import io
import math
import re
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path

from tooltriage.core.errors import InputError, MissingExtraError, one_line
from tooltriage.core.files import FileKind, check_outputs, write_atomically
from tooltriage.core.result import Result
from tooltriage.core.table import Cell, Column, Table

_NEEDS = {".xlsx": ("openpyxl", "tables"), ".png": ("matplotlib", "charts"), ".svg": ("matplotlib", "charts")}
_ANSWER = FileKind("an answer", reason="it may be a table or a picture of yours")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
# A spreadsheet runs such a cell. In many countries it also starts a new cell at a semicolon.
_FORMULA = re.compile(r"(^(?=\s*[-=+@\uff1d\uff0b\uff0d\uff20])|;(?==))")
_SHEET_ROWS, _SHEET_CHARACTERS = 1_048_575, 32_767
_MOST_BARS = 200


def check_answer_file(path: Path, inputs: Iterable[Path] = ()) -> None:
    suffix = path.suffix.lower()
    if suffix not in (".csv", *_NEEDS):
        raise InputError(f"Cannot save an answer as {path}. End its name in .csv, .xlsx, .png or .svg.")
    if suffix in _NEEDS and find_spec(_NEEDS[suffix][0]) is None:
        raise MissingExtraError(f"Writing {path}", _NEEDS[suffix][1])
    check_outputs((path, _ANSWER), inputs=inputs)


def save_answer(result: Result, path: str | Path) -> None:
    """To a new file: the table as .csv or .xlsx, or its chart as .png or .svg."""
    check_answer_file(path := Path(path))
    if result.unsure:
        raise InputError(f"Did not write {path}, since the answer is unsure.")
    table, suffix = result.table or _one_cell(result.answer), path.suffix.lower()
    if suffix == ".csv":  # Without the mark, Excel does not take it for UTF-8.
        write_atomically(path, "\ufeff" + to_csv(table.columns, table.rows))
    else:
        write_atomically(path, _workbook(table) if suffix == ".xlsx" else _picture(result, table, suffix[1:]))


def _one_cell(answer: str) -> Table:
    """A number or a date only if nothing is lost, as it would be of 3.10 or 12%."""
    typed = Table.of([{"answer": answer}])
    return typed if str(typed.row(0)[0]) == answer else Table(typed.columns, (Column([answer]),))


def to_csv(header: Sequence[str], lines: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(_csv_cell, line) for line in (header, *lines))
    return text.getvalue()


def _csv_cell(value: object) -> object:
    if isinstance(value, str):
        return _FORMULA.sub(r"\1'", _printable(value))
    return None if isinstance(value, float) and math.isnan(value) else value


def _printable(value: object) -> str:
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", str(value))


def _workbook(table: Table) -> bytes:
    import openpyxl

    texts = (cell for column in table.data for cell in column.values if isinstance(cell, str))
    if table.height > _SHEET_ROWS or any(len(text) > _SHEET_CHARACTERS for text in texts):
        raise InputError(
            "The answer has more rows, or a longer cell, than a sheet can hold. Save it as .csv."
        )
    book, saved = openpyxl.Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet("Answer")

    def stored(value: Cell) -> object:
        # A sheet keeps 15 digits of a number.
        is_number = (
            abs(value) < 1e15 if isinstance(value, int) else isinstance(value, float) and math.isfinite(value)
        )
        if value is None or is_number or isinstance(value, datetime.date):
            return value
        cell = openpyxl.cell.WriteOnlyCell(sheet, _printable(value))
        cell.data_type = "s"  # Or =1+1 would be a formula.
        return cell

    for row in (table.columns, *table.rows):
        sheet.append(list(map(stored, row)))
    book.save(saved)
    return saved.getvalue()


def chart_series(table: Table) -> tuple[list[str], dict[str, list[float]]]:
    """Each row's label, from the first column and any of text, and the other columns' numbers by name."""
    drawn = [at for at, each in enumerate(table.data) if at and each.type_name in ("int", "float")]
    # As for region, year and sales: the year tells a region's rows apart.
    if drawn[1:] and drawn[0] == 1 and (table.data[0].type_name, table.data[1].type_name) == ("str", "int"):
        drawn = drawn[len(table.data[0].distinct) < table.height == len({row[:2] for row in table.rows}) :]
    labels = [", ".join(str(cell) for at, cell in enumerate(row) if at not in drawn) for row in table.rows]
    cells = {table.columns[at]: table.data[at].cells for at in drawn}
    return labels, {
        name: [math.nan if cell is None or math.isinf(cell) else cell for cell in each]
        for name, each in cells.items()
    }


def _picture(result: Result, table: Table, kind: str) -> bytes:
    import matplotlib
    from matplotlib.figure import Figure

    def text(value: str, limit: int = 30) -> str:
        return _printable(one_line(value, limit)) if value.strip() else ""

    chart, (labels, series) = result.chart or "bar", chart_series(table)
    if not series:
        raise InputError("A chart needs a column of labels, and then one of numbers. The answer lacks them.")
    first, places = next(iter(series.values())), range(table.height)
    if chart == "pie" and not (len(series) == 1 and all(each >= 0 for each in first) and any(first)):
        chart = "bar"
    is_axis = chart in ("line", "scatter") and table.data[0].type_name in ("int", "float", "date")
    if not is_axis and table.height > _MOST_BARS:
        raise InputError(f"A chart can label {_MOST_BARS} rows, not {table.height:,}. Ask for fewer.")
    with matplotlib.rc_context({"text.parse_math": False}):
        axes = Figure(
            figsize=(max(8, 0 if is_axis else table.height / 5), 5), layout="constrained"
        ).subplots()
        # A line for each group, where a second column of labels tells the rows apart.
        groups = [label.partition(", ")[2] * is_axis for label in labels]
        for at, (name, values) in enumerate(series.items()):
            if chart == "pie":
                axes.pie(values, labels=list(map(text, labels)))
            elif chart == "bar":
                width = 0.8 / len(series)
                axes.bar(
                    [each - 0.4 + (at + 0.5) * width for each in places], values, width, label=text(name)
                )
            else:
                across = table.data[0].cells if is_axis else places
                for group in dict.fromkeys(groups) if len({*groups}) <= 12 else [None]:
                    rows = (row for row in places if group in (None, groups[row]) and across[row] is not None)
                    points = sorted((across[row], values[row]) for row in rows)
                    style = "o" if chart == "scatter" else ".-"
                    axes.plot(*zip(*points, strict=True), style, label=text(f"{group or ''} {name}"))
        if chart != "pie":
            if not is_axis:
                axes.set_xticks(places, list(map(text, labels)), rotation=45, ha="right")
            axes.set_xlabel(text(table.columns[0]))
            axes.legend()
        axes.set_title(text(result.question, 80))
        axes.figure.savefig(saved := io.BytesIO(), format=kind)  # type: ignore[union-attr]
    return saved.getvalue()
