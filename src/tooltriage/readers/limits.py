"""How much the readers take, and how a parser's failure is told. docs/files.md states the same figures."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from tooltriage.core.errors import InputError, MissingExtraError, TooltriageError, one_line

MEGABYTE = 2**20
FILE_BYTES = 1024 * MEGABYTE
DOCUMENT_BYTES = 200 * MEGABYTE
ROWS = 2_000_000
COLUMNS = 20_000
CELLS = 20_000_000
CELL_CHARACTERS = 10_000_000
NESTING = 100
PAGES = 10_000
PAGE_NESTING = 10_000

# Office's XML packs about 10 to 1, and a zip bomb 1,000 to 1.
_PACKING_RATIO = 200
_EXTRAS = {"openpyxl": "tables", "pyarrow": "parquet", "pypdf": "documents", "docx": "documents"}


def check_bytes(path: str | Path, size: int, limit: int, verb: str = "is") -> None:
    if size > limit:
        raise InputError(f"{path} {verb} over the limit of {limit // MEGABYTE:,} MB. Split it.")


def check_shape(path: str | Path, rows: int, columns: int) -> None:
    for count, limit, name in (
        (rows, ROWS, "rows"),
        (columns, COLUMNS, "columns"),
        (rows * columns, CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(f"{path} is over the limit of {limit:,} {name}. Keep the part that you need.")


def check_nesting(value: object) -> None:
    """Raises RecursionError, as the JSON parser does for what is deeper still."""
    level = [value]
    for _ in range(NESTING + 1):
        nested = [
            each.values() if isinstance(each, dict) else each
            for each in level
            if isinstance(each, dict | list)
        ]
        if not nested:
            return
        level = [inner for each in nested for inner in each]
    raise RecursionError


def check_archive(path: str | Path, data: bytes, limit: int) -> None:
    """The declared sizes can be trusted, since Python never unpacks more than that."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    check_bytes(path, unpacked, limit, "unpacks to")
    if unpacked > max(10 * MEGABYTE, _PACKING_RATIO * len(data)):
        raise InputError(f"{path} unpacks to over the limit of {_PACKING_RATIO} times its size.")


@contextmanager
def naming(where: str | Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from error


@contextmanager
def parsing(library: str, path: str | Path, kind: str) -> Iterator[None]:
    """On a damaged file these libraries raise anything at all."""
    if find_spec(library) is None:
        raise MissingExtraError(f"Reading {path}", _EXTRAS[library])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=library)  # About styles and the like, which we do not read.
        try:
            yield
        except TooltriageError:
            raise
        except Exception as error:
            raise InputError(f"{path} is damaged, or is not {kind}: {one_line(error, 100)}") from error
