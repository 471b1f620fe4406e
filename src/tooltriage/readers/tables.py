"""Table files."""

import sqlite3
import warnings
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Any

from tooltriage.core.errors import InputError
from tooltriage.core.table import Column, Table, by_column, distinct_names, header_and_columns
from tooltriage.readers import arrow, layout, limits
from tooltriage.readers.columns import typed_table
from tooltriage.readers.grid import Grid, Row, Uncalculated
from tooltriage.readers.options import AUTOMATIC, ReadOptions
from tooltriage.readers.sources import Structured, is_database, only_one, read_sources, split_rows
from tooltriage.readers.workbooks import chosen


def read_table(path: str | Path, options: ReadOptions = AUTOMATIC) -> Table:
    """Whatever is left out or assumed is told in a warning."""
    return only_one(_read(path, options), path)


def read_tables(*paths: str | Path, options: ReadOptions = AUTOMATIC) -> dict[str, Table]:
    """Each table, named after its sheet or SQL table, or after its file if that holds no other."""
    found = []
    for path in paths:
        tables, stem = _read(path, options), Path(path).stem
        is_named = len(tables) > 1 or is_database(path)
        found += [(name if is_named else stem, stem, table) for name, table in tables.items()]
    folded = [name.casefold() for name, _, _ in found]
    names = [
        f"{stem} {name}" if name != stem and folded.count(name.casefold()) > 1 else name
        for name, stem, _ in found
    ]
    return dict(zip(distinct_names(names), (table for *_, table in found), strict=True))


def _read(path: str | Path, options: ReadOptions) -> dict[str, Table]:
    if is_database(path):
        return _database(path, options)
    sources = read_sources(path, options, _holds_a_table, ends_only=True)
    return {
        name: _from_grid(each, options) if isinstance(each, Grid) else _from_records(path, each, options)
        for name, each in sources.items()
    }


def _holds_a_table(top: list[Row]) -> bool:
    """Or a list, but not notes."""
    is_list = len(top) > 2 and all(
        str(row.filled[0]).count(" ") < 3 for row in top if row.cells[0] and isinstance(row.filled[0], str)
    )
    return sum(len(row.filled) > 1 for row in top) > 1 or is_list


def _database(path: str | Path, options: ReadOptions) -> dict[str, Table]:
    listing = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"
    keys = """SELECT "from", "table",
        coalesce("to", (SELECT name FROM pragma_table_info("table") WHERE pk), '')
        FROM pragma_foreign_key_list(?)"""
    tables = {}
    try:
        with closing(sqlite3.connect(f"{Path(path).resolve().as_uri()}?mode=ro", uri=True)) as database:
            database.text_factory = lambda raw: raw.decode(errors="replace")
            names = [name for (name,) in database.execute(listing)]
            for name in chosen(names, options.sheet, path) if options.sheet else names:
                source = "FROM `{}`".format(name.replace("`", "``"))
                (height,), rows = (
                    database.execute(f"SELECT count(*) {source}").fetchone(),
                    database.execute(f"SELECT * {source}"),
                )
                limits.check_shape(where := f"{path}, table {name!r}", height, len(rows.description))
                stored = {"columns": [each[0] for each in rows.description], "rows": rows.fetchall()}
                table = _from_records(where, Structured(stored), options)
                references = {own: (other, key) for own, other, key in database.execute(keys, (name,))}
                tables[name] = replace(table, references=references)
    except sqlite3.Error as error:
        raise InputError(f"Cannot read {path} as a SQLite database: {error}.") from error
    if not tables:
        raise InputError(f"{path} holds no tables.")
    return tables


def _from_records(path: str | Path, source: Structured, options: ReadOptions) -> Table:
    value = source.value
    if isinstance(value, dict) and "rows" not in value and "data" in value:  # As pandas and many APIs write.
        value = {**value, "rows": value["data"]} if "columns" in value else value["data"]
    if isinstance(value, list):  # Before the gaps are filled: each record may have keys of its own.
        limits.check_shape(
            path, len(value), len({key for each in value if isinstance(each, dict) for key in each})
        )
    with limits.naming(path):
        is_arrow = hasattr(value, "column_names")
        header, data = (
            (value.column_names, list(map(arrow.column, value))) if is_arrow else header_and_columns(value)
        )
        limits.check_shape("it", len(data[0]), len(header))
        table, notes = typed_table(header, data, options, None)
    for note in notes:
        warnings.warn(f"{path}: {note}", stacklevel=2)
    return table


