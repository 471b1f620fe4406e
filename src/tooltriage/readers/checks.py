"""People's verdicts on the judge's pairs, from a file that has been through a spreadsheet."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from tooltriage.core.errors import InputError, one_line
from tooltriage.readers.grid import Grid, Row
from tooltriage.readers.options import AUTOMATIC
from tooltriage.readers.sources import only_one, read_sources

CheckSource = str | Path | Mapping[str, bool | None]
"""A file, or each pair's verdict by its id."""

PAIR, AGREE = "pair", "agree"
_VERDICTS = {
    "": None,
    **dict.fromkeys(("yes", "y", "true", "1", "1.0"), True),
    **dict.fromkeys(("no", "n", "false", "0", "0.0"), False),
}


def read_checks(source: CheckSource) -> dict[str, bool]:
    """The verdicts that were given, by the pair's id."""
    if isinstance(source, str | os.PathLike):
        name, cells = str(source), _cells(source)
    elif isinstance(source, Mapping):
        name, cells = "checked", (("checked", str(pair), said) for pair, said in source.items())
    else:
        raise InputError(f"checked must be a path, or a dict of verdicts, not {type(source).__name__}.")
    verdicts: dict[str, bool] = {}
    for where, pair, cell in cells:
        if (said := "" if cell is None else str(cell).strip().casefold()) not in _VERDICTS:
            raise InputError(f"{where}: {AGREE} must be yes or no, not {one_line(repr(cell), 40)}.")
        if (verdict := _VERDICTS[said]) is not None and verdicts.setdefault(pair, verdict) != verdict:
            raise InputError(f"{where}: the pair {one_line(pair, 40)} has both verdicts.")
    if not verdicts:
        raise InputError(f"{name} has no verdicts yet. Put yes or no under {AGREE}, from the top down.")
    return verdicts


def _cells(path: str | Path) -> Iterator[tuple[str, str, object]]:
    grid = only_one(read_sources(path, AUTOMATIC, lambda rows: any(map(_columns, rows))), path)
    if not isinstance(grid, Grid):
        raise InputError(f"Save {path} as .csv or .xlsx.")
    columns = None
    for row in grid.rows:
        if columns is None:
            columns = _columns(row)
        else:
            pair, verdict = (row.cells[at] if at < len(row.cells) else "" for at in columns)
            yield f"{path}, {grid.place(row)}", str(pair), verdict
    if columns is None:
        raise InputError(f"{path} needs the columns {PAIR} and {AGREE}, as `report --to-check` writes them.")


def _columns(row: Row) -> tuple[int, int] | None:
    names = [cell.casefold() if isinstance(cell, str) else "" for cell in row.cells]
    return (names.index(PAIR), names.index(AGREE)) if PAIR in names and AGREE in names else None
