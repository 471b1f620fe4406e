"""Table files."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tooltriage.core.errors import InputError
from tooltriage.core.table import Table, header_and_rows
from tooltriage.readers import layout, limits
from tooltriage.readers.columns import typed_table
from tooltriage.readers.grid import Grid, Row
from tooltriage.readers.options import AUTOMATIC, ReadOptions
from tooltriage.readers.sources import read_source


def read_table(path: str | Path, options: ReadOptions = AUTOMATIC) -> Table:
    """Whatever is left out or assumed is told in a warning."""
    source = read_source(path, options, _holds_a_table)
    if isinstance(source, Grid):
        table, notes = _from_grid(source, options)
    else:
        table, notes = _typed(path, *_unpacked(path, source.value), options, None)
    for note in notes:
        warnings.warn(f"{path}: {note}", stacklevel=2)
    return table


def _holds_a_table(top: list[Row]) -> bool:
    return sum(len(row.filled) > 1 for row in top) > 1


def _unpacked(path: str | Path, value: Any) -> tuple[Sequence[Any], Sequence[Any]]:
    if isinstance(value, dict) and "rows" not in value and "data" in value:  # As pandas and many APIs write.
        value = {**value, "rows": value["data"]} if "columns" in value else value["data"]
    if isinstance(value, list):  # Before the gaps are filled: each record may have keys of its own.
        limits.check_shape(
            path, len(value), len({key for each in value if isinstance(each, dict) for key in each})
        )
    try:
        header, rows = header_and_rows(value)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    limits.check_shape(path, len(rows), len(header))
    return header, rows


def _from_grid(grid: Grid, options: ReadOptions) -> tuple[Table, list[str]]:
    header, rows = _header_and_body(grid, options)
    start = min(0 if row.cells[0] != "" else row.cells.index(row.filled[0]) for row in [header, *rows])
    width = max(len(row.cells) for row in [header, *rows])
    # In a sheet it is a column without a name. In a CSV file a stray separator may have shifted the cells.
    if width > len(header.cells) and options.header_row != 0:
        if grid.separator and width > header.written:
            raise grid.too_wide(next(row for row in rows if len(row.cells) == width), header.written)
        grid.tell(f"{grid.place(header)} does not name every column. --header-row picks another header.")
    names = [*header.cells, *[""] * (width - len(header.cells))][start:]

    def typed(body: list[Row]) -> tuple[Table, list[str]]:
        return _typed(grid.name, names, [row.cells[start:] for row in body], options, grid.separator)

    labelled = [] if options.keep_totals else [row for row in rows[1:] if layout.is_labelled_total(row)]
    if labelled and labelled[-1] is rows[-1]:
        numbers = {row.number for row in labelled}
        table, notes = typed([row for row in rows if row.number not in numbers])
        if layout.totals(rows[-1], table, start):
            return table, [
                f"left out the total in {_places(grid, labelled)}. --keep-totals keeps it.",
                *notes,
            ]
    table, notes = typed(rows)
    if labelled:
        notes.append(
            f"kept {_places(grid, labelled)} as data. If that is a total, delete it, or sums will be wrong."
        )
    return table, notes


def _header_and_body(grid: Grid, options: ReadOptions) -> tuple[Row, list[Row]]:
    if options.header_row == 0 and grid.rows:
        return Row(0, ["column 1"]), grid.rows
    index = 0
    if options.header_row:
        index = grid.index_of(options.header_row)
    elif len(grid.rows) > 1:
        index = layout.header_index(grid)
    if not (rows := grid.rows[index + 1 :]):
        raise InputError(f"{grid.name} needs a header and at least one row.")
    header = grid.rows[index]
    if not options.header_row:
        grid.tell_skipped(index)
    if not options.keep_totals and len(rows) > 1 and layout.is_units(rows[0], rows[1]):
        units = ", ".join(rows[0].filled)
        grid.tell(f"left out the units in {grid.place(rows[0])}: {units}. --keep-totals keeps them.")
        rows = rows[1:]
    if not options.keep_totals and (count := layout.footnotes(rows, len(header.filled))):
        grid.tell(f"left out the remark in {_places(grid, rows[-count:])}. --keep-totals keeps it.")
        rows = rows[:-count]
    return header, rows


def _places(grid: Grid, rows: list[Row]) -> str:
    return ", ".join(map(grid.place, rows[:5])) + f" and {len(rows) - 5:,} more" * (len(rows) > 5)


def _typed(
    path: str | Path, header: Sequence[Any], rows: Sequence[Any], options: ReadOptions, separator: str | None
) -> tuple[Table, list[str]]:
    try:
        return typed_table(header, rows, options, separator)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
