"""What a programmer is shown of several tables: their columns, a few values and the likely keys."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from tooltriage.core.answers import words
from tooltriage.core.table import Column, Data, Table, Tables
from tooltriage.toolmaker.sql import as_written, column_names, sql_type
from tooltriage.toolmaker.tables import describe_table, describe_totals, named_in, short_cell, texts_of

_CHARACTERS = 8000
_ALL_VALUES, _SOME_VALUES = 4, 2
_VALUE_CHARACTERS = 30
_MOST_LINES = 60
_KEY_SAMPLE, _KEY_COLUMNS = 200, 1000
_TYPES = {"BIGINT": "int", "HUGEINT": "int", "DOUBLE": "float", "VARCHAR": "text"}


class _Field(NamedTuple):
    table: str
    name: str
    column: Column


def describe(data: Data, question: str, *, in_sql: bool = False) -> str:
    """What depends on the question comes last, so that a backend can reuse the rest."""
    if isinstance(data, Table):
        return describe_table(data, question)
    write = as_written if in_sql else str
    fields = {
        name: [
            _Field(name, *each)
            for each in zip(column_names(table) if in_sql else table.columns, table.data, strict=True)
        ]
        for name, table in data.named.items()
    }

    def qualified(field: _Field) -> str:
        return f"{write(field.table)}.{write(field.name)}"

    def line(name: str, *, values: bool) -> str:
        kinds = (write(each.name) + _kind(each.column, in_sql) * values for each in fields[name])
        return "\n".join(
            [f"Table {write(name)}: {', '.join(kinds)}", *describe_totals(data.named[name], question)]
        )

    lines = {name: line(name, values=True) for name in fields}
    if sum(map(len, lines.values())) > _CHARACTERS:
        # Those that share most words with the question keep their values, and the last only their names.
        asked, room = _stems(question), _CHARACTERS
        for name in sorted(lines, key=lambda name: -len(asked & _stems(lines[name]))):
            if len(lines[name]) > room / 2:
                bare = line(name, values=False)
                lines[name] = bare if len(bare) < room or room == _CHARACTERS else f"Table {write(name)}"
            room -= len(lines[name])
    keys = [
        f"{qualified(one)} = {qualified(other)}" for one, other in islice(_keys(data, fields), _MOST_LINES)
    ]
    named = [
        f"{qualified(field)} includes {', '.join(map(_quoted, found))}"
        for field in (each for table in fields.values() for each in table)
        if (found := named_in(question, texts_of(field.column)))
    ]
    return "\n".join([*lines.values(), *["Keys:"] * bool(keys), *keys, *named[:_MOST_LINES]])


def _kind(column: Column, in_sql: bool) -> str:
    kind = sql_type(column)
    if kind == "TIMESTAMP" and not in_sql:
        kind = "VARCHAR"
    shown = f" {_TYPES.get(kind, kind.lower())}" + " or None" * (not in_sql and type(None) in column.types)
    if kind in ("DATE", "TIMESTAMP"):
        return f"{shown} ({next(filter(None, column.values))})"
    if not (texts := texts_of(column)):
        return shown
    count = _ALL_VALUES if len(texts) <= _ALL_VALUES else _SOME_VALUES
    while count > 1 and sum(map(len, texts[:count])) > _VALUE_CHARACTERS:
        count -= 1
    some = [_quoted(short_cell(text, _VALUE_CHARACTERS)) for text in texts[:count]]
    return f"{shown} ({', '.join([*some, *['...'] * (len(texts) > count)])})"


def _quoted(text: str) -> str:
    return "'{}'".format(" ".join(text.splitlines()).replace("'", "''"))


def _stems(text: str) -> set[str]:
    """Enough for `customers`, `CustomerId` and `customer_id` to meet."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", text)
    return {re.sub(r"(?:ies|es|[esy])$", "", word) or word for word in words(parted)}


def _keys(data: Tables, fields: dict[str, list[_Field]]) -> Iterator[tuple[_Field, _Field]]:
    """For each column, the column of unique values that it most likely refers to."""
    every = [each for table in fields.values() for each in table if each.column.type_name in ("int", "str")]
    stems = {name: _stems(name) for each in every for name in each[:2]}
    declared = {(each.table.casefold(), each.name.casefold()): each for each in every}

    def claim(field: _Field) -> tuple[bool, int, int]:
        """To be where a key is at home: by its name, the plainness of its table's, and its length."""
        own, table = stems[field.name], stems[field.table]
        return table <= own or own == {"id"}, -len(table), len(field.column)

    every = every[:_KEY_COLUMNS]  # Each is compared with each.
    targets = {each: claim(each) for each in every if _is_unique(each.column)}
    for field in every:
        if reference := data.named[field.table].references.get(field.name):
            if best := declared.get((reference[0].casefold(), reference[1].casefold())):
                yield field, best
            continue
        # Between equal claims, the later column refers to the earlier.
        earlier = set(takewhile(field.__ne__, targets))
        likely = {
            each: (score, theirs)
            for each, theirs in targets.items()
            if each.table != field.table
            and (field not in targets or (theirs, each in earlier) > (targets[field], False))
            and (score := _likelihood(field, each, stems))
        }
        if likely:
            yield field, max(likely, key=likely.__getitem__)


def _likelihood(field: _Field, target: _Field, stems: dict[str, set[str]]) -> float:
    """Shared texts are evidence. Small numbers are shared by chance, so their names must agree too."""
    own, theirs, table = stems[field.name], stems[target.name], stems[target.table]
    is_its_id = theirs - table <= {"id"}
    names = (own == theirs != {"id"}) + 2 * (bool(table) and table <= own and (is_its_id or theirs <= own))
    if field.column.type_name != target.column.type_name or not (names or str in field.column.types):
        return 0
    sample = {*field.column.values[:: len(field.column.values) // _KEY_SAMPLE + 1]} - {None}
    share = sum(each in target.column.distinct for each in sample) / (len(sample) or 1)
    if share < (0.5 if names else 0.9) or (not names and len(sample) < 3):
        return 0
    return names + share


def _is_unique(column: Column) -> bool:
    """Judged by the first rows, since it is only a hint."""
    cells = [column[at] for at in range(min(len(column), 10 * _KEY_SAMPLE))]
    return None not in cells and len(set(cells)) == len(cells)