def _from_grid(grid: Grid, options: ReadOptions) -> Table:
    from tooltriage.readers import totals  # It loads numpy.

    header, rows = _header_and_body(grid, options)
    kept = [row for row in rows if options.keep_totals or row.number not in grid.summaries] or rows
    rows, left_out = kept, [row for row in rows if row.number in grid.summaries and len(kept) < len(rows)]
    data = arrow.columns(grid, header, rows, options) if grid.middle else None
    if grid.middle and data is None:
        rows = sorted(
            [*rows, *split_rows(grid.name, grid.separator or "", *grid.middle)], key=lambda row: row.number
        )
    if data is None and not options.keep_totals:  # As in a printed report, or in files that were joined.
        rows = [row for row in rows if list(row.cells) != header.cells] or rows
        layout.check_one_table(grid, rows)
    width = max(len(data or ()), *(len(row.cells) for row in [header, *rows]))
    if grid.separator and width > header.written and options.header_row != 0:
        # In a sheet it is a column without a name. Here a stray separator may have shifted the cells.
        raise grid.too_wide(next(row for row in rows if len(row.cells) == width), header.written)
    names, data = header.padded(width), data or by_column((row.cells for row in rows), width)
    used = [at for at in range(width) if names[at] or any(cell not in ("", None) for cell in data[at].values)]
    names, data = names[used[0] : used[-1] + 1], data[used[0] : used[-1] + 1]
    if not names[-1] and options.header_row != 0:
        grid.tell(f"{grid.place(header)} does not name every column. --header-row picks another header.")
    with limits.naming(grid.name):
        table, notes = typed_table(names, data, options, grid.separator)
        found = [] if options.keep_totals else totals.find_totals(table)
        shown = tuple(totals.shown(table.row(at)) for at in found)
        if found:  # A total's label may have kept a column from being numbers or dates.
            data = [column.without({*found}) for column in data]
            table, notes = typed_table(names, data, options, grid.separator)
    if told := [
        *(shown if grid.middle else (grid.place(rows[at]) for at in found)),
        *map(grid.place, left_out),
    ]:
        grid.tell(f"left out the total in {_listed(told)}. --keep-totals keeps it.")
    elif not options.keep_totals and layout.is_labelled(rows[-1].cells):
        grid.tell(f"kept {grid.place(rows[-1])} as data, since it is not the sum of the rows above.")
    for note in notes:
        grid.tell(note)
    shown += tuple(totals.shown(row.cells) for row in left_out if Uncalculated not in map(type, row.cells))
    return replace(table if options.keep_totals else _labels_repeated(table, data, grid), totals=shown)


def _labels_repeated(table: Table, written: list[Column], grid: Grid) -> Table:
    """An export writes a merged label once, and so do reports: first, and with blanks under it."""
    data = list(table.data)
    for at, column in enumerate(data[:-1]):
        if type(None) not in column.types or column[0] is None or column.type_name == "float":
            break
        cells = column.cells
        labels = [cell for cell in written[at].cells if cell not in ("", None)]
        has_details = any(type(None) not in each.types for each in data[at + 1 :])
        if 2 * len(labels) > len(cells) + 1 or not has_details or (not at and len({*labels}) < len(labels)):
            break
        data[at] = Column(list(accumulate(cells, lambda above, cell: above if cell is None else cell)))
        grid.tell(
            f"repeated each label of {table.columns[at]!r} in the blanks under it. --keep-totals does not."
        )
    return replace(table, data=tuple(data))


def _header_and_body(grid: Grid, options: ReadOptions) -> tuple[Row, list[Row]]:
    if options.header_row == 0 and grid.rows:
        return Row(0, ["column 1"], grid.rows[0].written), grid.rows
    if (
        len(grid.rows) < 2
        or (index := grid.index_of(options.header_row) if options.header_row else layout.header_index(grid))
        == len(grid.rows) - 1
    ):
        raise InputError(f"{grid.name} needs a header and at least one row.")
    if not options.header_row:
        grid.tell_skipped(index)
    top = grid.rows[index:]
    with limits.naming(grid.name):
        names, count = layout.header_names(grid, top[: 2 if options.keep_totals else None])
    header, rows = Row(top[0].number, names, max(row.written for row in top[:count])), top[count:]
    if count > 1:
        grid.tell(
            f"joined {_listed(list(map(grid.place, top[:count])))} into one header. --keep-totals does not."
        )
    if not options.keep_totals and len(rows) > 1 and layout.is_units(rows[0], rows[1]):
        units = ", ".join(rows[0].filled)
        grid.tell(f"left out the units in {grid.place(rows[0])}: {units}. --keep-totals keeps them.")
        rows = rows[1:]
    if not options.keep_totals and (count := layout.footnotes(grid, rows, len(header.filled))):
        grid.tell(
            f"left out the remark in {_listed(list(map(grid.place, rows[-count:])))}. --keep-totals keeps it."
        )
        rows = rows[:-count]
    return header, rows


def _listed(places: Sequence[Any]) -> str:
    return ", ".join(places[:5]) + f" and {len(places) - 5:,} more" * (len(places) > 5)
