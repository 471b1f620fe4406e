"""Handing a file to somebody else's parser."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from tooltriage.core.errors import InputError, MissingExtraError, TooltriageError, one_line

_EXTRAS = {"openpyxl": "tables", "pyarrow": "parquet", "pypdf": "documents", "docx": "documents"}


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
