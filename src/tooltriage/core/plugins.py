"""Loading the user's own code by name."""

import functools
import importlib
import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from tooltriage.core.errors import InputError, one_line
from tooltriage.core.files import digest

module_folders: list[str] = []
"""Where `module:attribute` is sought before the current folder."""


def load_function(reference: str) -> Callable[..., Any]:
    found = load_object(reference)
    if not callable(found):
        raise InputError(f"{reference} is not a function.")
    return found


def load_object(reference: str) -> object:
    """What is at `module:attribute`. The module may lie in `module_folders` or the current folder."""
    module, _, attribute = reference.partition(":")
    if not module or not attribute:
        raise InputError(f"Expected module:attribute, not {reference!r}.")
    for folder in (*module_folders, str(Path.cwd())):
        # Only a folder that holds it: once on the path, its files also answer libraries' optional imports.
        if folder not in sys.path and PathFinder.find_spec(module.partition(".")[0], [folder]):
            sys.path.append(folder)
    try:
        return functools.reduce(getattr, attribute.split("."), importlib.import_module(module))
    except Exception as error:  # Importing runs the user's code.
        raise InputError(f"Cannot load {reference}: {one_line(error)}") from error


def load_file(path: str) -> ModuleType:
    """Run a Python file as a module. It can import its neighbours."""
    file = Path(path).expanduser().resolve()
    spec = importlib.util.spec_from_file_location(f"tooltriage_user_{digest(str(file))}", file)
    if not (file.is_file() and spec and spec.loader):
        raise InputError(f"There is no Python file {path}.")
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:  # This runs the user's code.
        raise InputError(f"Cannot load {path}: {one_line(error)}") from error
    return module


def function_name(function: Callable[..., Any]) -> str:
    return str(getattr(function, "__name__", type(function).__name__))
