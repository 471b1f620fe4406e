"""A table with typed columns."""

import datetime
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from tooltriage.core.errors import InputError

Cell = int | float | str | datetime.date | None

_AMOUNT = re.compile(
    r"([-+\N{MINUS SIGN}]?)[$€£¥]?\s?((?:[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d{0,99}|0)(?:\.\d+)?|\.\d+)%?"
)
# The exponent needs its sign, so that a code such as 1E5 stays text.
_SCIENTIFIC = re.compile(r"[-+]?\d(?:\.\d+)?[eE](?:-\d{1,3}|\+\d{1,2})")
_CURRENCY = re.compile("[$€£¥]")
_DATE = re.compile(r"(\d{4}-\d\d-\d\d)(?:[ T]00:00:00(?:Z|[-+]\d\d:\d\d)?)?")
_PROMPT_CHARACTERS = 4000


@dataclass(frozen=True)
class Table:
    columns: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]

    @classmethod
    def of(cls, source: Any) -> "Table":
        """From `{"columns", "rows"}`, a list of dicts or a DataFrame.

        A column of text becomes numbers or dates only if every filled cell is one.
        """
        if isinstance(source, Table):
            return source
        header, rows = header_and_rows(source)
        columns = [_typed([row[at] if at < len(row) else None for row in rows]) for at in range(len(header))]
        return cls(distinct_names(header), tuple(zip(*columns, strict=True)))

    def column_type(self, index: int) -> str:
        """The Python type of a column's filled cells."""
        kinds = {type(row[index]).__name__ for row in self.rows if row[index] is not None}
        return "float" if kinds == {"int", "float"} else " or ".join(sorted(kinds)) or "None"

    @property
    def fits_in_prompt(self) -> bool:
        return len(self._prompt_lines()) > len(self.rows)

    def as_text(self) -> str:
        lines = self._prompt_lines()
        hidden = len(self.rows) + 1 - len(lines)
        return "\n".join([*lines, f"... and {hidden:,} more rows"] if hidden else lines)

    def _prompt_lines(self) -> list[str]:
        lines = [" | ".join(self.columns)]
        room = _PROMPT_CHARACTERS - len(lines[0])
        for row in self.rows:
            line = " | ".join("" if cell is None else str(cell) for cell in row)
            if (room := room - len(line) - 1) < 0:
                break
            lines.append(line)
        return lines

    def records(self) -> list[dict[str, Cell]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


def header_and_rows(source: Any) -> tuple[Sequence[Any], Sequence[Any]]:
    """The cells as they were given. A row may be shorter than the header."""
    header, rows = _unpack(source)
    if not header:
        raise InputError("The table has no columns.")
    for number, row in enumerate(rows, start=1):
        if not isinstance(row, list | tuple):
            raise InputError(f"Row {number} of the table is not a list.")
        if len(row) > len(header):
            raise InputError(f"Row {number} of the table has {len(row)} cells, for {len(header)} columns.")
    return header, rows


def _unpack(source: Any) -> tuple[Sequence[Any], Sequence[Any]]:
    if hasattr(source, "columns") and hasattr(source, "notna"):
        if source.index.names != [None] or source.index.dtype.kind not in "iu":
            source = source.reset_index(allow_duplicates=True)  # The index holds data, as after groupby.
        return list(source.columns), source.astype(object).where(source.notna(), None).to_numpy().tolist()
    if isinstance(source, Mapping):
        header, rows = source.get("columns"), source.get("rows")
        if isinstance(header, list | tuple) and isinstance(rows, list | tuple):
            return header, rows
    if isinstance(source, list | tuple) and all(isinstance(record, Mapping) for record in source):
        header = list(dict.fromkeys(key for record in source for key in record))
        return header, [[record.get(key) for key in header] for record in source]
    raise InputError(
        'A table must be {"columns": [...], "rows": [[...], ...]}, a list of dicts or a DataFrame.'
    )


def distinct_names(header: Sequence[Any]) -> tuple[str, ...]:
    names: dict[str, None] = {}
    for position, cell in enumerate(header, start=1):
        name = base = ("" if cell is None else str(cell).strip()) or f"column {position}"
        copy = 1
        while name in names:
            copy += 1
            name = f"{base} {copy}"
        names[name] = None
    return tuple(names)


def _typed(values: list[Any]) -> list[Cell]:
    cells = [plain_cell(value) for value in values]
    texts = {cell for cell in cells if isinstance(cell, str)}
    if len(set(_CURRENCY.findall("".join(texts)))) > 1:
        return cells  # As bare numbers, dollars would be added to euros.
    for parse in (_number, _date):
        try:
            parsed: dict[Cell, Cell] = {text: parse(text) for text in texts}
        except ValueError:
            continue
        return [parsed.get(cell, cell) for cell in cells]
    return cells


def plain_cell(value: Any) -> Cell:
    if isinstance(value, str):
        return value.strip() or None
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float | Decimal):
        return None if math.isnan(value) else float(value)
    if type(value).__name__ in ("NAType", "NaTType"):  # Gaps in pandas, which need not be installed.
        return None
    if isinstance(value, datetime.datetime):
        return value.isoformat(sep=" ")
    return value if isinstance(value, datetime.date) else str(value)


def _number(text: str) -> int | float:
    """Identifiers with leading zeros do not count as numbers."""
    if _SCIENTIFIC.fullmatch(text):
        return float(text)
    if not (found := _AMOUNT.fullmatch(text)):
        raise ValueError(text)
    digits = ("" if found[1] in "+" else "-") + found[2].replace(",", "")
    return float(digits) if "." in digits else int(digits)


def _date(text: str) -> datetime.date:
    if not (found := _DATE.fullmatch(text)):
        raise ValueError(text)
    return datetime.date.fromisoformat(found[1])
