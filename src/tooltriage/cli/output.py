"""What every command prints through."""

import json
import re
from typing import Annotated

import typer
from rich.console import Console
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
