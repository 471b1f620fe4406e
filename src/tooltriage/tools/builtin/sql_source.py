"""A SQLite file or table files, as a database to connect to and its schema in words."""

import re
import sqlite3
from collections.abc import Callable
from contextlib import closing
from datetime import date
from pathlib import Path

from tooltriage.core.errors import InputError
from tooltriage.core.table import Cell, Table
from tooltriage.readers.tables import read_table

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl")
_TYPES = {"int": "INTEGER", "float": "REAL", "date": "DATE", "str": "TEXT COLLATE NOCASE"}
_SCHEMA_CHARACTERS = 2000


def connector(path: Path) -> Callable[[], sqlite3.Connection]:
    """Each query gets a connection of its own, so that threads share nothing."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_dir():
        files = sorted(file for file in path.iterdir() if file.suffix.lower() in (".csv", ".tsv"))
        if not files:
            raise InputError(f"{path} holds no .csv or .tsv file.")
    elif path.suffix.lower() in _TABLE_SUFFIXES:
        files = [path]
    else:
        address = f"{path.resolve().as_uri()}?mode=ro"
        return lambda: sqlite3.connect(address, uri=True)
    with closing(sqlite3.connect(":memory:")) as database:
        for file in files:
            _add_table(database, re.sub(r"\W+", "_", file.stem), read_table(file))
        database.commit()
        image = database.serialize()

    def connect() -> sqlite3.Connection:
        copy = sqlite3.connect(":memory:")
        copy.deserialize(image)
        return copy

    return connect


def describe(database: sqlite3.Connection) -> str:
    """Such as `sales(city TEXT, total REAL)`. It is empty if there are no tables."""
    listing = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
    tables = {}
    for (name,) in database.execute(listing).fetchall():
        try:
            columns = database.execute("SELECT name, type FROM pragma_table_info(?)", (name,)).fetchall()
        except sqlite3.OperationalError:  # A broken view, or a table that needs an extension.
            continue
        tables[_as_written(name)] = ", ".join(f"{_as_written(each)} {kind}".strip() for each, kind in columns)
    schema = "; ".join(f"{name}({columns})" for name, columns in tables.items())
    if len(schema) > _SCHEMA_CHARACTERS:
        names = ", ".join(tables)[:_SCHEMA_CHARACTERS]
        return f"{names}. For a table's columns, run PRAGMA table_info(NAME)"
    return schema


def quoted(name: str) -> str:
    return f"`{name.replace('`', '``')}`"


def _as_written(name: str) -> str:
    """Quoted only where SQLite needs it, as for `unit price` or the keyword `order`."""
    if name.isidentifier():
        with closing(sqlite3.connect(":memory:")) as probe:
            try:
                if probe.execute(f"SELECT {name} FROM (SELECT 7 AS {quoted(name)})").fetchone() == (7,):
                    return name
            except sqlite3.OperationalError:
                pass
    return quoted(name)


def _add_table(database: sqlite3.Connection, name: str, table: Table) -> None:
    columns = []
    for index, column in enumerate(table.columns):
        is_long = any(_is_too_long(row[index]) for row in table.rows)  # As a number, it would lose digits.
        columns.append(f"{quoted(column)} {'TEXT' if is_long else _TYPES.get(table.column_type(index), '')}")
    database.execute(f"CREATE TABLE {quoted(name)} ({', '.join(columns)})")
    rows = ([str(c) if isinstance(c, date) or _is_too_long(c) else c for c in row] for row in table.rows)
    database.executemany(f"INSERT INTO {quoted(name)} VALUES ({', '.join('?' * len(columns))})", rows)


def _is_too_long(cell: Cell) -> bool:
    return isinstance(cell, int) and abs(cell) >= 2**63
