"""What every command prints through."""

import json
import re
from collections.abc import Sequence
from typing import Annotated

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]

# Markup is off, so that brackets in users' text stay text.
stdout = Console(markup=False, highlight=False, emoji=False)
stderr = Console(stderr=True, markup=False, highlight=False, emoji=False)

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def plain(text: str, style: str = "") -> Text:
    """Text from a user, a document or a model, with nothing left that a terminal would act on."""
    return Text(_CONTROL.sub("\N{REPLACEMENT CHARACTER}", text), style)


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


def print_table(cells: Sequence[Sequence[str]], *, text_columns: int = 1) -> None:
    """The first row is the header. Columns after those of text hold figures."""
    header, *lines = cells
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for position, title in enumerate(header):
        table.add_column(title, justify="left" if position < text_columns else "right", overflow="fold")
    for line in lines:
        table.add_row(*map(plain, line))
    stdout.print(table)
