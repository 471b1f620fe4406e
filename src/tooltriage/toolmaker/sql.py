"""Model-written SQL over several tables. DuckDB runs it, inside the sandbox.

SQLite takes several times as long as pandas to group a million rows, and gives 3 / 2 as 1.
"""

import json
import re
from array import array
from functools import reduce
from importlib.util import find_spec
from typing import Any

from tooltriage.core.errors import MissingExtraError, one_line
from tooltriage.core.files import digest
from tooltriage.core.table import Column, Table, Tables, distinct_names
from tooltriage.models.context import Context
from tooltriage.sandbox import Sandbox
from tooltriage.toolmaker.code import fenced
from tooltriage.toolmaker.output import answer_table

_LONG = 10_000
_TYPES = {"float": "DOUBLE", "bool": "BOOLEAN", "date": "DATE"}
_MOMENT = re.compile(r"[12]\d{3}-[01]\d-[0-3]\d[ T][0-2]\d:[0-5]\d:[0-5]\d(?:\.\d+)?(?:Z|\+00:00)?")
_EVERY_COLUMN = re.compile(
    r"(?:select|distinct|all|[,.])\s*\*|(?:^|\()\s*from\b"
    r"|\b(?:natural|columns|(?:un)?pivot|describe|summarize|table)\b"
)
_RESERVED = frozenset(
    """
    all analyse analyze and anti any array as asc asof asymmetric at authorization binary both by case cast
    check collate collation column concurrently constraint create cross default deferrable desc describe
    distinct do else end except false fetch for foreign freeze from full glob group having ilike in initially
    inner intersect into is isnull join lambda lateral leading left like limit natural not notnull null offset
    on only or order outer overlaps pivot placing positional primary qualify references returning right select
    semi show similar some summarize symmetric table tablesample then to trailing true union unique unpack
    unpivot using variadic verbose when where window with
    """.split()  # noqa: SIM905
)
# Small models write PostgreSQL best, and DuckDB lacks its usual way to group by month.
_DATE_FIELDS = {"YYYY": "%Y", "Month": "%B", "Mon": "%b", "MM": "%m", "DD": "%d", "Day": "%A", "HH24": "%H"}
_TO_CHAR = """CREATE MACRO to_char(moment, form) AS CASE WHEN regexp_full_match(form, '({}|[-/., ])+')
    THEN strftime(moment, {}) ELSE error('use strftime or date_trunc in place of to_char') END""".format(
    "|".join(_DATE_FIELDS),
    reduce(lambda form, field: f"replace({form}, '{field}', '{_DATE_FIELDS[field]}')", _DATE_FIELDS, "form"),
)
_SCRIPT = """
import duckdb, numpy
database = duckdb.default_connection()
for source, arrays, statement in tables:
    if arrays:
        database.register(source, {name: numpy.asarray(each) for name, each in arrays.items()})
    database.execute(statement)
database.execute("SET python_enable_replacements = false; SET lock_configuration = true")
statements = database.extract_statements(query)
if [each.type for each in statements] != [duckdb.StatementType.SELECT]:
    raise ValueError("write one SELECT statement")
found = database.execute(query)
[each[0] for each in found.description], list(zip(*found.fetchall()))
"""


def can_run(sandbox: Sandbox, context: Context) -> bool:
    if find_spec("duckdb") is None:
        context.note(f"The program is plain Python. {MissingExtraError('SQL', 'tables')}")
        return False
    return sandbox.fully_confined


def extract_query(reply: str) -> str:
    blocks = [block for block in fenced(reply, "sql", "postgres", "duckdb") if "select" in block.lower()]
    return (blocks[0] if blocks else reply.split("```")[0]).strip()


def run(query: str, data: Tables, sandbox: Sandbox) -> Table | str:
    """The query's rows, or its error in words."""
    tables = [_creation(name, table, query.casefold()) for name, table in data.named.items()]
    result = sandbox.run(_SCRIPT, {"query": query, "tables": [*tables, ("", {}, _TO_CHAR)]})
    if result.error:
        # The lines that follow show the query again, and our script.
        error = one_line(re.split(r"\n(?:LINE|line) \d", result.error)[0], 400)
        return re.sub(r"^\w+Exception: ", "", error) + _whereabouts(error, data)
    header, columns = result.value
    return answer_table(header, list(zip(*columns, strict=True)))


def _whereabouts(error: str, data: Tables) -> str:
    """A small model's commonest mistake is to take a column from the wrong table."""
    if not (missing := re.search(r'(?:column named|Referenced column) "([^"]+)"', error)):
        return ""
    wanted = missing[1].casefold()
    holders = [name for name, table in data.named.items() if wanted in map(str.casefold, table.columns)]
    return f" {missing[1]} is in: {', '.join(holders[:8]) or 'no table'}."


def as_written(name: str) -> str:
    is_plain = re.fullmatch(r"[^\W\d]\w*", name) and name.lower() not in _RESERVED
    return name if is_plain else _quoted(name, '"')


def column_names(table: Table) -> tuple[str, ...]:
    """SQL takes `a` and `A` for one name."""
    folded = distinct_names([name.casefold() for name in table.columns])
    return tuple(
        name if name.casefold() == own else own for name, own in zip(table.columns, folded, strict=True)
    )


def sql_type(column: Column) -> str:
    kind, filled = column.type_name, filter(None, column.values)
    if kind == "int":
        bits = 0 if isinstance(column.values, array) else max(map(int.bit_length, filled), default=0)
        return "BIGINT" if bits < 64 else "HUGEINT" if bits < 128 else "VARCHAR"
    return (
        "TIMESTAMP" if kind == "str" and all(map(_MOMENT.fullmatch, filled)) else _TYPES.get(kind, "VARCHAR")
    )


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace(mark, 2 * mark) + mark


def _creation(name: str, table: Table, query: str) -> tuple[str, dict[str, Any], str]:
    """A name for a table's arrays, those, and its statement. Of a long one, only what is named crosses."""
    named = list(zip(column_names(table), table.data, strict=True))
    if table.height > _LONG and not _EVERY_COLUMN.search(query):
        named = [each for each in named if each[0].casefold().replace('"', '""') in query] or named[:1]
    arrays: dict[str, Any] = {}
    sources, selected = [], []
    for at, (title, column) in enumerate(named):
        place, kind = f"c{at}", sql_type(column)
        if isinstance(column.values, array) and column.values:
            arrays[place] = column.values
        else:
            cells = column.values if kind in ("BIGINT", "DOUBLE", "BOOLEAN") else column.map(_as_text).values
            listed = _quoted(json.dumps(cells, ensure_ascii=False).encode(errors="replace").decode(), "'")
            values = f"from_json_strict({listed}, '[\"{kind}\"]')"
            if column.codes:
                arrays[place] = column.codes
                place = f"{values}[{place} + 1]"
            else:
                sources.append(f"(SELECT unnest({values}) AS {place})")
        selected.append(f"{place} AS " + _quoted(title, '"'))
    source = f"arrays_{digest(name)[:12]}"
    joined = " POSITIONAL JOIN ".join([source] * bool(arrays) + sources)
    # Arrays are read where they lie. Lists are parsed once.
    made = "{} {}".format("TABLE" if len(arrays) < len(named) else "VIEW", _quoted(name, '"'))
    return source, arrays, f"CREATE {made} AS SELECT {', '.join(selected)} FROM {joined}"


def _as_text(cell: object) -> str | None:
    return None if cell is None else str(cell)
