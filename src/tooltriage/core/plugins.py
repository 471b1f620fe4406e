"""Loading the user's own code by name."""

import functools
import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tooltriage.core.errors import InputError, one_line


def load_function(reference: str) -> Callable[..., Any]:
    """The function at `module:attribute`. The module may lie in the current folder."""
    module, _, attribute = reference.partition(":")
    if not module or not attribute:
        raise InputError(f"Expected module:attribute, not {reference!r}.")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        found: Any = functools.reduce(getattr, attribute.split("."), importlib.import_module(module))
    except Exception as error:  # Importing runs the user's code.
        raise InputError(f"Cannot load {reference}: {one_line(error)}") from error
    if not callable(found):
        raise InputError(f"{reference} is not a function.")
    return found  # type: ignore[no-any-return]


def function_name(function: Callable[..., Any]) -> str:
    return str(getattr(function, "__name__", type(function).__name__))
